package verifier

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// A member's checksums outlast it: they may be why it quit. One that leaves in good order adds
// those of its newest states, so that a desync since the last compared frame is seen too.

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
		return counted && (m.last.Newest.Frame == 0 || m.last.Newest.Frame > m.until)
	})
}

// holdLandmarks keeps the states that any member may leave with. Its newest final state is at most its window
// behind its current frame, and we confirm nothing past its inputs.
func (v *Verifier) holdLandmarks() {
	const leadMayGrow = synclayer.LandmarkInterval / 3
	frames := 0
	for _, group := range [...][]*member{v.members, v.departed} {
		for _, m := range group {
			if peer := &m.link.Peer; peer.Window > 0 || v.cfg.Window > 0 {
				frames = max(frames, peer.Window+max(peer.Delay, m.link.PeerReport.Lead)+leadMayGrow+synclayer.LandmarkInterval)
			}
		}
	}
	v.driver.HoldLandmarks(frames)
}

// Last returns the checksums that we leave with, or zero.
func (v *Verifier) Last() wire.Last {
	if v.repair.Active() {
		return wire.Last{}
	}
	return v.sums.Last()
}

// TakeLast takes a member's Last.
func (v *Verifier) TakeLast(l *session.Link, last wire.Last) {
	if m := v.member(l); m != nil && m.sums != nil {
		m.last = last
		v.holdLandmarks()
	}
}

// compareLasts compares those that are of frames before one that we have confirmed up to.
func (v *Verifier) compareLasts(before base.Frame) {
	for _, group := range [...][]*member{v.members, v.departed} {
		for _, m := range group {
			if m.last.Newest.Frame > m.until {
				m.last.Newest = m.last.Landmark
			}
			if f := m.last.Newest.Frame; f > 0 && f <= m.until && f < before && v.game.Fulfilled() && m.next >= m.sums.Next() {
				v.compareLast(m)
			}
		}
	}
}

func (v *Verifier) compareLast(m *member) {
	last, seat := m.last, base.SetOf(m.link.Seat())
	m.last = wire.Last{}
	if v.repair.Active() || v.driver.Finished() {
		return
	}
	// Of a state from before a snapshot, we have none of our own to doubt.
	after := max(v.sums.Frame(m.next-1), v.driver.Origin())
	found, alone := v.sums.CompareLast(last, after), v.playing().Minus(seat).Len() == 1
	if found.Frame > 0 {
		m.health.Record(v.host, m.link, found.Frame, found.Ours, found.Theirs)
	}
	switch {
	case found.Frame > 0 && !found.Differs() && v.dispute.rivals == seat:
		v.dispute = dispute{}
	case found.Differs() && alone:
		v.doubt(found.Frame, seat, v.dispute.winners)
	case found.Frame == 0 && last.Landmark.Frame > after && alone:
		v.uncompared = true
		v.host.Warn(contract.AboutChecksum, "%s left with a checksum of frame %d, whose state we no longer hold, so nothing more is verified", m.link, v.cfg.Shown(last.Landmark.Frame))
	}
}

// Deadline is AtOnce while a leaver's checksums wait for our frames.
func (v *Verifier) Deadline() time.Duration {
	if len(v.departed) > 0 || slices.ContainsFunc(v.members, func(m *member) bool { return m.last.Newest.Frame > 0 }) {
		return session.AtOnce
	}
	return session.Never
}
