package client

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/relay"
)

// applause is how long play goes on after the deciding frame, so that all have it.
const applause = 2 * rules.FPS

// bout is what a client knows of one match of its room.
type bout struct {
	terms   terms
	id      uint64
	crew    [rules.MaxPlayers]relay.Member // each seat's player, also after leaving
	gone    [rules.MaxPlayers]string       // why a seat's player is away
	stalls  [rules.MaxPlayers]string       // whom the match waits for, though they are connected
	decided rollback.Frame                 // the first on which somebody had won enough rounds, or 0
	winner  int
	over    bool // we are done with it, and only saying goodbye
}

// watchRounds notes the deciding frame each time that it is simulated. The last
// time is with the final inputs.
func (b *bout) watchRounds(w *rules.World) {
	if b.terms.rounds == 0 || b.decided != 0 && b.decided < w.Frame {
		return
	}
	b.decided, b.winner = 0, slices.IndexFunc(w.Ships, func(s rules.Ship) bool { return s.Wins >= b.terms.rounds })
	if b.winner >= 0 {
		b.decided = w.Frame
	}
}

func (b *bout) noteStall(handles []rollback.PlayerHandle, stall string) {
	if len(handles) > 0 {
		b.stalls[handles[0]] = stall
	}
}

// meet notes who plays each seat.
func (b *bout) meet(room relay.Room) {
	if room.MatchID != b.id {
		return
	}
	for _, m := range slices.Concat(room.Lineup, room.Members) {
		for _, handle := range room.Handles(m.Seat) {
			if int(handle) < len(b.crew) {
				b.crew[handle] = m
			}
		}
	}
}

// nextMatchIsOn reports whether the room is in a match that we have a part in.
func (c *Client) nextMatchIsOn() bool {
	self, _ := c.room.Member(c.room.Self)
	return c.link.State() == relay.StateStarted && c.room.Started && (self.Ready || self.Seat.IsSpectator()) &&
		(c.room.MatchID != c.bout.id || !c.bout.over)
}

// endMatch says goodbye to the others' sessions. returnToLobby follows.
func (c *Client) endMatch() {
	if c.bout.over || c.session == nil {
		return
	}
	c.bout.over, c.hud.outcome = true, ""
	if c.bout.decided != 0 && c.session.ConfirmedFrame() >= c.bout.decided {
		c.hud.outcome = fmt.Sprintf("%s won the match", c.nameAt(c.bout.winner))
		c.note("%s", c.hud.outcome)
	}
	if c.player != nil {
		c.player.Leave()
	} else {
		c.returnToLobby()
	}
}

func (c *Client) returnToLobby() {
	if c.leaving || c.cfg.Frames != 0 {
		c.finish(c.shortfall())
		return
	}
	c.dropSession()
	c.world, c.changes, c.hud.net, c.hud.second = rules.World{}, nil, Net{}, 0
	if room, _ := c.link.Room(); room.MatchID == c.bout.id {
		c.act(c.link.ReturnToLobby)
	}
	if c.cfg.AlwaysReady {
		c.link.SetReady(true)
	}
}

// alone reports whether we play a match whose other players have all gone.
func (c *Client) alone() bool {
	if c.player == nil || c.bout.over || len(c.world.Ships) < 2 {
		return false
	}
	for seat, ship := range c.world.Ships {
		if _, held := c.room.Member(relay.Seat(seat)); relay.Seat(seat) != c.room.Self && (!ship.Away || held) {
			return false
		}
	}
	return true
}
