package peer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// Drops counts the packets that were not used, by reason.
type Drops struct{ UnknownSender, BadCheck, Duplicate, Malformed, Unexpected uint64 }

// Links is a session's links, at most one an address.
type Links struct {
	// Local is what all their endpoints share.
	Local protocol.Local
	Drops Drops

	cfg   *contract.Config
	host  contract.Host
	clock *Clock

	// all is in order of age. It is replaced when a link goes, never changed in
	// place, so a loop over it may remove links.
	all    []*Link
	byAddr map[contract.Addr]*Link
	// recent is the index of the link that the last packet came on.
	recent   int
	envelope envelope
	// trials is the work that Follow has done in the poll at trialsAt.
	trials   int
	trialsAt time.Duration
	packet   wire.Packet
}

func newLinks(cfg *contract.Config, host contract.Host, clock *Clock) *Links {
	return &Links{Local: identity(cfg), cfg: cfg, host: host, clock: clock, byAddr: map[contract.Addr]*Link{}}
}

// All returns the links in order of age.
func (t *Links) All() []*Link { return t.all }

// At returns the link at an address, or nil.
func (t *Links) At(addr contract.Addr) *Link { return t.byAddr[addr] }

// From is At for a packet's sender. Peers tend to send in turn, so it tries the
// next link before it hashes the address.
func (t *Links) From(addr contract.Addr) *Link {
	t.recent++
	if t.recent >= len(t.all) {
		t.recent = 0
	}
	if len(t.all) > 0 && t.all[t.recent].Addr == addr {
		return t.all[t.recent]
	}
	l := t.byAddr[addr]
	if l != nil {
		t.recent = l.index
	}
	return l
}

// Dial starts a handshake with a peer who should play the handles in expects. The
// link takes the place of any other at its address.
func (t *Links) Dial(addr contract.Addr, role Role, handles []int, expects base.Set) *Link {
	l := t.add(addr, role, handles)
	l.UdpProtocol = protocol.Dial(&t.Local, l, expects, t.clock.Now())
	return l
}

// Accept is Dial for a stranger whose hello has met our challenge. The link is running.
func (t *Links) Accept(addr contract.Addr, role Role, handles []int, h *wire.Hello, status wire.Status) *Link {
	l := t.add(addr, role, handles)
	t.retrace(l)
	l.UdpProtocol = protocol.Accept(&t.Local, l, h, status, t.clock.Now())
	if t.envelope.by != nil {
		l.NeverDirect()
	}
	return l
}

// Answer replies to a stranger's hello, and keeps nothing.
func (t *Links) Answer(addr contract.Addr, h *wire.Hello, nonce wire.Nonce, status wire.Status, expects base.Set) {
	out := t.newLink(addr, nil)
	if t.envelope.by != nil {
		out = t.newLink("", []int{int(t.envelope.from)})
		t.retrace(out)
	}
	t.Local.Answer(out, h, nonce, status, expects)
}

// Recall is protocol.Local.Recall, to an address.
func (t *Links) Recall(addr contract.Addr, expects base.Set, challenge wire.Nonce) {
	t.Local.Recall(t.newLink(addr, nil), expects, challenge)
}

func (t *Links) newLink(addr contract.Addr, handles []int) *Link {
	return &Link{Addr: addr, Handles: handles, host: t.host, arbiter: t.cfg.Arbitrated, index: -1, route: route{self: t.cfg.Local.First()}}
}

func (t *Links) add(addr contract.Addr, role Role, handles []int) *Link {
	t.Remove(t.byAddr[addr])
	l := t.newLink(addr, handles)
	l.Role = role
	l.index = len(t.all)
	t.all = append(t.all, l)
	if addr != "" {
		t.byAddr[addr] = l
	}
	return l
}

// Remove forgets a link, which may be nil or forgotten already.
func (t *Links) Remove(l *Link) {
	if l == nil || l.Removed() {
		return
	}
	delete(t.byAddr, l.Addr)
	t.all = slices.Delete(slices.Clone(t.all), l.index, l.index+1)
	for i, other := range t.all {
		other.index = i
	}
	l.index = -1
}

// RenewNonce makes the links that are dialled from now on those of a new session.
func (t *Links) RenewNonce() { t.Local.Nonce = Derive(&t.cfg.Secret, "", uint64(t.Local.Nonce)) }

