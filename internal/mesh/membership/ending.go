package membership

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
)

// What the members tell each other about their states, and about the match's end.

// Quorum reports whether some seats can speak for the match.
func (m *Membership) Quorum(side base.Set) bool { return m.roster.Quorum(side) }

// Claimed is the newest frame at which another seat says that the match ended, or the null frame.
func (m *Membership) Claimed() base.Frame { return m.roster.Claimed(m.others()) }

// Cast tells the members our ballot.
func (m *Membership) Cast(b result.Ballot) {
	if b != m.announced.Ballot {
		m.roster.Cast(b)
		m.announceChange()
	}
}

// Result is as for the roster.
func (m *Membership) Result() (result.Result, bool) { return m.roster.Result() }

// StopWaiting drops silent members with no reconnect window, since a witness will give them the result.
func (m *Membership) StopWaiting() { m.concluded = true }

// AllDeclared reports whether every member has had its say on our end and has ours, and so needs nothing more of us.
func (m *Membership) AllDeclared() bool {
	if m.announced.Ballot.Stage != result.Finished {
		return true
	}
	late := m.roster.JoinedAfter(m.announced.Ballot.Final.Frame)
	owed := func(l *links.Link) bool { return !l.Delivered() && !late.Has(l.Seat()) }
	return m.roster.Undeclared().Empty() && !slices.ContainsFunc(m.members, owed)
}

// ending reports whether we have finished, or a member has.
func (m *Membership) ending() bool {
	return m.driver.Finished() || m.roster.Claimed(m.roster.Survivors()) != base.NullFrame
}

// finishedWithUs reports whether a seat has gone because the match is over, which needs no event.
func (m *Membership) finishedWithUs(id base.Handle) bool {
	end := m.roster.Claimed(base.SetOf(id))
	return end != base.NullFrame && m.roster.Entry(id).Lost == base.Left && (m.driver.Finished() || m.driver.Collected() <= end)
}

// Latecomers returns the links to those who are joining, too late to play the last frame.
func (m *Membership) Latecomers(end base.Frame) (late []*links.Link) {
	for id := range m.others().All() {
		switch s := m.seats[id]; {
		case s.candidate != nil:
			late = append(late, s.candidate.link)
		case m.roster.JoinedAfter(end).Has(id):
			late = append(late, s.link)
		}
	}
	return late
}

// Joins reports whether a member is on the side of the match that we are joining, or we have yet to find one.
func (m *Membership) Joins(l *links.Link) bool {
	return m.attempt != nil && (m.attempt.Members().Empty() || m.attempt.Members().Has(l.Seat()))
}

// Absent is the handles of the seats that are lost, or that the match waits for.
func (m *Membership) Absent() (handles base.Set) {
	for id := range m.roster.Lost().Union(m.window.Awaited()).All() {
		handles = handles.Union(m.seats[id].handles)
	}
	return handles
}

// HasCandidate reports whether somebody is waiting to be let in.
func (m *Membership) HasCandidate() bool {
	return slices.ContainsFunc(m.seats[:], func(s *seat) bool { return s != nil && s.candidate != nil })
}

// DeclareOutvoted tells the members that our state has lost a vote, so that another lets newcomers in.
func (m *Membership) DeclareOutvoted() {
	m.roster.Outvote(m.own.id)
	m.announceChange()
}

// DeclareLast tells them the checksums that we leave with.
func (m *Membership) DeclareLast(last wire.Last) {
	m.roster.SetLast(last)
	m.announceChange()
}
