package membership

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
)

// A link follows a peer whose packets come from a new address. Two who have both moved
// send only to the old ones, so their carrier tells each where the other is.

const (
	// We try such an address every probeEvery, and at most maxProbes times.
	probeEvery = 250 * time.Millisecond
	maxProbes  = 40
)

// hint is where another member says that a seat's player is.
type hint struct {
	addr contract.Addr
	// probes is how many we may still send there, and probeAt the earliest time for the next.
	probes  int
	probeAt time.Duration
}

// follow notes the new addresses that links have moved to.
func (m *Membership) follow() {
	for _, l := range m.members {
		m.seats[l.Seat()].moveTo(l.Addr)
	}
}

func (s *seat) moveTo(addr contract.Addr) {
	if s.addr != addr {
		s.addr = addr
		s.moved = true
		s.toldTo = base.Set{}
	}
}

// tellAddress tells a member, once, where a member that has moved is.
func (m *Membership) tellAddress(to *links.Link, s *seat) {
	known := s.moved && s.addr != "" && m.roster.Survivors().Has(s.id)
	if known && to.Role == links.Member && !s.toldTo.Has(to.Seat()) {
		s.toldTo = s.toldTo.With(to.Seat())
		to.Say(wire.AddressOfSeat(s.id, string(s.addr)))
	}
}

// forgetTold is for a seat with a new player, who has been told no address.
func (m *Membership) forgetTold(s *seat) {
	for id := range m.others().All() {
		m.seats[id].toldTo = m.seats[id].toldTo.Without(s.id)
	}
}

func (m *Membership) hearAddress(body []byte) error {
	id, addr, err := wire.ParseAddressOfSeat(body)
	if err == nil && m.others().Has(id) && addr != "" {
		m.seats[id].hint = hint{addr: contract.Addr(addr), probes: maxProbes, probeAt: m.seats[id].hint.probeAt}
	}
	return err
}

// probe tries the hinted address of a seat whose link needs a carrier.
func (m *Membership) probe(s *seat) {
	l, h, now := s.reach(), &s.hint, m.clock.Now()
	if h.probes == 0 || now < h.probeAt || !l.Running() || l.Addr == h.addr {
		return
	}
	h.probes--
	h.probeAt = now + probeEvery
	m.links.Probe(l, h.addr)
}
