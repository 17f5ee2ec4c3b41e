package match

import (
	"math"
	"time"

	"github.com/rollback/rollback/internal/base"
	"github.com/rollback/rollback/internal/timesync"
)

type pacing struct {
	ticks    timesync.Ticks
	pacer    timesync.Pacer
	governor timesync.Governor
	auto     *timesync.AutoDelay

	ahead, mean float64 // frames ahead of the slowest peer, and of all on average
	// unmeasured counts the ticks since the slowest peer gave a sample.
	unmeasured int
	advisedAt  base.Frame
}

type paceState struct {
	offset  timesync.Offset
	acked   base.Frame
	reports int
}

func (m *Match) startPacing() {
	m.unmeasured = math.MaxInt16
	if r := m.cfg.AutoDelay; r != nil {
		m.auto = &timesync.AutoDelay{Min: r.Min, Max: r.Max, Depth: r.Depth, Tick: m.local.Tick}
	}
}

// measureOffsets samples every link, in a tick that has a new frame to send.
func (m *Match) measureOffsets() {
	current := m.layer.Current()
	m.local.Report.Lead = int(m.own.Next() - 1 - current)
	ahead, sum, known, sampled := math.Inf(-1), 0.0, 0, false
	for _, l := range m.members {
		p, took := &l.pace, false
		if acked := l.ep.Own().Acked.Frame; acked != p.acked {
			p.acked = acked
			if roundTrip, ok := m.ticks.Since(acked - 1); ok {
				theirs := m.seats[l.seat].log.Next() - 1 - base.Frame(l.ep.PeerReport.Lead)
				p.offset.Sample(int(current-theirs), roundTrip)
				took = true
			}
		}
		if !p.offset.Known() {
			continue
		}
		if len(m.members) > 1 && p.reports != l.ep.Reports {
			p.reports = l.ep.Reports
			p.offset.Reconcile(float64(m.local.Report.Offset)/256, float64(l.ep.PeerReport.Offset)/256)
		}
		if sum, known = sum+p.offset.Measured(), known+1; p.offset.Frames() > ahead {
			ahead, sampled = p.offset.Frames(), took
		}
	}
	if known == 0 {
		m.ahead, m.mean = 0, 0
		return
	}
	if sampled {
		m.unmeasured = 0
	}
	m.ahead, m.mean = ahead, sum/float64(known)
	m.local.Report.Offset = int16(min(max(256*sum/float64(known+1), math.MinInt16), math.MaxInt16))
}

// pace reports whether this tick is to be skipped.
func (m *Match) pace() (skip bool) {
	if m.auto != nil {
		m.adjustDelay()
	}
	const stale = 12
	if m.unmeasured = min(m.unmeasured+1, math.MaxInt16); m.unmeasured > stale {
		m.governor.Coast()
		return false
	}
	if m.cfg.Pacing == ByInterval {
		m.governor.Tick(m.mean, m.ahead)
		return false
	}
	if !m.pacer.Tick(m.ahead) {
		return false
	}
	frames := 1
	if m.cfg.Pacing == Manually {
		// A game that ignores the advice is not nagged every tick.
		const mostFrames, leastGap = 8, 15
		if m.layer.Current()-m.advisedAt < leastGap {
			return false
		}
		frames, m.advisedAt = min(max(int(m.ahead+0.25), 1), mostFrames), m.layer.Current()
		m.host.Event(Event{Kind: WaitRecommendation, Count: frames})
		m.ticks.Interrupt()
	}
	m.pacer.Waited(frames)
	m.ahead -= float64(frames)
	for _, l := range m.members {
		l.pace.offset.Shift(-float64(frames))
	}
	return m.cfg.Pacing == BySkipping
}

// FramesAhead is how far we run ahead of the slowest peer.
func (m *Match) FramesAhead() int {
	// Half a frame either way is as level as two tick loops can be.
	return int(m.ahead + math.Copysign(0.4, m.ahead))
}

// TickInterval is how long the game should take over this tick.
func (m *Match) TickInterval() time.Duration {
	return m.local.Tick + time.Duration(float64(m.local.Tick)*m.governor.Stretch())
}

func (m *Match) adjustDelay() {
	const enoughSamples = 3
	var reach time.Duration
	for _, l := range m.members {
		if l.ep.RTT.Samples() < enoughSamples {
			return
		}
		reach = max(reach, timesync.Reach(&l.ep.RTT))
	}
	old := m.players.delay[m.self]
	if delay := m.auto.Update(m.now, reach, old); delay != old {
		for handle := range m.cfg.Local.All() {
			m.players.delay[handle] = delay
		}
		m.seatEvent(m.self, Event{Kind: DelayChanged, Count: delay})
	}
}
