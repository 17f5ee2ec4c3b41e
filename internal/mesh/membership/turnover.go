package membership

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
)

// Who arrives and departs, and when a seat is free for a stranger. Survivors may know different
// reasons for a loss, so only the sponsor's word makes a departure.

// turnover is what our record of frame f is to say.
func (m *Membership) turnover(f base.Frame) (t cast.Turnover) {
	if f == m.roster.From(m.own.id) {
		for handle := range m.own.handles.All() {
			if profile := m.cfg.Profiles[handle]; profile != (cast.Profile{}) {
				t.Arrivals = append(t.Arrivals, cast.Arrival{Handle: handle, Profile: profile})
			}
		}
	}
	// A lost seat is named by its lowest handle, which is held if any of the others is.
	for id := range m.roster.Lost().Minus(m.roster.Undecided()).Intersect(m.driver.Seated()).All() {
		s := m.seats[id]
		named := s.departsAt >= m.driver.Collected()
		if !named && f > m.roster.Entry(id).Held && m.roster.Sponsor() == m.own.id && m.goneForGood(s) {
			s.departsAt = f
			t.Departures = t.Departures.Union(s.handles)
		}
	}
	return t
}

// goneForGood reports whether the player of a lost seat is more than away.
func (m *Membership) goneForGood(s *seat) bool {
	switch {
	case m.roster.Entry(s.id).Lost >= base.Left, s.key == base.SeatKey{}:
		return true
	case s.candidate != nil:
		return false
	}
	return m.cfg.Lobby.Departure(s.addr) != base.Present || m.cfg.SeatHold > 0 && m.clock.Now()-s.lostAt >= m.cfg.SeatHold
}

// write appends our next record, and tells the driver what its notes say.
func (m *Membership) write(record []byte, notes wire.Notes) {
	log := m.own.log
	noted := !notes.Empty() || notes.Join != nil
	if noted {
		takeTurnover(m.driver, log.Next(), notes.Turnover)
		record = notes.Append(record[:len(record):len(record)])
	}
	// A newcomer rebuilds the record before its first from a row, which has no notes.
	if m.noted {
		log.AppendWhole(record)
	} else {
		log.Append(record)
	}
	m.noted = noted
}

// isStranger reports whether whoever has a key would be a new holder of a seat in an open world.
func (m *Membership) isStranger(s *seat, key base.SeatKey) bool {
	if m.cfg.SeatHold == 0 || key == s.key {
		return false
	}
	if s.key != (base.SeatKey{}) {
		return m.roster.Entry(s.id).Lost != base.Vacant // which is reserved
	}
	// One who was removed before we learnt its key could pass for anybody, unless a lobby gives out the seats.
	_, ushered := m.cfg.Lobby.(contract.Usher)
	return ushered || !m.roster.Barred(s.id)
}

// bars reports whether whoever has a key may never have a seat.
func (m *Membership) bars(s *seat, key base.SeatKey) bool {
	return m.roster.Barred(s.id) && !m.isStranger(s, key)
}

// yields reports whether a stranger at an address may have a seat now.
func (m *Membership) yields(s *seat, from contract.Addr) bool {
	if usher, ok := m.cfg.Lobby.(contract.Usher); ok {
		return m.phase.Started() && usher.Seats(from) == s.handles
	}
	e := m.roster.Entry(s.id)
	switch {
	case !m.phase.Started(), e.Lost == base.Present, m.roster.Undecided().Has(s.id):
		return false
	case s.candidate != nil && s.candidate.link.Addr != from:
		return false // another was first
	case e.Lost == base.Vacant:
		return true
	}
	return m.driver.Collected() > e.Held && !m.driver.Seated().Has(s.id)
}
