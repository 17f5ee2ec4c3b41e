package peer

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// Role is what the peer at the far end of a link is to us.
type Role uint8

// The roles.
const (
	Member    Role = iota // plays in our match
	Spectator             // reads our confirmed log
	Candidate             // has proved its right to a seat, and is catching up
	Guide                 // plays in the match that we watch or are joining
)

// Link is an endpoint, and who is at its far end.
type Link struct {
	*protocol.UdpProtocol
	// Addr is empty while the peer is known only through carriers.
	Addr contract.Addr
	Role Role
	// Handles is the peer's, in ascending order. It is never changed in place.
	Handles []int

	host contract.Host
	// arbiter is set if that is who the peer is.
	arbiter bool
	// index is the link's place in Links.All, or -1 once it is removed.
	index int
	// interrupted is set from an Interrupted event to its NetworkResumed.
	interrupted bool
	// talking is set once the reliable channel has been used, either way.
	talking bool
	transfer
	route
}

// Seat is that of a link to a player.
func (l *Link) Seat() base.Seat { return base.Seat(l.Handles[0]) }

// Running reports whether the handshake is finished and the link not closed.
func (l *Link) Running() bool { return l.State() == protocol.Running }

// Closed reports whether we have closed the link.
func (l *Link) Closed() bool { return l.State() > protocol.Running }

// Removed reports whether the link is no longer one of the session's.
func (l *Link) Removed() bool { return l.index < 0 }

// Interrupted reports whether the game has been told that the peer is silent.
func (l *Link) Interrupted() bool { return l.interrupted }

// String names the peer for an error.
func (l *Link) String() string {
	if l.arbiter {
		return "the arbiter at " + string(l.Addr)
	}
	if len(l.Handles) == 0 {
		return string(l.Addr)
	}
	return fmt.Sprintf("%s (handles %v)", l.Addr, l.Handles)
}

// Tell gives the game an event about the peer.
func (l *Link) Tell(e contract.Event) {
	e.Addr = l.Addr
	e.Handles = slices.Clone(l.Handles)
	l.host.Event(e)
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
