package protocol

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// RoundTrips is the number of answered hellos that make a handshake.
const RoundTrips = 5

// Hellos go out quickly while the peer may be there, and slowly otherwise.
const (
	quickRetry = 30 * time.Millisecond
	quickFor   = time.Second
)

type handshake struct {
	nonce, peerNonce wire.Nonce
	expects          base.Set
	// status is what we make of the peer, and PeerStatus what it makes of us.
	status     wire.Status
	PeerStatus wire.Status
	// Peer is the peer's settings, once the endpoint is running.
	Peer wire.Settings
	// Answers counts the round trips completed.
	Answers int

	// asker is the nonce in the last request that we answered before running.
	asker   wire.Nonce
	proof   []byte
	probes  *probes
	retryAt time.Duration
}

// probes is the hellos in flight, in a ring by number.
type probes struct {
	next   uint16
	sentAt [256]time.Duration
	open   [256]bool
	burst  bool
}

// Dial returns an endpoint that shakes hands with a peer who should play the
// handles in expects.
func Dial(local *Local, out Sender, expects base.Set, now time.Duration) *UdpProtocol {
	e := &UdpProtocol{local: local, out: out, lastHeard: now}
	e.since = now
	e.directAt = now
	e.handshake = handshake{nonce: local.Nonce, expects: expects, probes: &probes{burst: true}, retryAt: now}
	return e
}

// Accept returns a running endpoint for a stranger whose hello echoed our
// challenge, which serves as our nonce, and answers that hello.
func Accept(local *Local, out Sender, h *wire.Hello, status wire.Status, now time.Duration) *UdpProtocol {
	e := &UdpProtocol{local: local, out: out}
	e.handshake = handshake{
		nonce: h.Echo, peerNonce: h.Nonce, expects: h.Settings.Claims,
		status: status, Peer: h.Settings, Answers: RoundTrips,
	}
	e.PeerReport.Lead = h.Settings.Delay
	e.directAt = now
	e.establish(now)
	e.answer(h)
	return e
}

// PeerNonce identifies the run of the peer's session that the link is with.
func (e *UdpProtocol) PeerNonce() wire.Nonce { return e.peerNonce }

// Answer replies to a hello without any endpoint.
func (l *Local) Answer(out Sender, to *wire.Hello, nonce wire.Nonce, status wire.Status, expects base.Set) {
	l.hello(out, &wire.Hello{Nonce: nonce, Echo: to.Nonce, Probe: to.Probe, Status: status}, expects)
}

// Recall asks a player who may have restarted to come back to the running match. It
// meets a challenge, unless that is 0.
func (l *Local) Recall(out Sender, expects base.Set, challenge wire.Nonce) {
	h := wire.Hello{Request: true, Nonce: l.Nonce, Echo: challenge, Status: wire.StatusJoining}
	if challenge != 0 {
		h.Proof = l.Prove(ForRecall, l.Nonce, challenge)
	}
	l.hello(out, &h, expects)
}

func (l *Local) hello(out Sender, h *wire.Hello, expects base.Set) {
	h.Version, h.Settings = l.Settings.Version(), l.Settings
	h.Settings.Expects = expects
	l.scratch = h.Append(l.scratch[:0], l.MatchID)
	out.Send(l.scratch)
}

func (e *UdpProtocol) answer(to *wire.Hello) { e.local.Answer(e.out, to, e.nonce, e.status, e.expects) }

func (e *UdpProtocol) flushHandshake(now time.Duration) {
	e.state = Synchronizing
	if now < e.retryAt {
		return
	}
	p, count := e.probes, 1
	// A tick early, for a game that polls only then.
	e.retryAt = now + max(KeepAlive-e.local.Tick, KeepAlive/2)
	if now-e.lastHeard < quickFor {
		count, e.retryAt = min(RoundTrips-e.Answers, 2), now+quickRetry
	}
	if p.burst {
		count, p.burst = RoundTrips, false
	}
	for range count {
		p.sentAt[uint8(p.next)], p.open[uint8(p.next)] = now, true
		h := wire.Hello{Request: true, Nonce: e.nonce, Echo: e.peerNonce, Probe: p.next, Proof: e.proof}
		e.local.hello(e.out, &h, e.expects)
		p.next++
	}
}

// Outcome is what a hello did to an endpoint.
type Outcome uint8

// The outcomes.
const (
	Unchanged    Outcome = iota
	Stale                // it answers nothing that we asked
	Stranger             // it is from a session that this link is not with
	Progressed           // a round trip is complete
	Established          // the last one is
	Refused              // see PeerStatus
	Incompatible         // with an error that names the setting
)

// Hello handles a packet of the handshake. With quiet set, an endpoint that is
// still shaking hands does not offer to start a match.
func (e *UdpProtocol) Hello(now time.Duration, h *wire.Hello, quiet bool) (Outcome, error) {
	if e.state >= Running {
		switch {
		case h.Nonce != e.peerNonce:
			return Stranger, nil
		case h.Request && h.Version == e.local.Settings.Version():
			// Once the peer has finished the handshake, a hello is only a replay.
			if e.newestSeq() == 0 {
				e.lastHeard = now
			}
			e.answer(h)
		}
		return Unchanged, nil
	}
	if h.Recalls() || h.Settings.Arbitrated && h.Settings.Epoch < e.local.Settings.Epoch {
		return Stale, nil
	}
	if h.Request && !quiet {
		if now-e.lastHeard >= quickFor {
			e.retryAt, e.probes.burst = now, true
		}
		e.lastHeard = now
		e.asker = h.Nonce
		e.answer(h)
	}
	// Until our nonce comes back, a hello may be a leftover of another match.
	if h.Echo != e.nonce {
		if h.Request {
			return Unchanged, nil
		}
		return Stale, nil
	}
	if err := Compare(&e.local.Settings, e.expects, h); err != nil {
		// Our owner is about to stop, so make sure that the peer finds out too.
		for i := 0; i < 3 && h.Status != wire.StatusJoining; i++ {
			e.answer(h)
		}
		return Incompatible, err
	}
	if h.Request || quiet && h.Status == wire.StatusStarting {
		return Unchanged, nil
	}
	return e.answered(now, h), nil
}

func (e *UdpProtocol) answered(now time.Duration, h *wire.Hello) Outcome {
	p, slot := e.probes, uint8(h.Probe)
	if age := p.next - h.Probe; age == 0 || int(age) > len(p.open) || !p.open[slot] {
		return Stale
	}
	p.open[slot] = false
	rtt := now - p.sentAt[slot]
	e.PeerStatus = h.Status
	if h.Status > wire.StatusChallenge {
		return Refused
	}
	e.lastHeard = now
	if h.Nonce != e.peerNonce {
		// Another process is at that address, so earlier answers count for nothing.
		if e.peerNonce != 0 || h.Status == wire.StatusChallenge {
			clear(p.open[:])
			e.retryAt, p.burst = now, true
		}
		e.peerNonce, e.Answers, e.proof = h.Nonce, 0, nil
	}
	if h.Status == wire.StatusChallenge {
		if e.proof == nil && e.local.Prove != nil {
			e.proof = e.local.Prove(ForSeat, e.nonce, e.peerNonce)
		}
		return Unchanged
	}
	e.Answers++
	if e.Answers == 1 || rtt < e.RTT.Mean {
		e.RTT.Seed(rtt)
	}
	if e.Answers < RoundTrips {
		return Progressed
	}
	e.Peer, e.PeerReport.Lead = h.Settings, h.Settings.Delay
	e.establish(now)
	return Established
}
