package mesh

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
func (p *Player) noteStall(awaited func() base.Set) {
	if !p.stall.active {
		p.stall.active = true
		p.stall.since = p.clock.Now()
	}
	if !p.clock.Passed(p.stall.since + p.cfg.Notify) {
		return
	}
	seats := awaited()
	for seat := range seats.Minus(p.stall.told).All() {
		if l := p.members.Reach(seat); l == nil || p.clock.Now()-l.LastHeard() >= p.links.Local.Missing() {
			seats = seats.Without(seat)
		}
	}
	p.tellStall(seats)
}

// endStall notes a tick with all the inputs that it needs.
func (p *Player) endStall() {
	p.stall.active = false
	if !p.stall.told.Empty() {
		p.tellStall(base.Set{})
	}
}

func (p *Player) tellStall(seats base.Set) {
	for seat := range p.stall.told.Minus(seats).All() {
		p.tellOfSeat(seat, contract.Event{Kind: contract.StallEnded})
	}
	for seat := range seats.Minus(p.stall.told).All() {
		p.tellOfSeat(seat, contract.Event{Kind: contract.Stalled})
	}
	p.stall.told = seats
}
