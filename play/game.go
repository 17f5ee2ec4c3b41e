// Package play takes a game from the title screen to the rematch: the lobby, the match, a
// crash and the way back, and a result to trust.
//
//	var game = play.Game[Input, World]{Name: "tug 1.0", New: NewWorld, Step: (*World).Step}
//
//	match, err := play.Host(game, play.Options{Relay: "relay.example.com:7777"}) // or Join, Quick, Watch, Offline
//	defer match.Close()
//
//	// Whenever the engine updates:
//	match.Update(readPad)
//	if world := match.State(); world != nil {
//		draw(world)
//	}
//	drawText(match.Status())
//	if match.Phase() == play.Finished && pressed {
//		match.Rematch()
//	}
//
// Packages rollback and relay are the layer beneath, for a game that brings its own transport or lobby.
package play

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket"
)

// Game describes a game. It needs Name, New and Step.
type Game[I, S any] struct {
	// Name has the game's version in it, since only the same name meets.
	Name string
	// Players is the size of a room that this game opens, from 1 to 256. 0 means 2.
	Players int
	// FPS is the number of steps a second. 0 means 60.
	FPS int
	// New returns the state of frame 0. It must depend on nothing but its argument.
	New func(Setup) *S
	// Step plays one frame, and calls Finish on the request when the match is won.
	Step func(*S, rollback.Request[I, S])
	// Choices gives the game a lobby: a player is not ready until [Match.SetReady].
	Choices bool
	// InPlace saves the state in place, as one with funcs needs; see [rollback.SessionBuilder.WithSaveInPlace].
	InPlace bool
	// PlayOn has the others play on while a returning player catches up for more than 3 s, as one does whose state
	// has no snapshot. Otherwise, without an arbiter, they wait for up to 10 minutes.
	PlayOn bool
	// Open makes a world that players drop into and out of, as [relay.Settings] says. Step learns of them from
	// the request's Arrivals, whose Data is the player's choice, and Departures.
	Open bool
	// Pauses is the rules for [Match.Pause], unless [Options.Room] has its own. If both are zero, a room that strangers
	// can find has the defaults of that type. In any other a player has 10 pauses of up to 15 minutes, and earns one in 10 s.
	Pauses rollback.PauseRules
	// Attach, if set, is called after another player's state has been loaded, to set its shared fields and to
	// check it. An error closes the Match.
	Attach func(*S) error
	// Configure, if set, has the last word on each session's options. Their frame budget is three quarters of a frame.
	Configure func(*rollback.SessionBuilder[I, S])
}

// Setup is what a match starts from. It is the same for everyone. A match that goes on from a save has that of the
// first match, so its Names may be others, and more, than the Players.
type Setup struct {
	// Seed is for the game's random numbers, and new for each match.
	Seed uint64
	// Names and Choices are the players' own words, by handle. Any printable text may arrive.
	Names, Choices []string
	// Data is the host's, from [Options.Room]. The host may be anybody, so check it.
	Data []byte `json:",omitempty"`
	// Content is the host's [Options.Content]. Check it too, and do not change it.
	Content []byte `json:"-"`
}

// Options says where and as whom to play. The zero value hosts in this process.
type Options struct {
	// Relay is a relay's address, as in [relay.Config]. Without one, the host's own process is the
	// relay, and its match ends with it.
	Relay string
	// Key and Credential are as in [relay.Config].
	Key        relay.PublicKey
	Credential []byte
	// Name is shown to the others, cut to 64 bytes. Choice is the player's until [Match.Choose].
	Name, Choice string
	// Room has the settings of a room that Host opens or Quick looks for. Its Players defaults to the game's, and
	// its Spectators to 8. It always has PlayOn. It has an arbiter above four players, and for Quick or an open game unless it is Direct.
	Room relay.Settings
	// Direct agrees to play past the relay over UDP with each player who agrees too, where that is quicker. They learn
	// our IP address. It sets Room.Direct, and does nothing in a room without that or with an arbiter.
	Direct bool
	// Content is a level or a mod of up to 64 MiB. The host's reaches everyone's New, in a rematch too.
	Content []byte
	// StartFrom is a file of [Match.Save], or a replay, that the first match goes on from. One player gives it, in any
	// seat, and it brings its own content. The room may have fewer seats than the saved match, but not more.
	StartFrom string
	// Dir keeps the autosave, and the ticket by which a crashed game gets its seat back. The default is under
	// [os.UserConfigDir], and [os.DevNull] keeps nothing. A browser uses its own storage.
	Dir string
	// Listen is the UDP address of a relay in this process. The default is a free port on every interface.
	Listen string
	// LAN announces a relay in this process to the local network, and allows [Nearby].
	LAN bool
	// Record, if set, is asked where to write each match's replay, for [Replay].
	Record func() (io.WriteCloser, error)
	// Wrap, if set, is called once, for the socket that the matches use in place of the relay's client, as for
	// WebRTC or a simulated line. Another goroutine polls it while the game's loop is held up. The game closes it.
	Wrap func(*relay.Client) (socket.NonBlockingSocket, error)

	// Socket and Clock are for tests, as in [relay.Config]. Socket needs Relay.
	Socket socket.NonBlockingSocket
	Clock  func() time.Time
}

func (o *Options) config(game string) relay.Config {
	return relay.Config{
		Address: o.Relay, Key: o.Key, Credential: o.Credential,
		GameVersion: game, Name: fitName(o.Name), Data: o.Choice, Direct: o.Direct, Socket: o.Socket, Clock: o.Clock,
	}
}

const (
	// largestMesh is the most players that meet without an arbiter.
	largestMesh = 4
	spectators  = 8
	briefPause  = 3 * time.Second
	// budgetQuarters is how much of a frame its steps and saves may take. The rest is for drawing.
	budgetQuarters = 3
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", rollback.ErrInvalidRequest, fmt.Sprintf(format, args...))
}

// check finds what is wrong with the game before anybody waits for it.
func (g *Game[I, S]) check() error {
	if g.Name == "" || g.New == nil || g.Step == nil {
		return invalid("a play.Game needs Name, New and Step")
	}
	trial := rollback.NewSessionBuilder[I, S]().WithSaveInPlace(g.InPlace).WithNumPlayers(1).WithFPS(cmp.Or(g.FPS, 60)).WithPauses(g.Pauses)
	_, err := trial.AddPlayer(rollback.Local(), 0).StartP2PSession(nil)
	return g.explain(err)
}

// explain names this package's way out of a state that cannot be copied.
func (g *Game[I, S]) explain(err error) error {
	if errors.Is(err, rollback.ErrSerialization) && !g.InPlace && strings.Contains(err.Error(), "WithSaveInPlace") {
		return fmt.Errorf("%w; in package play, set Game.InPlace", err)
	}
	return err
}

func (g *Game[I, S]) configure(b *rollback.SessionBuilder[I, S]) *rollback.SessionBuilder[I, S] {
	b.WithGameVersion(g.Name).WithFPS(cmp.Or(g.FPS, 60)).WithSaveInPlace(g.InPlace)
	b.WithFrameBudget(time.Second / time.Duration(cmp.Or(g.FPS, 60)) * budgetQuarters / 4)
	if g.PlayOn {
		b.WithRejoinPause(briefPause)
	}
	if g.Configure != nil {
		g.Configure(b)
	}
	return b
}
