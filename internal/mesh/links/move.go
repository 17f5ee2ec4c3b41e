package links

import (
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// How a link follows its peer to a new address.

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

// follow looks for the link whose peer has sent a packet from a new address. It
// moves there once the peer has shown that it receives at that address and, if its
// seat has a token, that it holds it. Until then the result is nil. A closed link
// follows too, so that its goodbye is not lost.
func (t *Table) follow(packet []byte, from contract.Addr) *Link {
	now := t.clock.Now()
	if now != t.trialsAt {
		t.trialsAt = now
		t.trials = 0
	}
	for _, l := range t.all {
		if t.trials >= maxTrials {
			break
		}
		if !l.Met() || now-l.LastDirect() < movedAfter {
			continue
		}
		t.trials++
		if l.Recognizes(packet) {
			return t.examine(l, packet, from)
		}
	}
	return nil
}

func (t *Table) examine(l *Link, packet []byte, from contract.Addr) *Link {
	t.trials += slowTrial
	p, challenge := &t.trial, t.challengeFor(l, from)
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
// there, follow gets its answer.
func (t *Table) Probe(l *Link, addr contract.Addr) {
	_ = t.host.Send(l.Challenge(t.challengeFor(l, addr), 0), addr) // the caller tries again
}

func (t *Table) challengeFor(l *Link, addr contract.Addr) wire.Nonce {
	return session.Derive(&t.cfg.Secret, addr, uint64(l.PeerNonce()), uint64(t.clock.Now()/challengeLife))
}
