package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/parcel"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// Link is an endpoint, who is at its far end, and what the game has been told of them.
type Link struct {
	*protocol.UdpProtocol
	// Addr is empty while the peer cannot be sent to directly.
	Addr contract.Addr
	// Handles is the peer's, in ascending order. It is never changed in place.
	Handles []int
	// Name, if set, is what errors call the peer.
	Name string
	// Patience, if set, stands for the disconnect timeout in what the game is told.
	Patience time.Duration

	port *Port
	// interrupted is set from an Interrupted event to its NetworkResumed.
	interrupted bool
	// talking is set once the reliable channel has been used, either way.
	talking bool
	// failures counts the sends in a row that the socket refused, the last with sendErr.
	failures int
	sendErr  error
	transfer
	texts
	// parcel is nil until the link has had to do with the match's, on the endpoint parcelOn.
	parcel   *parcel.Peer
	parcelOn *protocol.UdpProtocol
}

// Seat is that of a link to a player.
func (l *Link) Seat() base.Handle { return base.Handle(l.Handles[0]) }

// Running reports whether the handshake is finished and the link not closed.
func (l *Link) Running() bool { return l.State() == protocol.Running }

// Met reports whether the handshake was ever finished.
func (l *Link) Met() bool { return l.Answers == protocol.RoundTrips }

// Closed reports whether we have closed the link.
func (l *Link) Closed() bool { return l.State() > protocol.Running }

// Interrupted reports whether the game has been told that the peer is silent.
func (l *Link) Interrupted() bool { return l.interrupted }

// String names the peer for an error.
func (l *Link) String() string {
	switch {
	case l.Name != "":
		return l.Name
	case len(l.Handles) == 0:
		return string(l.Addr)
	}
	return fmt.Sprintf("%s (handles %v)", l.Addr, l.Handles)
}

// Shown is the game's number for a frame.
func (l *Link) Shown(f base.Frame) base.Frame { return l.port.cfg.Shown(f) }

// Tell gives the game an event about the peer.
func (l *Link) Tell(e contract.Event) {
	e.Addr = l.Addr
	e.Handles = slices.Clone(l.Handles)
	l.port.host.Event(e)
}

// Send implements protocol.Sender.
func (l *Link) Send(packet []byte) {
	if l.Addr == "" {
		return
	}
	l.sendErr = l.port.host.Send(packet, l.Addr)
	l.failures++
	if l.sendErr == nil {
		l.failures = 0
	}
}

// SendFailure describes the socket's error if it has refused all our recent packets, or is nil.
func (l *Link) SendFailure() error {
	const enough = 5
	if l.failures < enough {
		return nil
	}
	return fmt.Errorf("every send to %s fails: %w", l.Addr, l.sendErr)
}

