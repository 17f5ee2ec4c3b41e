package verifier

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// A member's checksums outlast it: they may be why it quit. One that leaves in good order adds
// that of its newest state, so that a desync since the last compared frame is seen too.

// Remove ends the exchange with a member. Up to frame until, it had the same inputs as we.
func (v *Verifier) Remove(l *session.Link, until base.Frame) {
	m := v.member(l)
	if m == nil || !slices.Contains(v.members, m) {
		return
	}
	v.members = slices.DeleteFunc(v.members, func(other *member) bool { return other == m })
	if m.sums != nil {
		m.until = until
		v.compareWith(m)
		v.departed = append(v.departed, m)
	}
	v.noteUnchecked()
}

// forgetDeparted drops those whose checksums have all been looked at.
func (v *Verifier) forgetDeparted() {
	v.departed = slices.DeleteFunc(v.departed, func(m *member) bool {
		counted := v.voted >= m.sums.Next() || v.sums.Frame(v.voted) > m.until
		return counted && (m.last.Frame == 0 || m.last.Frame > m.until)
	})
}

// Last returns the checksum of our newest final state, if peers could compare it.
func (v *Verifier) Last() (wire.Checksum, bool) {
	f, cell := v.driver.Stable()
	sum, ok := v.hash(cell)
	return wire.Checksum{Frame: f, Sum: sum}, ok && f > 0
}

// hash fails for a game that gives its own checksums, which it does only for the compared frames.
func (v *Verifier) hash(cell synclayer.Cell) (uint64, bool) {
	if cell == synclayer.NoCell || v.sums.Log == nil || v.ownSums || v.repair.Active() || !v.game.Fulfilled() {
		return 0, false
	}
	sum, err := v.game.Hash(cell)
	return sum, err == nil
}

// TakeLast takes a member's Last.
func (v *Verifier) TakeLast(l *session.Link, last wire.Checksum) {
	if m := v.member(l); m != nil && m.sums != nil {
		m.last = last
	}
}

// compareLast compares that once we have confirmed its frame, if we still hold the state.
func (v *Verifier) compareLast(m *member) {
	last := m.last
	if last.Frame == 0 || last.Frame > m.until || last.Frame >= v.driver.Collected() || !v.game.Fulfilled() || m.next < m.sums.Next() {
		return
	}
	m.last = wire.Checksum{}
	ours, ok := v.hash(v.driver.Saved(last.Frame))
	if !ok || last.Frame <= v.sums.Frame(m.next-1) {
		return
	}
	m.health.Record(v.host, m.link, last.Frame, ours, last.Sum)
	seat := base.SetOf(m.link.Seat())
	switch {
	case ours == last.Sum && v.dispute.rivals == seat:
		v.dispute = dispute{}
	case ours != last.Sum && v.playing().Minus(seat).Len() == 1:
		v.doubt(last.Frame, seat, v.dispute.winners)
	}
}

// Deadline is AtOnce while a leaver's checksums wait for our frames.
func (v *Verifier) Deadline() time.Duration {
	if len(v.departed) > 0 || slices.ContainsFunc(v.members, func(m *member) bool { return m.last.Frame > 0 }) {
		return session.AtOnce
	}
	return session.Never
}
