package session

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
)

// stall is a wait for input that the game may need to be told of.
type stall struct {
	// active is set from a tick that lacked an input to one that did not, since its start.
	active bool
	since  time.Duration
	// told is the seats with a Stalled event and no StallEnded yet.
	told base.Set
}

// noteStall names those whom we wait for, once that has taken the notify time. A
// peer that is silent has an event of its own.
func (s *Player) noteStall() {
	if !s.stall.active {
		s.stall.active = true
		s.stall.since = s.Clock.Now()
	}
	if !s.Clock.Passed(s.stall.since + s.Config.Notify) {
		return
	}
	seats := s.topology.Awaits()
	for seat := range seats.Minus(s.stall.told).All() {
		if s.Clock.Now()-s.topology.Link(seat).LastHeard() >= s.Links.Local.Missing() {
			seats = seats.Without(seat)
		}
	}
	s.tellStall(seats)
}

// endStall notes a tick with all the inputs that it needs.
func (s *Player) endStall() {
	s.stall.active = false
	if !s.stall.told.Empty() {
		s.tellStall(base.Set{})
	}
}

func (s *Player) tellStall(seats base.Set) {
	for seat := range s.stall.told.Minus(seats).All() {
		s.topology.Link(seat).Tell(contract.Event{Kind: contract.StallEnded})
	}
	for seat := range seats.Minus(s.stall.told).All() {
		s.topology.Link(seat).Tell(contract.Event{Kind: contract.Stalled})
	}
	s.stall.told = seats
}
