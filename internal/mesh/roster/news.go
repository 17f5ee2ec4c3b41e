package roster

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// News is what a peer tells the others about the roster:
//
//	2  Silent
//	2  Awaited
//	1  Settled
//	2  the seats with an entry: those that are lost or have been taken again
//	   for each: uvarint incarnation, reason, and if lost the frame held
type News struct {
	// Silent is the seats that it has not heard lately. It may hear them again.
	Silent base.Set
	// Awaited is those that have timed out, inside the reconnect window.
	Awaited base.Set
	// Settled says that it has decided every cut, and has confirmed every frame
	// before the newest member's first.
	Settled bool
	Seats   [base.MaxPlayers]Entry
}

// Entry is what a peer knows of one seat.
type Entry struct {
	// Incarnation counts the times that the seat was taken mid-match.
	Incarnation int32
	Lost        base.Reason
	// Held is the last real frame that the peer holds of a lost seat.
	Held base.Frame
}

// Epoch orders what can be known of a seat: it only grows.
func (e Entry) Epoch() int64 { return 2*int64(e.Incarnation) + int64(min(e.Lost, 1)) }

// SameView reports whether both name the same members and the same losses.
func (n *News) SameView(other *News) bool {
	for i := range n.Seats {
		if n.Seats[i].Epoch() != other.Seats[i].Epoch() {
			return false
		}
	}
	return true
}

// Append appends the encoding of n.
func (n *News) Append(b []byte) []byte {
	var listed base.Set
	for i, e := range n.Seats {
		if e.Epoch() != 0 {
			listed |= base.SetOf(i)
		}
	}
	settled := byte(0)
	if n.Settled {
		settled = 1
	}
	b = wire.AppendSet(append(wire.AppendSet(wire.AppendSet(b, n.Silent), n.Awaited), settled), listed)
	for seat := range listed.All() {
		e := n.Seats[seat]
		if b = append(wire.AppendInt(b, int(e.Incarnation)), byte(e.Lost)); e.Lost != base.Present {
			b = wire.AppendFrame(b, e.Held)
		}
	}
	return b
}

// ReadNews decodes what Append wrote.
func ReadNews(r *wire.Reader) News {
	n := News{Silent: r.Set(), Awaited: r.Set(), Settled: r.Int(1) == 1}
	for seat := range r.Set().All() {
		e := &n.Seats[seat]
		if e.Incarnation, e.Lost = int32(r.Int(1<<30)), r.Reason(); e.Lost != base.Present {
			e.Held = r.Frame()
		}
	}
	return n
}
