package server

import (
	"fmt"
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

// longAgo is a time that no timeout reaches back to.
const longAgo = time.Duration(math.MinInt64 / 2)

// seat is what outlives the links of one handle's player.
type seat struct {
	// group is the handles that are played together with it, itself included.
	group base.Set
	// key, unless zero, guards it. Otherwise only session, unless zero, may have it.
	key     base.SeatKey
	session wire.Nonce
	addr    socket.Addr
	// owner is nil while the session has no link.
	owner *client
	// gone is why it was last emptied on purpose, or Present.
	gone base.Reason

	// lastInput is when a record last came or was due, by the match's clock.
	lastInput time.Duration
	filled    int
	// records says that its session would rather play all that it has missed than load a snapshot. It has the log up to acked.
	records bool
	acked   wire.Position
	voter
	tenant
	// uploads limits the snapshots that other players make for it, and chats its texts.
	uploads, chats ratelimit.Bucket
}

func (s *Server) newSeat(handle base.Handle) seat {
	return seat{group: base.SetOf(handle), key: s.cfg.Keys[handle], lastInput: longAgo}
}

func barred(reason base.Reason) bool { return reason == base.Kicked || reason == base.Misbehaved }

// objection says why a client may not have the handles that it claims, or is empty.
func (s *Server) objection(c *client) string {
	if s.cfg.Vouch != nil {
		if handles, _ := s.cfg.Vouch(c.addr); handles != c.Handles {
			return fmt.Sprintf("we claim handles %v, and the room gives us %v", c.Handles, handles)
		}
	}
	for handle := range c.Handles.All() {
		seat := &s.seats[handle]
		// Before the start, a player without a token may restart too.
		abandoned := s.phase == gathering && (seat.owner == nil || seat.owner.silence() >= displaceAfter)
		switch {
		case s.yields(handle, c):
		case barred(seat.gone):
			return fmt.Sprintf("player %d was removed from the match", handle)
		case s.cfg.Vouch != nil:
		case seat.key != base.SeatKey{} && seat.key != c.Key:
			return fmt.Sprintf("our seat token is missing, or is not that of player %d", handle)
		case seat.key == base.SeatKey{} && seat.session != 0 && seat.session != c.Session && !abandoned:
			return fmt.Sprintf("player %d is taken, and has no seat token to come back by", handle)
		}
	}
	return ""
}

// take gives a client its handles, and reports whether another session has had any.
func (s *Server) take(c *client) (known bool) {
	s.openChat(c, !c.Handles.Empty() && c.seat().session == 0 && s.phase == gathering)
	s.moveIn(c)
	for handle := range c.Handles.All() {
		if seat := &s.seats[handle]; seat.session != 0 && seat.session != c.Session {
			known = true
			if seat.owner != nil {
				s.close(seat.owner, wire.Goodbye{Reason: base.Restarted})
			}
			s.makeAbsent(seat.group, base.Restarted)
		}
	}
	for handle := range c.Handles.All() {
		s.regroup(handle, c.Handles)
		seat := &s.seats[handle]
		if seat.session != c.Session && !c.Holds && s.phase == running {
			seat.since = s.writer.Complete()
		}
		seat.key = c.Key
		seat.session = c.Session
		seat.addr = c.addr
		seat.records = c.Records
		seat.owner = c
		seat.gone = base.Present
	}
	if !c.Handles.Empty() {
		c.openInputStream()
		s.cast(c)
	}
	return known
}

// regroup moves a handle into a group, and leaves those that it was with in one of their own.
func (s *Server) regroup(handle base.Handle, group base.Set) {
	rest := s.seats[handle].group.Minus(group)
	for other := range rest.All() {
		s.seats[other].group = rest
	}
	s.seats[handle].group = group
	s.news.regrouped = true
}

// vacate empties some seats on purpose.
func (s *Server) vacate(handles base.Set, why base.Reason) {
	for handle := range handles.All() {
		seat := &s.seats[handle]
		if seat.owner != nil {
			s.close(seat.owner, wire.Goodbye{Reason: why})
		}
		s.closeChat(handle)
		if !barred(seat.gone) {
			seat.gone = why
		}
		if why != base.Restarted {
			seat.lastInput = longAgo
		}
	}
	s.makeAbsent(handles, why)
	if s.phase == running && !handles.Empty() && why != base.Restarted && s.deserted() {
		s.finish(base.Left)
	}
}

// makeAbsent writes that some players are gone. For those who already were, only a bar is news.
func (s *Server) makeAbsent(handles base.Set, why base.Reason) {
	if s.phase != running {
		return
	}
	// Those who have finished stay to the end, however early they hang up.
	handles = handles.Minus(s.verdict.finished)
	for handle := range handles.All() {
		if was := s.writer.Columns[handle].Absent; was != base.Present && (!barred(why) || barred(was)) {
			handles = handles.Without(handle)
		}
	}
	if !handles.Empty() {
		s.writer.Presence(handles, why)
	}
}

// updateHost replaces a host who is gone for good with the lowest player who is present.
func (s *Server) updateHost() {
	stays := func(handle base.Handle) bool {
		return s.everyone().Has(handle) && s.seats[handle].gone != base.Left && !barred(s.seats[handle].gone)
	}
	if present := s.writer.Present(); !stays(s.cfg.Host) && !present.Empty() {
		s.cfg.Host = present.First()
	}
}
