package client

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

const (
	noticeTime = 4 * time.Second
	chatLines  = 50
)

// Phase is the stage that a client is at.
type Phase uint8

// The phases.
const (
	Connecting Phase = iota // to the relay
	Lobby                   // waiting for the seats to fill, and for their players to be ready
	Syncing                 // shaking hands, or catching up
	Playing
	Paused // waiting for a player to return
	Leaving
	Ended
)

// View is all that a front end shows. It is valid until the next Tick.
type View struct {
	Phase Phase
	// Code is the room's, once there is one. A replay has none.
	Code    string
	Netcode relay.Netcode
	Arbiter bool
	Replay  bool
	// Self is our seat, or rules.Nobody for a spectator.
	Self  int
	Seats []Seat
	// Hosting says that we may start early, change the seats and remove players.
	Hosting bool
	// Seeking describes the match for which a public room still lacks players, or is empty.
	Seeking string
	// Rounds is how many win the match, or 0.
	Rounds int
	// World is nil in the lobby. It must not be changed.
	World *rules.World
	// Motion lets the ships glide after a rollback. It is zero unless Smoothing is on.
	Motion    scene.Motion
	Smoothing bool
	// Cues is what the last Tick found to play or to take back.
	Cues []effects.Change[rules.Cue]
	Net  Net
	Lag  Lag
	// PauseLeft is how much longer a pause may last.
	PauseLeft time.Duration
	// Notice is the latest news, for a few seconds.
	Notice string
	// Standing is what stays true: who has gone, holds the match up or is late, and why a rival is not reached directly.
	Standing []string
	// Alone says that every other player has left the match. See Client.ToLobby.
	Alone bool
	// Outcome is that of the room's last match, in the lobby.
	Outcome string
	// Chat is the latest lines, oldest first.
	Chat []Line
}

// Line is one of the chat. Its Name and Text are a stranger's.
type Line struct {
	// Number counts the lines, from 1.
	Number int
	// Seat is rules.Nobody for a spectator.
	Seat       int
	Name, Text string
	At         time.Time
}

// Mode names the netcode, and the arbiter if there is one.
func (v View) Mode() string {
	if v.Arbiter {
		return "arbitrated " + v.Netcode.String()
	}
	return v.Netcode.String()
}

// Hulls returns the ships that the players have chosen.
func (v View) Hulls() (hulls [rules.MaxPlayers]scene.Hull) {
	for i, seat := range v.Seats {
		hulls[i] = seat.Hull
	}
	return hulls
}

// Seat is a player's place.
type Seat struct {
	Name    string
	Hull    scene.Hull
	Taken   bool // in a match, also by a player who has left
	Ready   bool // in the lobby
	Left    bool // the match, for good
	Awaited bool // the match is paused for this player
}

// Net is the condition of the match's network.
type Net struct {
	// Ping is the round trip to the furthest peer, or in the lobby to the relay.
	// It is 0 until it is known.
	Ping       time.Duration
	InputDelay int // in frames
	// Rollbacks and Stalls count the last whole second's. Depth is the most
	// frames that one of those rollbacks simulated again.
	Rollbacks, Depth, Stalls int
	// Late counts the last whole second's inputs, of any player, that the arbiter replaced.
	// A spectator is not told of them.
	Late int
	// Direct counts the peers whose packets go past the relay.
	Direct int
	// Pauses counts the whole match's.
	Pauses int
	// Verified is the last frame that matched with every peer, or a spectator's host.
	Verified rollback.Frame
}

// hud is what a View needs to have been remembered.
type hud struct {
	bout
	code          string // as last logged
	relayPing     time.Duration
	notice        string
	noticeAt      time.Time
	left, outcome string // in the lobby
	chat          []Line
	trouble       Trouble
	warned        bool
}

// bout is the part of a hud that is about one match.
type bout struct {
	net      Net
	stats    rollback.Stats // at the start of this second
	lines    [rules.MaxPlayers]lateness
	measured time.Time
	second   rollback.Frame // of play, as last logged
	paused   bool

	gone    [rules.MaxPlayers]string // why a seat's player is away
	detours []string
	late    string
}

// View returns what to show now.
func (c *Client) View() View {
	v := View{
		Phase: c.phase(), Code: c.room.Code, Netcode: c.room.Netcode, Arbiter: c.room.Arbiter, Replay: c.match == nil,
		Self: rules.Nobody, Cues: c.changes, Net: c.hud.net, Lag: c.cfg.Lag, Chat: c.hud.chat, Alone: c.alone(),
	}
	v.Motion = c.offsets(c.motion.ships.Latest, c.motion.tickedAt)
	v.Smoothing = !c.motion.off
	players := min(c.room.Players, rules.MaxPlayers)
	if c.world.Ships != nil {
		v.World, players, v.Rounds = &c.world, len(c.world.Ships), c.terms.rounds
		v.Standing = slices.Concat(c.hud.gone[:], c.hud.detours, []string{c.hud.late})
	} else {
		v.Net.Ping, v.Outcome, v.Standing = c.hud.relayPing, c.hud.outcome, []string{c.hud.left}
	}
	if c.match != nil && c.match.OutOfTouch() {
		v.Standing = append(v.Standing, "the relay does not answer")
	}
	v.Standing = slices.DeleteFunc(v.Standing, func(line string) bool { return line == "" })
	if c.room.Code != "" && !c.room.Self.IsSpectator() {
		v.Self, v.Hosting = int(c.room.Self), c.room.Self == c.room.Host
	}
	for seat := range players {
		v.addSeat(c.playerAt(seat), c.now())
	}
	if v.Phase == Lobby && c.room.Public && slices.ContainsFunc(v.Seats, func(s Seat) bool { return !s.Taken }) {
		v.Seeking = c.sought(v)
	}
	if c.now().Sub(c.hud.noticeAt) < noticeTime {
		v.Notice = c.hud.notice
	}
	return v
}

func (v *View) addSeat(p play.Player, now time.Time) {
	s := Seat{
		Name: p.Name, Taken: p.Presence != play.Vacant, Ready: p.Ready && v.World == nil,
		Left: p.Presence == play.Left, Awaited: p.Presence == play.Awaited,
	}
	_ = s.Hull.UnmarshalText([]byte(p.Choice)) // any other choice is an Orb
	v.Seats = append(v.Seats, s)
	if s.Awaited {
		v.PauseLeft = max(v.PauseLeft, p.Until.Sub(now))
	} else if p.Presence == play.Idle {
		v.Standing = append(v.Standing, p.Name+" is holding the match up")
	}
}

// sought names every choice that another player must share to be matched with us.
func (c *Client) sought(v View) string {
	kind := fmt.Sprintf("%d players, %s", len(v.Seats), v.Mode())
	if c.terms.rounds > 0 {
		kind += fmt.Sprintf(", rounds to win: %d", c.terms.rounds)
	}
	if c.room.Direct {
		kind += ", direct play"
	}
	return kind
}

var phases = map[play.Phase]Phase{
	play.Connecting: Connecting, play.Lobby: Lobby, play.Loading: Syncing, play.Playing: Playing, play.Paused: Paused,
}

func (c *Client) phase() Phase {
	switch {
	case c.done:
		return Ended
	case c.leaving:
		return Leaving
	case c.match == nil:
		return Playing
	}
	return phases[c.match.Phase()]
}
