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
	// Players is the size of a room that this game opens, from 1 to 64. 0 means 2.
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
	// Attach, if set, is called after another player's state has been loaded, to set its shared fields.
	Attach func(*S)
	// Ticked, if set, is called after each tick with the session and its events, as for an effects.Queue.
	Ticked func(rollback.Session[I, S], []rollback.Event)
	// Configure, if set, has the last word on each session's options.
	Configure func(*rollback.SessionBuilder[I, S])
}

// Setup is what a match starts from. It is the same for everyone.
type Setup struct {
	// Seed is for the game's random numbers, and new for each match.
	Seed uint64
	// Names and Choices are the players' own words, by handle. Any printable text may arrive.
	Names, Choices []string
	// Data is the host's, from [Options.Room]. The host may be anybody, so check it.
	Data []byte `json:",omitempty"`
}

// Options says where and as whom to play. The zero value hosts in this process.
type Options struct {
	// Relay is a relay's address, as in [relay.Config]. Without one, the host's own process is the
	// relay, and its match ends with it.
	Relay string
	// Key and Credential are as in [relay.Config].
	Key        relay.PublicKey
	Credential []byte
	// Name is shown to the others.
	Name string
	// Choice is the player's until [Match.Choose].
	Choice string
	// Room, if set, has the last word on the settings of a room that Host opens or Quick looks for.
	Room func(*relay.Settings)
	// Wrap, if set, returns the socket for each match in place of the relay's client, as for direct play or a
	// simulated line. It is polled between two calls of Update too, but not during [Match.Use]. The game closes it.
	Wrap func(*relay.Client) (socket.NonBlockingSocket, error)
	// NoKeepAlive makes a loop that stops an outage, as for a hidden tab: the others pause, and then play on
	// until it rejoins. Otherwise, without an arbiter, they wait for as long as it takes.
	NoKeepAlive bool
	// Tickets, if set, is used in place of Dir, and for a spectator too.
	Tickets Tickets
	// Dir keeps the ticket by which a crashed game gets its seat back. The default is under
	// [os.UserConfigDir]. A browser uses its own storage.
	Dir string
	// Listen is the UDP address of a relay in this process. The default is a free port on every interface.
	Listen string
	// LAN announces a relay in this process to the local network, and allows [Nearby].
	LAN bool
	// Record, if set, is asked where to write each match's replay, for [Replay].
	Record func() (io.WriteCloser, error)

	// Socket and Clock are for tests, as in [relay.Config]. Socket needs Relay.
	Socket socket.NonBlockingSocket
	Clock  func() time.Time
}

const (
	// largestMesh is the most players that meet without an arbiter.
	largestMesh = 4
	spectators  = 8
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", rollback.ErrInvalidRequest, fmt.Sprintf(format, args...))
}

func (g *Game[I, S]) players() int { return cmp.Or(g.Players, 2) }

// check finds what is wrong with the game before anybody waits for it.
func (g *Game[I, S]) check() error {
	if g.Name == "" || g.New == nil || g.Step == nil {
		return invalid("a play.Game needs Name, New and Step")
	}
	trial := rollback.NewSessionBuilder[I, S]().WithSaveInPlace(g.InPlace).WithNumPlayers(1).WithFPS(cmp.Or(g.FPS, 60))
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
	if g.Configure != nil {
		g.Configure(b)
	}
	return b
}

// settings are those of a room that the game opens. Strangers get an arbiter, so that none can stall the others.
func (g *Game[I, S]) settings(strangers bool) relay.Settings {
	return relay.Settings{Players: g.players(), Spectators: spectators, PlayOn: true, Arbiter: strangers || g.players() > largestMesh}
}
