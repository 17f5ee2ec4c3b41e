package client

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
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
	net      Net
	stats    rollback.Stats // at the start of this second
	lines    [rules.MaxPlayers]lateness
	measured time.Time
	second   rollback.Frame // of play, as last logged

	awaited  []rollback.PlayerHandle
	deadline time.Time

	notice        string
	noticeAt      time.Time
	detours       []string
	late          string
	left, outcome string // in the lobby
	chat          []Line
}

// View returns what to show now.
func (c *Client) View() View {
	v := View{
		Phase: c.phase(), Code: c.room.Code, Netcode: c.room.Netcode, Arbiter: c.room.Arbiter, Replay: c.link == nil,
		Self: rules.Nobody, Cues: c.changes, Net: c.hud.net, Lag: c.cfg.Lag, Chat: c.hud.chat, Alone: c.alone(),
	}
	v.Motion = c.offsets(c.motion.ships.Latest, c.motion.tickedAt)
	v.Smoothing = !c.motion.off
	players := min(c.room.Players, rules.MaxPlayers)
	if c.world.Ships != nil {
		v.World, players, v.Rounds = &c.world, len(c.world.Ships), c.bout.terms.rounds
		v.Standing = slices.Concat(c.bout.gone[:], c.bout.stalls[:], c.hud.detours, []string{c.hud.late})
	} else {
		v.Net.Ping, v.Outcome, v.Standing = c.link.Ping(), c.hud.outcome, []string{c.hud.left}
	}
	v.Standing = slices.DeleteFunc(v.Standing, func(line string) bool { return line == "" })
	if c.room.Code != "" && !c.room.Self.IsSpectator() {
		v.Self, v.Hosting = int(c.room.Self), c.room.Self == c.room.Host
	}
	for seat := range players {
		v.Seats = append(v.Seats, c.seat(seat))
	}
	if v.Phase == Lobby && c.room.Public && slices.ContainsFunc(v.Seats, func(s Seat) bool { return !s.Taken }) {
		v.Seeking = c.sought(v)
	}
	if v.Phase == Paused {
		v.PauseLeft = max(c.hud.deadline.Sub(c.now()), 0)
	}
	if c.now().Sub(c.hud.noticeAt) < noticeTime {
		v.Notice = c.hud.notice
	}
	return v
}

// sought names every choice that another player must share to be matched with us.
func (c *Client) sought(v View) string {
	kind := fmt.Sprintf("%d players, %s", len(v.Seats), v.Mode())
	if t, _ := termsOf(c.room.Settings); t.rounds > 0 { // checked on entering
		kind += fmt.Sprintf(", rounds to win: %d", t.rounds)
	}
	if c.room.Direct {
		kind += ", direct play"
	}
	return kind
}

func (c *Client) seat(seat int) Seat {
	member, here := c.room.Member(relay.Seat(seat))
	s := Seat{Taken: here, Ready: member.Ready && !c.room.Started}
	if c.world.Ships != nil {
		member = c.bout.crew[seat]
		s = Seat{Taken: member != relay.Member{} || c.link == nil, Awaited: slices.Contains(c.hud.awaited, rollback.PlayerHandle(seat))}
		s.Left = s.Taken && c.link != nil && !here
	}
	member.Seat = relay.Seat(seat)
	s.Name = c.nameOf(member)
	_ = s.Hull.UnmarshalText([]byte(member.Data)) // any other choice is an Orb
	return s
}

func (c *Client) phase() Phase {
	switch {
	case c.done:
		return Ended
	case c.leaving:
		return Leaving
	case c.session == nil && c.room.Code == "":
		return Connecting
	case c.session == nil && !c.nextMatchIsOn() && c.world.Ships == nil:
		return Lobby
	case c.session == nil, c.session.CurrentState() == rollback.StateSynchronizing:
		return Syncing
	case c.session.CurrentState() == rollback.StatePaused:
		return Paused
	}
	return Playing
}

func (h *hud) await(handles []rollback.PlayerHandle, deadline time.Time) {
	if len(h.awaited) == 0 {
		h.net.Pauses++
	}
	if len(h.awaited) == 0 || deadline.Before(h.deadline) {
		h.deadline = deadline
	}
	for _, handle := range handles {
		if !slices.Contains(h.awaited, handle) {
			h.awaited = append(h.awaited, handle)
		}
	}
}

// measure updates the figures, once a second so that they can be read.
func (c *Client) measure() {
	h := &c.hud
	if second := c.session.ConfirmedFrame() / rules.FPS; second > h.second && c.link != nil && !c.world.Over() {
		h.second = second
		c.log(fmt.Sprintf("frame %d ping %v rollbacks %d", second*rules.FPS, h.net.Ping.Round(time.Millisecond), h.stats.Rollbacks))
	}
	if c.now().Sub(h.measured) < time.Second {
		return
	}
	h.measured = c.now()
	h.detours = nil
	h.net = Net{Pauses: h.net.Pauses, Verified: rollback.NullFrame}
	if c.watcher != nil {
		link, _ := c.watcher.NetworkStats() // zero until it is known
		h.net.Ping, h.net.Verified = link.Ping, c.checkedFrame()
	}
	if c.player == nil {
		return
	}
	for _, handle := range c.player.RemotePlayerHandles() {
		link, _ := c.player.NetworkStats(handle)
		h.net.Ping = max(h.net.Ping, link.Ping)
		c.measureRoute(relay.Seat(handle))
	}
	if own, err := c.player.NetworkStats(rollback.PlayerHandle(c.room.Self)); err == nil { // to the arbiter
		h.net.Ping = max(h.net.Ping, own.Ping)
	}
	c.measureLateInputs()
	stats := c.player.Stats()
	h.net.Rollbacks, h.net.Stalls = int(stats.Rollbacks-h.stats.Rollbacks), int(stats.Stalls-h.stats.Stalls)
	for depth, count := range stats.RollbackDepths {
		if count > h.stats.RollbackDepths[depth] {
			h.net.Depth = depth
		}
	}
	h.stats, h.net.Verified = stats, c.player.LastVerifiedFrame()
	h.net.InputDelay, _ = c.player.InputDelay(rollback.PlayerHandle(c.room.Self))
}

func (c *Client) measureRoute(seat relay.Seat) {
	if _, here := c.room.Member(seat); c.direct == nil || c.room.Arbiter || !here {
		return
	}
	if why := c.direct.PeerErr(seat); why != nil {
		c.hud.detours = append(c.hud.detours, detour(c.nameAt(int(seat)), why))
	} else {
		c.hud.net.Direct++
	}
}

func (c *Client) hear(from relay.Member, text string) {
	line := Line{Number: 1, Seat: int(from.Seat), Name: c.nameOf(from), Text: text, At: c.now()}
	if line.Seat >= rules.MaxPlayers {
		line.Seat = rules.Nobody
	}
	if n := len(c.hud.chat); n > 0 {
		line.Number = c.hud.chat[n-1].Number + 1
	}
	c.hud.chat = append(c.hud.chat[max(len(c.hud.chat)+1-chatLines, 0):], line)
	c.log(fmt.Sprintf("%q says %q", line.Name, text))
}

// note shows a line, and logs it.
func (c *Client) note(format string, args ...any) {
	c.show(fmt.Sprintf(format, args...))
	c.log(c.hud.notice)
}

func (c *Client) show(notice string) { c.hud.notice, c.hud.noticeAt = notice, c.now() }

func (c *Client) log(line string) {
	if c.cfg.Log != nil {
		c.cfg.Log(line)
	}
}
