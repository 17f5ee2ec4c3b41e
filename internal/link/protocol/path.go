package protocol

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// pleadEvery is the longest that an endpoint stays silent while it hears nothing,
// so that a few lost packets are not taken for a peer that is gone.
const pleadEvery = 50 * time.Millisecond

// path is what an endpoint knows of how packets get to and from its peer.
type path struct {
	// directAt is when a packet last came straight from the peer, and carriedAt when
	// one last came that the peer had handed to the player through.
	directAt, carriedAt time.Duration
	through             base.Handle
	// peerCarryRequest is in the peer's newest packet of inputs, numbered carrySeq, if peerAsksCarry.
	peerCarryRequest wire.CarryRequest
	peerAsksCarry    bool
	carrySeq         wire.Seq
	// pathProof answers the peer's newest challenge. It is signed when first sent.
	pathProof wire.PathProof
}

// Missing is the silence after which a path counts as broken: a keep-alive and a half.
func (l *Local) Missing() time.Duration { return l.Idle * 3 / 2 }

// LastDirect is when a packet last came straight from the peer.
func (e *UdpProtocol) LastDirect() time.Duration { return e.directAt }

// Came records the way by which a packet of the peer's has just come.
func (e *UdpProtocol) Came(when Arrival) {
	switch {
	case !when.Carried:
		e.directAt = when.Now
	case when.Through == e.through || when.Now-e.carriedAt >= e.local.Missing()/2:
		// We stay with one carrier for as long as it works, so that the peer can too.
		e.carriedAt = when.Now
		e.through = when.Through
	}
}

// NeverDirect notes that the link was made without a packet straight from the peer.
func (e *UdpProtocol) NeverDirect() { e.directAt = min(e.directAt, e.lastHeard-e.local.Missing()) }

// CarryRequest returns what we say while nothing comes straight from the peer.
func (e *UdpProtocol) CarryRequest(now time.Duration) (wire.CarryRequest, bool) {
	missing := e.local.Missing()
	switch {
	case now-e.directAt < missing || e.Peer.Arbitrated:
		return wire.CarryRequest{}, false
	case e.carriedAt > 0 && now-e.carriedAt < missing:
		return wire.CarryRequest{Heard: true, Through: e.through}, true
	}
	return wire.CarryRequest{}, true
}

// PeerCarryRequest returns what the peer says while nothing comes straight from us.
func (e *UdpProtocol) PeerCarryRequest() (wire.CarryRequest, bool) {
	return e.peerCarryRequest, e.peerAsksCarry
}

// longestIdle is how long we may stay silent.
func (e *UdpProtocol) longestIdle(now time.Duration) time.Duration {
	if now-e.lastHeard >= e.local.Missing() && !e.Peer.Arbitrated {
		return min(e.local.Idle, pleadEvery)
	}
	return e.local.Idle
}

func (e *UdpProtocol) receivePath(seq wire.Seq, p *wire.Packet) {
	const alone = wire.HasReliable | wire.HasCarried | wire.HasPathChallenge
	if p.Has&alone == 0 && seq > e.carrySeq {
		e.carrySeq = seq
		e.peerCarryRequest = p.CarryRequest
		e.peerAsksCarry = p.Has&wire.HasCarryRequest != 0
		if e.peerAsksCarry && !p.CarryRequest.Heard {
			e.owed |= wire.HasCarryRequest
		}
	}
	e.receiveChallenge(p)
}

func (e *UdpProtocol) receiveChallenge(p *wire.Packet) {
	if p.Has&wire.HasPathChallenge != 0 {
		e.takeChallenge(p.PathChallenge)
	}
}

func (e *UdpProtocol) takeChallenge(n wire.Nonce) {
	e.owed |= wire.HasPathProof
	if n != e.pathProof.Challenge {
		e.pathProof = wire.PathProof{Challenge: n}
	}
}

func (e *UdpProtocol) addPathProof(b *wire.Builder) {
	if e.owed&wire.HasPathProof == 0 {
		return
	}
	if e.pathProof.Signature == nil && e.local.Prove != nil {
		e.pathProof.Signature = e.local.Prove(ForPath, e.nonce, e.pathProof.Challenge)
	}
	b.PathProof(e.pathProof)
}

// Recognizes reports whether a packet from an unknown address is a new one of this
// link's. It changes nothing.
func (e *UdpProtocol) Recognizes(packet []byte) bool {
	seq, ok := wire.PeekSeq(packet, e.newestSeq())
	return ok && seq > e.newestSeq() && e.receiveKey.Verify(packet, seq)
}

// Challenge returns a packet for an address that the peer seems to have moved to.
// It answers the peer's own challenge from there, unless that is 0. Like that of
// Carry it is valid until the next of either, and the caller sends it.
func (e *UdpProtocol) Challenge(ours, theirs wire.Nonce) []byte {
	b := e.beginAside()
	b.PathChallenge(ours)
	if theirs != 0 {
		e.takeChallenge(theirs)
		e.addPathProof(b)
	}
	return e.finishAside(b)
}

// Carry returns a packet that asks the peer to pass another on, or passes it to the peer.
func (e *UdpProtocol) Carry(c *wire.Carried) []byte {
	b := e.beginAside()
	b.Carried(c)
	return e.finishAside(b)
}

func (e *UdpProtocol) beginAside() *wire.Builder {
	e.seq++
	e.local.aside.Begin(e.seq, e.seq-e.echoed > wideAfter)
	return &e.local.aside
}

func (e *UdpProtocol) finishAside(b *wire.Builder) []byte {
	packet := b.Finish(e.sendKey)
	e.total.bytesOut += int64(len(packet))
	return packet
}
