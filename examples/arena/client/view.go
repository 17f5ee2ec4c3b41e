package client

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/relay"
)

const noticeTime = 4 * time.Second

// Phase is the stage that a client is at.
type Phase uint8

// The phases.
const (
	Connecting Phase = iota // to the relay
	Lobby                   // waiting for the seats to fill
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
	Replay  bool
	// Self is our seat, or rules.Nobody for a spectator.
	Self  int
	Seats []Seat
	// World is nil before the match. It must not be changed.
	World *rules.World
	// Cues is what the last Tick found to play or to take back.
	Cues []effects.Change[rules.Cue]
	Net  Net
	Lag  Lag
	// PauseLeft is how much longer a pause may last.
	PauseLeft time.Duration
	// Notice is the latest news, for a few seconds.
	Notice string
}

// Seat is a player's place.
type Seat struct {
	Name    string
	Taken   bool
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
	measured time.Time
	second   rollback.Frame // of play, as last logged

	awaited  []rollback.PlayerHandle
	deadline time.Time

	notice   string
	noticeAt time.Time
}

// View returns what to show now.
func (c *Client) View() View {
	v := View{
		Phase: c.phase(), Code: c.room.Code, Netcode: c.room.Netcode, Replay: c.link == nil,
		Self: rules.Nobody, Cues: c.changes, Net: c.hud.net, Lag: c.cfg.Lag,
	}
	players := min(c.room.Players, rules.MaxPlayers)
	if c.world.Ships != nil {
		v.World, players = &c.world, len(c.world.Ships)
	} else {
		v.Net.Ping = c.link.Ping()
	}
	if c.room.Code != "" && !c.room.Self.IsSpectator() {
		v.Self = int(c.room.Self)
	}
	for seat := range relay.Seat(players) {
		member, taken := c.room.Member(seat)
		member.Seat = seat
		v.Seats = append(v.Seats, Seat{nameOf(member), taken, slices.Contains(c.hud.awaited, rollback.PlayerHandle(seat))})
	}
	if v.Phase == Paused {
		v.PauseLeft = max(c.hud.deadline.Sub(c.now()), 0)
	}
	if c.now().Sub(c.hud.noticeAt) < noticeTime {
		v.Notice = c.hud.notice
	}
	return v
}

func (c *Client) phase() Phase {
	switch {
	case c.done:
		return Ended
	case c.leaving:
		return Leaving
	case c.session == nil && c.room.Code == "":
		return Connecting
	case c.session == nil && !c.room.Started:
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
		if c.direct != nil && c.direct.PeerErr(relay.Seat(handle)) == nil {
			h.net.Direct++
		}
	}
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

func (c *Client) names(handles []rollback.PlayerHandle) string {
	var names []string
	for _, handle := range handles {
		member, _ := c.room.Member(relay.Seat(handle))
		member.Seat = relay.Seat(handle)
		names = append(names, nameOf(member))
	}
	return strings.Join(names, ", ")
}

// note shows a line, and logs it.
func (c *Client) note(format string, args ...any) {
	c.hud.notice, c.hud.noticeAt = fmt.Sprintf(format, args...), c.now()
	c.log(c.hud.notice)
}

func (c *Client) log(line string) {
	if c.cfg.Log != nil {
		c.cfg.Log(line)
	}
}
