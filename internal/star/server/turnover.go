package server

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/star/journal"
)

// Who arrives and departs, and when a seat is free for a stranger.

// tenant is the player of a seat, through all of its sessions.
type tenant struct {
	holder  journal.Holder
	profile cast.Profile
	// unseated is set once the room has given up its seat.
	unseated bool
	// awayFor is how long it has been both absent and silent, as of the server's time seenAt.
	awayFor, seenAt time.Duration
}

// openWorld reports whether a seat whose player has departed takes a stranger.
func (s *Server) openWorld() bool { return s.settings != nil && s.settings.SeatHold > 0 }

// holder names a client's player by its token or, without one, by its session, which is secret.
func (c *client) holder() journal.Holder {
	if !c.server.openWorld() {
		return 0
	}
	name := c.Key[:]
	if c.Key == (base.SeatKey{}) {
		name = binary.LittleEndian.AppendUint64(nil, uint64(c.Session))
	}
	sum := sha256.Sum256(name)
	return journal.Holder(binary.LittleEndian.Uint64(sum[:]) | 1)
}

// goneForGood reports whether its player is more than away.
func (s *seat) goneForGood() bool { return s.gone != base.Present && s.gone != base.Restarted }

// yields reports whether a seat's last player has made way for a client who is somebody else.
func (s *Server) yields(handle base.Handle, c *client) bool {
	seat := &s.seats[handle]
	// One who was removed before it had entered could pass for anybody, until a room says that it has gone.
	if barred(seat.gone) && seat.holder == 0 && !seat.unseated {
		return false
	}
	return s.openWorld() && seat.goneForGood() && seat.holder != c.holder() && s.cfg.Keys[handle] == base.SeatKey{}
}

// moveIn makes a client the tenant of its seats. A stranger finds nothing of the last one there.
func (s *Server) moveIn(c *client) {
	holder := c.holder()
	for i, handle := range c.Handles.List() {
		old := &s.seats[handle]
		if old.holder != 0 && old.holder != holder {
			s.evict(base.Handle(handle))
		}
		old.tenant = tenant{holder: holder, profile: c.Profiles[i], seenAt: s.now}
	}
}

func (s *Server) evict(handle base.Handle) {
	old := &s.seats[handle]
	if s.phase == running {
		s.makeAbsent(old.group, base.Left)
		s.depart(handle)
	}
	*old = seat{group: old.group, session: old.session, owner: old.owner, lastInput: longAgo}
	old.chats.Charge(s.now, chatRate, chatRate.Count-firstChats)
	s.verdict.witness.Replace(handle)
}

func (s *Server) depart(handle base.Handle) {
	if c := &s.writer.Columns[handle]; c.Seated && c.Absent != base.Present {
		s.writer.Depart(handle)
	}
}

// introduce takes some players whose inputs begin or resume, and writes who those are that arrive.
func (s *Server) introduce(handles base.Set) {
	for handle := range handles.All() {
		seat := &s.seats[handle]
		seat.gone = base.Present
		seat.awayFor = 0
		if !s.writer.Columns[handle].Seated {
			s.writer.Introduce(cast.Arrival{Handle: handle, Profile: seat.profile}, seat.holder)
		}
	}
}

// seeOff writes the departures that are due, and gives up the seats that have been held for long enough.
func (s *Server) seeOff() {
	for handle := range s.everyone().Minus(s.writer.Present()).All() {
		seat, column := &s.seats[handle], &s.writer.Columns[handle]
		switch {
		case seat.goneForGood():
			if column.Next < s.due(0) {
				s.depart(handle)
			}
		case seat.holder == 0, seat.owner != nil && seat.owner.there():
			seat.awayFor = 0
		default:
			seat.awayFor += min(s.now-seat.seenAt, longestPeriod)
			if seat.awayFor >= s.settings.SeatHold {
				seat.gone = base.TimedOut // its link stays, and it arrives again if it is back before a stranger
			}
		}
		seat.seenAt = s.now
	}
}

// resumeTenants takes them from a log that was handed over.
func (s *Server) resumeTenants() {
	for handle := range s.everyone().All() {
		seat := &s.seats[handle]
		seat.holder = s.writer.Columns[handle].Holder
		seat.unseated = seat.unseated || s.cfg.Vouch != nil && s.cfg.Open.Has(handle)
		// The room has let it go, and the log that said so was lost.
		if s.cfg.Vouch != nil && s.cfg.Open.Has(handle) && s.writer.Columns[handle].Seated && seat.gone == base.Present {
			seat.gone = base.Left
		}
	}
}
