package membership

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// How a join that takes long is told, and when the match stops waiting for it.

// reportCatchUp tells the game and the members how far we have got.
func (m *Membership) reportCatchUp() {
	a, now := m.attempt, m.clock.Now()
	arrears := m.links.Opening.Downloading(m.links.Downloaded(0))
	if m.HasState() {
		arrears = a.log.Arrears()
	}
	report, due := a.meter.Sample(now, arrears)
	if !due {
		return
	}
	if report.Remaining > 0 {
		m.search.Gain(now)
	}
	report.Seat = m.own.id
	m.tell(m.own, session.CatchUpEvent(report))
	for id := range a.Members().All() {
		if l := m.seats[id].link; l != nil && l.Running() {
			l.Say(report.Message())
		}
	}
}

// hearCatchUp takes a candidate's report. One that will take longer than the match is willing to pause catches up
// while the others play on. That ends no match, whatever the end of the window would.
func (m *Membership) hearCatchUp(l *links.Link, c *candidate, body []byte) error {
	report, err := wire.ParseCatchUp(body)
	now, seat := m.clock.Now(), l.Seat()
	if err != nil || now < c.nextReportAt {
		return err
	}
	c.nextReportAt = now + session.CatchUpPeriod/2
	c.Hear(0)
	report.Seat = seat
	m.tell(m.seats[seat], session.CatchUpEvent(report))
	m.notify(Notice{Kind: CatchingUp, CatchUp: report})
	awaited := m.window.Awaited().Intersect(m.roster.LostFor(base.Restarted)).Has(seat)
	if awaited && !m.phase.Departing() && m.window.Extended(seat)+report.Remaining >= m.cfg.RejoinPause {
		m.lose(base.SetOf(seat), base.TimedOut)
	}
	return nil
}