// HandleHello passes a hello to the endpoint, and tells the game of its progress. An error
// means that the link can never be established.
func (l *Link) HandleHello(h *wire.Hello, way protocol.Way, quiet bool) (protocol.Outcome, error) {
	clock := l.port.clock
	outcome, err := l.Hello(clock.Now(), h, quiet)
	if outcome != protocol.Stranger && outcome != protocol.Stale && l.LastHeard() == clock.Now() {
		l.Came(clock.Arrival(way))
	}
	switch outcome {
	case protocol.Stale:
		l.port.Drops.Unexpected++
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

// refusal is the error for the peer's last answer, or nil if asking again may help.
func (l *Link) refusal() error {
	switch l.PeerStatus {
	case wire.StatusBadToken:
		return fmt.Errorf("%w: %s is in a running match, and our seat token is missing or is not that seat's", base.ErrRefused, l)
	case wire.StatusBarred:
		return fmt.Errorf("%w: %s says that we were removed from it", base.ErrRefused, l)
	case wire.StatusFull:
		return fmt.Errorf("%w: %s has no room for another spectator", base.ErrRefused, l)
	case wire.StatusTooLate:
		return fmt.Errorf("%w: %s no longer holds the start of the match, and takes no late spectators", base.ErrSpectatorTooFarBehind, l)
	}
	// It may only be finishing the match before ours.
	return nil
}

// Unanswered describes a handshake that did not finish.
func (l *Link) Unanswered() string {
	switch {
	case l.PeerStatus == wire.StatusRunning:
		return fmt.Sprintf("%s is in a match that is already running", l)
	case l.SendFailure() != nil:
		return fmt.Sprintf("%s never answered", l)
	case l.Answers > 0:
		return fmt.Sprintf("%s answered only %d of %d round trips", l, l.Answers, protocol.RoundTrips)
	}
	return fmt.Sprintf("%s never answered (check the address and the match ID)", l)
}

// HandlePacket passes any other packet to the endpoint. It returns nil and no error for one
// that was dropped, and an error if the peer broke the protocol. The parsed packet is
// valid until the port's next.
func (l *Link) HandlePacket(packet []byte, way protocol.Way) (*wire.Packet, error) {
	p := l.port
	err := l.Receive(p.clock.Arrival(way), packet, &p.packet)
	switch {
	case err == nil:
		if p.packet.Has&wire.HasReliable != 0 {
			l.talking = true
		}
		return &p.packet, nil
	case errors.Is(err, protocol.ErrForeign):
		p.Drops.BadCheck++
	case errors.Is(err, protocol.ErrDuplicate):
		p.Drops.Duplicate++
	case errors.Is(err, protocol.ErrEarly), errors.Is(err, protocol.ErrClosed):
		p.Drops.Unexpected++
	default:
		return nil, err
	}
	return nil, nil
}

// Blame counts and reports a packet with a valid check and impossible content.
// The caller drops its sender.
func (l *Link) Blame(cause error) {
	l.port.Drops.Malformed++
	l.port.host.Warn(contract.AboutProtocol, "dropping %s, which broke the protocol: %v", l, cause)
}

// WatchSilence tells the game when a running link's peer has not been heard for the notify
// time, and when it is again. It returns the silence, as far as it is fair to count it.
func (l *Link) WatchSilence() time.Duration {
	clock := l.port.clock
	silence := clock.Now() - l.LastHeard()
	quiet := silence >= l.port.cfg.Notify
	switch {
	case quiet && !l.interrupted && clock.MayTimeOut():
		l.interrupted = true
		l.Tell(contract.Event{Kind: contract.Interrupted, Remaining: max(cmp.Or(l.Patience, l.Timeout())-silence, 0)})
		if l.SendFailure() != nil {
			l.port.host.Warn(contract.AboutHandshake, "%s is silent, and every send to it fails: %v", l, l.sendErr)
		}
	case !quiet && l.interrupted:
		l.interrupted = false
		l.Tell(contract.Event{Kind: contract.NetworkResumed})
	}
	if !clock.MayTimeOut() && !l.interrupted {
		return 0
	}
	return silence
}

// Timeout is the silence after which the peer has timed out. A spectator gives its
// host as long as the host gives a player.
func (l *Link) Timeout() time.Duration {
	cfg := l.port.cfg
	if cfg.Local.Empty() {
		return max(cfg.Timeout, l.Peer.Timeout)
	}
	return cfg.Timeout
}

// TimedOut reports whether the peer has been silent for our own disconnect timeout.
func (l *Link) TimedOut() bool { return l.port.clock.Passed(l.LastHeard() + l.port.cfg.Timeout) }

// End closes the link of a session that ends because of cause. An unfinished handshake goes
// on answering, so that a peer with other settings finds that out too.
func (l *Link) End(cause error, reason base.Reason) {
	if l.State() >= protocol.Running || !errors.Is(cause, base.ErrIncompatiblePeer) {
		l.Close(l.port.clock.Now(), wire.Goodbye{Reason: reason})
	}
}

// Linger is Flush for a session that has ended, which starts no handshake.
func (l *Link) Linger(tick bool) {
	if l.State() >= protocol.Running {
		l.Flush(l.port.clock.Now(), tick)
	}
}
