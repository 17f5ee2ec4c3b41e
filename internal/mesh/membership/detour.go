package membership

import (
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
)

// How players carry the packets of two whose own link is broken.

// reach returns the link on which a seat is best reached, or nil.
func (s *seat) reach() *links.Link {
	if s.candidate != nil {
		return s.candidate.link
	}
	return s.link
}

// route chooses the carriers of every open link to a player.
func (m *Membership) route() {
	m.detoured = false
	for id := range m.others().All() {
		l := m.seats[id].reach()
		if l == nil || l.Closed() {
			continue
		}
		m.carriers = m.carriers[:0]
		if m.needsCarrier(l) {
			m.detoured = true
			m.chooseCarriers(l)
			m.probe(m.seats[id])
		}
		l.Detour(m.carriers)
	}
}

// needsCarrier reports whether our packets may not be getting straight to a peer.
func (m *Membership) needsCarrier(l *links.Link) bool {
	now, missing := m.clock.Now(), m.links.Local.Missing()
	if l.State() < protocol.Running {
		return l.Addr == "" || l.Age(now) >= missing
	}
	_, requests := l.PeerCarryRequest()
	asked := l.AskedAt() > 0 && now-l.AskedAt() < missing
	return requests || asked || l.Addr == "" || now-l.LastHeard() >= missing
}

// chooseCarriers fills m.carriers with the links to try. Packets go through each
// in turn until the peer names the one that works.
func (m *Membership) chooseCarriers(to *links.Link) {
	now, missing := m.clock.Now(), m.links.Local.Missing()
	unheard := !to.Running() || now-to.LastHeard() >= missing
	request, requests := to.PeerCarryRequest()
	best := 0
	for id := range m.others().Without(to.Seat()).All() {
		by := m.seats[id].link
		if by == nil || !by.Running() {
			continue
		}
		// If nobody hears it, it is gone, and carrying would only add traffic.
		_, deaf := by.PeerCarryRequest()
		if deaf || unheard && by.Role == links.Member && m.roster.Theirs(id).Silent.Has(to.Seat()) {
			continue
		}
		rank := 1
		if now-by.LastHeard() < missing {
			rank = 2
			if requests && request.Heard && request.Through == id && !unheard {
				rank = 3
			}
		}
		if rank > best {
			best = rank
			m.carriers = m.carriers[:0]
		}
		if rank == best {
			m.carriers = append(m.carriers, by)
		}
	}
}

// Unwrap takes a packet that a player has carried here, and passes it on unless
// it is ours. If it is, the caller handles it as from that link, or stranger.
func (m *Membership) Unwrap(by *links.Link, c *wire.Carried) (l *links.Link, from contract.Addr, ours bool) {
	others := m.others()
	if !others.Has(c.From) || (c.Hops == 0) != (c.From == by.Seat()) {
		return nil, "", false
	}
	if c.To != m.own.id {
		if others.Has(c.To) && c.Hops < wire.MaxHops && len(c.Packet) <= wire.MaxPacket-wire.CarriedOverhead {
			m.passOn(by, c)
		}
		return nil, "", false
	}
	s := m.seats[c.From]
	l, from = s.reach(), s.addr
	if l != nil {
		from = l.Addr
	}
	if other := m.links.At(from); other != nil && other != l {
		return nil, "", false
	}
	// The carrier could have made the packet up, so it counts only while we need it.
	needed := l == nil || !l.Running() || wire.IsHello(c.Packet) || m.clock.Now()-l.LastDirect() >= m.links.Local.Missing()
	return l, from, needed
}

func (m *Membership) passOn(by *links.Link, c *wire.Carried) {
	if next := m.seats[c.To].reach(); next != nil && next != by && next.Running() {
		next.PassOn(*c, by.Seat())
		m.tellAddress(by, m.seats[c.To])
	}
}
