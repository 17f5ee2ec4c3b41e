package desync

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/session"
)

// Status is the outcome of the newest comparison with a peer.
type Status uint8

// The statuses, in the order of the public ones.
const (
	Pending Status = iota
	InSync
	Desynced
)

// Health is the newest match with a peer, or the first mismatch since.
type Health struct {
	Status              Status
	Frame               base.Frame
	LocalSum, RemoteSum uint64
}

// Unknown is the health before any comparison.
func Unknown() Health { return Health{Frame: base.NullFrame} }

// Record takes one comparison, tells the game of a change, and reports whether
// it starts a desync.
func (h *Health) Record(host session.Host, l *session.Link, f base.Frame, ours, theirs uint64) (detected bool) {
	was := h.Status
	switch {
	case ours == theirs:
		*h = Health{InSync, f, ours, theirs}
		if was == Desynced {
			l.Tell(contract.Event{Kind: contract.DesyncResolved, Frame: f})
		}
	case was != Desynced:
		*h = Health{Desynced, f, ours, theirs}
		l.Tell(contract.Event{Kind: contract.DesyncDetected, Frame: f, LocalSum: ours, RemoteSum: theirs})
		host.Warn(contract.AboutChecksum, "frame %d has checksum %016x here and %016x at %s", l.Shown(f), ours, theirs, l)
		return true
	}
	return false
}