// ParseHello decodes a hello that came from l, or from a stranger if l is nil.
// It counts one that is damaged, or is of another match.
func (t *Links) ParseHello(l *Link, packet []byte) (wire.Hello, bool) {
	h, ok := wire.ParseHello(packet, t.cfg.MatchID)
	switch {
	case ok:
	case l == nil:
		t.Drops.UnknownSender++
	default:
		t.Drops.BadCheck++
	}
	return h, ok
}

// Ignore counts a hello that gets no answer.
func (t *Links) Ignore(l *Link) {
	if l == nil {
		t.Drops.UnknownSender++
	} else {
		t.Drops.Unexpected++
	}
}

// Greet passes a hello to a link, and tells the game of its progress. An error
// means that the link can never be established.
func (t *Links) Greet(l *Link, h *wire.Hello, quiet bool) (protocol.Outcome, error) {
	if h.Request && (l.State() < protocol.Running || h.Nonce == l.PeerNonce()) {
		t.retrace(l)
	}
	outcome, err := l.Hello(t.clock.Now(), h, quiet)
	if outcome != protocol.Stranger && outcome != protocol.Stale && l.LastHeard() == t.clock.Now() {
		l.Came(t.arrival())
	}
	switch outcome {
	case protocol.Stale:
		t.Drops.Unexpected++
	case protocol.Progressed:
		l.Tell(contract.Event{Kind: contract.Synchronizing, Count: l.Answers})
	case protocol.Established:
		l.Tell(contract.Event{Kind: contract.Synchronized})
	case protocol.Incompatible:
		err = fmt.Errorf("%w at %s: %w", base.ErrIncompatiblePeer, l.Addr, err)
	case protocol.Refused:
		err = l.refusal()
	}
	return outcome, err
}

// Receive passes a packet to its link, which may be nil. It returns nil and no
// error for one that was dropped, and an error if the peer broke the protocol.
// The parsed packet is valid until the next call.
func (t *Links) Receive(l *Link, packet []byte) (*wire.Packet, error) {
	if l == nil {
		t.Drops.UnknownSender++
		return nil, nil
	}
	err := l.Receive(t.arrival(), packet, &t.packet)
	switch {
	case err == nil:
		if t.packet.Has&wire.HasReliable != 0 {
			l.talking = true
		}
		return &t.packet, nil
	case errors.Is(err, protocol.ErrForeign):
		t.Drops.BadCheck++
	case errors.Is(err, protocol.ErrDuplicate):
		t.Drops.Duplicate++
	case errors.Is(err, protocol.ErrEarly), errors.Is(err, protocol.ErrClosed):
		t.Drops.Unexpected++
	default:
		return nil, err
	}
	return nil, nil
}

// TimedOut reports whether a link's peer has been silent for the disconnect timeout.
func (t *Links) TimedOut(l *Link) bool { return t.clock.Passed(l.LastHeard() + t.cfg.Timeout) }

// Deadline is Never while the links do nothing but exchange inputs with so many
// members, which the ticks see to.
func (t *Links) Deadline(members int) time.Duration {
	if len(t.all) > members || slices.ContainsFunc(t.all, (*Link).Talking) {
		return AtOnce
	}
	return Never
}

// Flush sends what is due on every link. See protocol.UdpProtocol.Flush.
func (t *Links) Flush(tick bool) {
	t.Local.Links = len(t.all)
	for _, l := range t.all {
		l.Flush(t.clock.Now(), tick)
	}
}

// Linger is Flush for a session that has ended, which starts no handshake.
func (t *Links) Linger(tick bool) {
	for _, l := range t.all {
		if l.State() >= protocol.Running {
			l.Flush(t.clock.Now(), tick)
		}
	}
}

// Close closes every link of a session that ends because of cause.
func (t *Links) Close(cause error, reason base.Reason) {
	for _, l := range t.all {
		// An unfinished handshake goes on answering, so that a peer with other
		// settings finds that out too.
		if l.State() >= protocol.Running || !errors.Is(cause, base.ErrIncompatiblePeer) {
			l.Close(t.clock.Now(), wire.Farewell{Reason: reason})
		}
	}
}

// SendFailure describes a peer to which the socket refuses every packet, or is nil.
func (t *Links) SendFailure() error {
	for _, l := range t.all {
		if err := l.SendFailure(); err != nil {
			return fmt.Errorf("every send to %s fails: %w", l.Addr, err)
		}
	}
	return nil
}
