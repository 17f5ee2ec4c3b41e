package match

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// role is what the peer at the far end of a link is to us.
type role uint8

const (
	roleMember    role = iota // plays in our match
	roleSpectator             // reads our confirmed log
	roleCandidate             // has proved its right to a seat, and is catching up
	roleGuide                 // plays in the match that we watch or are joining
)

// link is an endpoint, and what the session knows about its peer.
type link struct {
	node    *node
	ep      *protocol.UdpProtocol
	addr    contract.Addr
	index   int
	role    role
	seat    base.Seat
	handles []int

	interrupted bool
	talking     bool // the reliable channel is in use

	transfer
	feed   feedState
	entry  entryState
	verify verifyState
	pace   paceState
}

// Send implements protocol.Sender.
func (l *link) Send(packet []byte) { l.node.host.Send(packet, l.addr) }

func (l *link) talk() { l.talking, l.node.talking = true, true }

func (l *link) running() bool { return l.ep.State() == protocol.Running }

func (l *link) closed() bool { return l.ep.State() > protocol.Running }

func (l *link) String() string {
	if len(l.handles) == 0 {
		return string(l.addr)
	}
	return fmt.Sprintf("%s (handles %v)", l.addr, l.handles)
}

func (l *link) event(e contract.Event) {
	e.Addr, e.Handles = l.addr, slices.Clone(l.handles)
	l.node.host.Event(e)
}

// watch reports interruptions, and returns for how long the peer has been silent.
func (n *node) watch(l *link) time.Duration {
	silence := n.now - l.ep.LastHeard()
	switch quiet := silence >= n.cfg.Notify; {
	case quiet && !l.interrupted && n.mayJudge():
		l.interrupted = true
		l.event(contract.Event{Kind: contract.Interrupted, Remaining: max(n.cfg.Timeout-silence, 0)})
	case !quiet && l.interrupted:
		l.interrupted = false
		l.event(contract.Event{Kind: contract.NetworkResumed})
	}
	if !n.mayJudge() && !l.interrupted {
		return 0
	}
	return silence
}

// greet passes a hello to a link and reports its progress. An error means that
// the link can never be established.
func (n *node) greet(l *link, h *wire.Hello, quiet bool) (protocol.Outcome, error) {
	outcome, err := l.ep.Hello(n.now, h, quiet)
	switch outcome {
	case protocol.Stale:
		n.Drops.Unexpected++
	case protocol.Progressed:
		l.event(contract.Event{Kind: contract.Synchronizing, Count: l.ep.Answers})
	case protocol.Established:
		l.event(contract.Event{Kind: contract.Synchronized})
	case protocol.Incompatible:
		err = fmt.Errorf("%w at %s: %w", base.ErrIncompatiblePeer, l.addr, err)
	case protocol.Refused:
		err = refusal(l)
	}
	return outcome, err
}

func refusal(l *link) error {
	switch l.ep.PeerStatus {
	case wire.StatusBadToken:
		return fmt.Errorf("%w: %s is in a running match, and our seat token is missing or is not that seat's", base.ErrRefused, l)
	case wire.StatusBarred:
		return fmt.Errorf("%w: %s says that we were removed from it", base.ErrRefused, l)
	case wire.StatusFull:
		return fmt.Errorf("%w: %s has no room for another spectator", base.ErrRefused, l)
	case wire.StatusTooLate:
		return fmt.Errorf("%w: %s no longer holds the start of the match, and takes no late spectators", base.ErrSpectatorTooFarBehind, l)
	}
	// It may only be finishing the match before ours, so we keep asking.
	return nil
}

// syncExpired reports whether the handshake, begun at time zero, has taken too long.
func (n *node) syncExpired() bool {
	return n.cfg.SyncTimeout > 0 && n.now >= n.cfg.SyncTimeout && n.mayJudge()
}

// unanswered describes a link whose handshake did not finish.
func unanswered(l *link) string {
	switch {
	case l.ep.PeerStatus == wire.StatusRunning:
		return fmt.Sprintf("%s is in a match that is already running", l)
	case l.ep.Answers > 0:
		return fmt.Sprintf("%s answered only %d of %d round trips", l, l.ep.Answers, protocol.RoundTrips)
	}
	return fmt.Sprintf("%s never answered (check the address and the match ID)", l)
}

// LinkStats is the condition of one link.
type LinkStats struct {
	protocol.Rates
	Ping, Jitter              time.Duration
	SendQueue                 int
	LocalBehind, RemoteBehind int
}

func (n *node) linkStats(l *link) (LinkStats, error) {
	switch {
	case l.ep.State() < protocol.Running:
		return LinkStats{}, fmt.Errorf("%w: the handshake with %s is not finished", base.ErrNotSynchronized, l)
	case l.closed():
		return LinkStats{}, fmt.Errorf("%w: %s is disconnected", base.ErrNotSynchronized, l)
	case l.ep.Age(n.now) < time.Second:
		return LinkStats{}, fmt.Errorf("%w: the link to %s is less than a second old", base.ErrNotEnoughData, l)
	}
	s := LinkStats{Rates: l.ep.Rates(n.now), Ping: l.ep.RTT.Mean, Jitter: l.ep.RTT.Jitter, SendQueue: l.ep.Own().Unacked()}
	if feed := l.ep.Stream(wire.SourceFeed); feed != nil {
		s.SendQueue += feed.Unacked()
		s.RemoteBehind = feed.Unacked()
	} else {
		s.RemoteBehind = int(math.Round(l.pace.offset.Measured()))
	}
	s.LocalBehind = -s.RemoteBehind
	return s, nil
}
