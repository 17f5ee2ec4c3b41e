package match

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/protocol"
)

// HealthStatus is the outcome of the newest comparison with a peer.
type HealthStatus uint8

// The statuses, in the order of the public ones.
const (
	Pending HealthStatus = iota
	InSync
	Desynced
)

// Health is the newest match with a peer, or the first mismatch since.
type Health struct {
	Status              HealthStatus
	Frame               base.Frame
	LocalSum, RemoteSum uint64
}

type checksums struct {
	sums *protocol.SumLog // nil with detection off
	// voted is the first checksum not yet compared with every member's.
	voted    protocol.SumIndex
	verified base.Frame
	evidence evidenceLog
}

// verifyState is how far one member's checksums have been compared.
type verifyState struct {
	sums       *protocol.SumLog
	from, next protocol.SumIndex
	health     Health
	diagnosis
}

func (m *Match) sumIndex(f base.Frame) protocol.SumIndex {
	return protocol.SumIndex((int64(f) + int64(m.cfg.SumInterval) - 1) / int64(m.cfg.SumInterval))
}

func (m *Match) sumFrame(i protocol.SumIndex) base.Frame {
	return base.Frame(i) * base.Frame(m.cfg.SumInterval)
}

func (m *Match) startChecksums(from base.Frame) {
	m.verified = base.NullFrame
	if m.cfg.SumInterval > 0 {
		m.voted = m.sumIndex(from)
		m.sums = protocol.NewSumLog(m.cfg.SumInterval, m.voted)
	}
}

func (m *Match) exchangeSums(l *link, from base.Frame) {
	l.verify = verifyState{health: Health{Frame: base.NullFrame}}
	if m.sums != nil {
		i := m.sumIndex(from)
		l.verify.sums, l.verify.from, l.verify.next = l.ep.ExchangeSums(m.sums, m.cfg.SumInterval, i), i, i
	}
}

// collectState takes what is wanted of a confirmed frame's saved state.
func (m *Match) collectState(f base.Frame, cell synclayer.Cell) error {
	// With nobody to compare with or to tell, the checksum is not worth its time.
	if m.layer.Compared(f) && (m.roster.Survivors() != 0 || m.rows != nil || m.cfg.Recorder != nil) {
		sum, err := m.game.Checksum(cell)
		if err != nil {
			return err
		}
		m.sums.Add(m.sumIndex(f), sum)
		m.row.Sum, m.dirty = sum, true
		if m.cfg.Diagnose && len(m.members) > 0 {
			if err := m.evidence.keep(m.game, f, cell); err != nil {
				return err
			}
		}
	}
	return m.recordKeyframe(f, cell)
}

// compareSums compares what both sides have, peer by peer and then all together.
func (m *Match) compareSums() {
	if m.sums == nil || m.voted == m.sums.Next() {
		return
	}
	common := m.sums.Next()
	for _, l := range m.members {
		m.compareWith(l)
		common = min(common, l.verify.next)
	}
	for ; m.voted < common && !m.ended; m.voted++ {
		m.vote(m.voted)
	}
	m.evidence.forget(m.sumFrame(m.voted))
}

// compareWith compares the checksums that both we and one member have.
func (m *Match) compareWith(l *link) {
	v := &l.verify
	if v.sums == nil {
		return
	}
	for end := min(m.sums.Next(), v.sums.Next()); v.next < end; v.next++ {
		ours, held := m.sums.Get(v.next)
		if theirs, ok := v.sums.Get(v.next); ok && held {
			m.compare(l, &v.health, Health{Frame: m.sumFrame(v.next), LocalSum: ours, RemoteSum: theirs})
		}
	}
}

// updateHealth records one comparison, and reports whether it starts a desync.
func (n *node) updateHealth(l *link, health *Health, next Health) (detected bool) {
	was := health.Status
	switch {
	case next.LocalSum == next.RemoteSum:
		next.Status = InSync
		if *health = next; was == Desynced {
			l.event(contract.Event{Kind: contract.DesyncResolved, Frame: next.Frame})
		}
	case was != Desynced:
		next.Status = Desynced
		*health = next
		l.event(contract.Event{Kind: contract.DesyncDetected, Frame: next.Frame, LocalSum: next.LocalSum, RemoteSum: next.RemoteSum})
		n.violate(contract.AboutChecksum, false, "frame %d has checksum %016x here and %016x at %s", next.Frame, next.LocalSum, next.RemoteSum, l)
		return true
	}
	return false
}

func (m *Match) compare(l *link, health *Health, next Health) {
	if m.updateHealth(l, health, next) && m.cfg.Diagnose && l.ep.Peer.Diagnose {
		m.offerEvidence(l, next.Frame)
	}
}

// vote looks at one checksum from all members together.
func (m *Match) vote(i protocol.SumIndex) {
	var sums [base.MaxPlayers]uint64
	var ok bool
	if sums[m.self], ok = m.sums.Get(i); !ok {
		return
	}
	voters, unanimous := base.SetOf(m.self), true
	for _, l := range m.members {
		if i < l.verify.from {
			continue
		}
		if sums[l.seat], ok = l.verify.sums.Get(i); !ok {
			return
		}
		voters |= base.SetOf(l.seat)
		unanimous = unanimous && sums[l.seat] == sums[m.self]
	}
	if unanimous {
		m.verified = max(m.verified, m.sumFrame(i))
	} else if m.cfg.Repair {
		m.considerRepair(m.sumFrame(i), voters, &sums)
	}
}

// Verified is the last frame whose checksum matched with every peer.
func (m *Match) Verified() base.Frame {
	if m.sums == nil || m.joiner == nil && m.roster.Survivors() == 0 {
		return m.Confirmed()
	}
	return m.verified
}

// Health returns the outcome of comparing checksums with a remote player.
func (m *Match) Health(handle int) (Health, error) {
	if m.spectatorOf(handle) != nil {
		return Health{}, fmt.Errorf("%w: %d is a spectator, which compares checksums at its own end", base.ErrInvalidPlayerHandle, handle)
	}
	s, err := m.remoteSeat(handle)
	if err != nil || s.link == nil || s.link.verify.health.Status == Pending {
		return Health{Frame: base.NullFrame}, err
	}
	return s.link.verify.health, nil
}
