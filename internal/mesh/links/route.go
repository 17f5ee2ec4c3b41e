package links

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// route is the ways by which a link's packets leave.
type route struct {
	// carriers is the links to players who pass copies on, in turn. It is empty
	// while the peer gets our packets directly.
	carriers []*Link
	turn     int
	// self is our seat, as the carriers know it.
	self base.Handle
	// askedAt is when a request of the peer's handshake was last carried to us, or 0.
	askedAt time.Duration
	// challengedAt is when we last challenged a new address for the peer.
	challengedAt time.Duration
}

// Send implements protocol.Sender.
func (l *Link) Send(packet []byte) {
	l.Link.Send(packet)
	if len(l.carriers) > 0 {
		if by := l.nextCarrier(base.Set{}); by != nil {
			by.Link.Send(by.Carry(&wire.Carried{From: l.self, To: l.Seat(), First: by.Seat(), Packet: packet}))
		}
	}
}

// nextCarrier returns the carrier whose turn it is, leaving out some seats, or nil.
func (l *Link) nextCarrier(except base.Set) *Link {
	for range l.carriers {
		l.turn = (l.turn + 1) % len(l.carriers)
		if by := l.carriers[l.turn]; by.Running() && !except.Has(by.Seat()) {
			return by
		}
	}
	return nil
}

// Detour has a copy of each packet go through one of some links to players. With
// none, packets only go directly.
func (l *Link) Detour(carriers []*Link) { l.carriers = append(l.carriers[:0], carriers...) }

// AskedAt is when a request of the peer's handshake was last carried to us, or 0.
func (l *Link) AskedAt() time.Duration { return l.askedAt }

// PassOn sends the peer a packet for it that came from the player prev.
func (l *Link) PassOn(c wire.Carried, prev base.Handle) {
	c.Hops++
	l.Link.Send(l.Carry(&c))
	if by := l.nextCarrier(base.SetOf(c.From).With(prev)); by != nil && c.Hops < wire.MaxHops {
		by.Link.Send(by.Carry(&c))
	}
}

// envelope is how the packet in hand came. Its zero value is directly.
type envelope struct {
	by   *Link
	from base.Handle
	way  protocol.Way
}

// Open makes the packets that are handled until Shut count as carried to us by a link.
func (t *Table) Open(by *Link, c *wire.Carried) {
	t.envelope = envelope{by, c.From, protocol.Way{Carried: true, Through: c.First}}
}

// Shut ends that.
func (t *Table) Shut() { t.envelope = envelope{} }

// retrace has a link answer a carried hello the way that it came.
func (t *Table) retrace(l *Link) {
	if by := t.envelope.by; by != nil {
		l.askedAt = t.clock.Now()
		if !slices.Contains(l.carriers, by) {
			l.Detour([]*Link{by})
		}
	}
}
