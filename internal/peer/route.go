package peer

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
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
	self base.Seat
	// askedAt is when a request of the peer's handshake was last carried to us, or 0.
	askedAt time.Duration
	// challengedAt is when we last challenged a new address for the peer.
	challengedAt time.Duration
	// failures counts the direct sends in a row that the socket refused, the last with sendErr.
	failures int
	sendErr  error
}

// Send implements protocol.Sender.
func (l *Link) Send(packet []byte) {
	l.sendDirect(packet)
	if len(l.carriers) > 0 {
		if by := l.nextCarrier(base.Set{}); by != nil {
			by.sendDirect(by.Carry(&wire.Carried{From: l.self, To: l.Seat(), First: by.Seat(), Packet: packet}))
		}
	}
}

func (l *Link) sendDirect(packet []byte) {
	if l.Addr == "" {
		return
	}
	l.sendErr = l.host.Send(packet, l.Addr)
	l.failures++
	if l.sendErr == nil {
		l.failures = 0
	}
}

// SendFailure is the socket's error if it has refused all our recent packets, or nil.
func (l *Link) SendFailure() error {
	const enough = 5
	if l.failures < enough {
		return nil
	}
	return l.sendErr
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
func (l *Link) PassOn(c wire.Carried, prev base.Seat) {
	c.Hops++
	l.sendDirect(l.Carry(&c))
	if by := l.nextCarrier(base.SetOf(c.From).With(prev)); by != nil && c.Hops < wire.MaxHops {
		by.sendDirect(by.Carry(&c))
	}
}

// envelope is how the packet in hand came. Its zero value is directly.
type envelope struct {
	by          *Link
	from, first base.Seat
}

// Open makes the packets that are handled until Shut count as carried to us by a link.
func (t *Links) Open(by *Link, c *wire.Carried) { t.envelope = envelope{by, c.From, c.First} }

// Shut ends that.
func (t *Links) Shut() { t.envelope = envelope{} }

func (t *Links) arrival() protocol.Arrival {
	when := t.clock.arrival
	when.Way = protocol.Way{Carried: t.envelope.by != nil, Through: t.envelope.first}
	return when
}

// retrace has a link answer a carried hello the way that it came.
func (t *Links) retrace(l *Link) {
	if by := t.envelope.by; by != nil {
		l.askedAt = t.clock.Now()
		if !slices.Contains(l.carriers, by) {
			l.Detour([]*Link{by})
		}
	}
}

const (
	// movedAfter is the silence at a peer's address after which it may have another.
	movedAfter = protocol.KeepAlive + 50*time.Millisecond
	// challengeEvery spaces the challenges for one link, and challengeLife bounds their use.
	challengeEvery = 50 * time.Millisecond
	challengeLife  = 16 * time.Second
	// maxTrials bounds the work of one poll on packets from unknown addresses. Checking
	// one against a link counts for 1, and the slow steps for slowTrial.
	maxTrials, slowTrial = 1024, 64
)

// Follow looks for the link whose peer has sent a packet from a new address. It
// moves there once the peer has shown that it receives at that address and, if its
// seat has a token, that it holds it. Until then the result is nil. A closed link
// follows too, so that its farewell is not lost.
func (t *Links) Follow(packet []byte, from contract.Addr) *Link {
	now := t.clock.Now()
	if now != t.trialsAt {
		t.trialsAt = now
		t.trials = 0
	}
	for _, l := range t.all {
		if t.trials >= maxTrials {
			break
		}
		if !l.Peer.Extended || now-l.LastDirect() < movedAfter {
			continue
		}
		t.trials++
		if l.Recognizes(packet) {
			return t.examine(l, packet, from)
		}
	}
	return nil
}

func (t *Links) examine(l *Link, packet []byte, from contract.Addr) *Link {
	t.trials += slowTrial
	p, challenge := &t.packet, t.challengeFor(l, from)
	parsed := p.Parse(packet) == nil
	echoed := parsed && p.Has&wire.HasPathProof != 0 && p.PathProof.Challenge == challenge
	if echoed && t.Entitled(l.Peer.Key, protocol.ForPath, l.PeerNonce(), challenge, p.PathProof.Signature) {
		t.Remove(t.byAddr[from])
		delete(t.byAddr, l.Addr)
		t.byAddr[from] = l
		l.Addr = from
		return l
	}
	// If we have moved too, the peer needs our answer before it will send here again.
	var theirs wire.Nonce
	if parsed && p.Has&wire.HasPathChallenge != 0 {
		theirs = p.PathChallenge
	}
	if now := t.clock.Now(); now-l.challengedAt >= challengeEvery {
		l.challengedAt = now
		_ = t.host.Send(l.Challenge(challenge, theirs), from) // the peer's next packet brings another
	}
	return nil
}

// Probe challenges an address that a link's peer is said to have moved to. If it is
// there, Follow gets its answer.
func (t *Links) Probe(l *Link, addr contract.Addr) {
	_ = t.host.Send(l.Challenge(t.challengeFor(l, addr), 0), addr) // the caller tries again
}

func (t *Links) challengeFor(l *Link, addr contract.Addr) wire.Nonce {
	return Derive(&t.cfg.Secret, addr, uint64(l.PeerNonce()), uint64(t.clock.Now()/challengeLife))
}
