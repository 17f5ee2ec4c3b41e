package match

import (
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/timesync"
)

type pacing struct {
	ticks    timesync.Ticks
	governor timesync.Governor
	auto     *timesync.AutoDelay

	ahead, mean float64 // frames ahead of the slowest peer, and of all on average
	lastWait    int     // the last tick without a new frame
	// advised is the frames of a recommendation that has not been followed yet.
	advised, advisedAt int
	usualDepth         float64 // one more than the frames that we tend to be guessing
	brake              float64 // added to the governor's stretch when a stall is near
}

type paceState struct {
	offset  timesync.Offset
	acked   base.Frame
	reports int
	waits   uint8
}

func (m *Match) startPacing() {
	if r := m.cfg.AutoDelay; r != nil {
		m.auto = &timesync.AutoDelay{Min: r.Min, Max: r.Max, Depth: r.Depth, Tick: m.local.Tick}
	}
}

// measureOffsets samples every link, in a tick that has a new frame to send.
func (m *Match) measureOffsets() {
	current := m.layer.Current()
	m.local.Report.Lead = int(m.own.Next() - 1 - current)
	ahead, sum, known := 0.0, 0.0, 0
	for _, l := range m.members {
		p := &l.pace
		if p.reports != l.ep.Reports {
			m.takeReport(l)
		}
		if acked := l.ep.Own().Acked.Frame; acked != p.acked {
			p.acked = acked
			if roundTrip, ok := m.ticks.Since(acked - 1); ok {
				theirs := m.seats[l.seat].log.Next() - 1 - base.Frame(l.ep.PeerReport.Lead)
				p.offset.Sample(m.ticks.Now(), int(current-theirs), roundTrip)
			}
		}
		if p.offset.Known() {
			if frames := p.offset.Frames(); known == 0 || frames > ahead {
				ahead = frames
			}
			sum, known = sum+p.offset.Measured(), known+1
		}
	}
	if m.ahead, m.mean, m.local.Report.Offset = ahead, 0, 0; sum != 0 {
		m.mean = sum / float64(known)
		m.local.Report.Offset = int16(min(max(int(256*sum)/(known+1), math.MinInt16), math.MaxInt16))
	}
}

func (m *Match) takeReport(l *link) {
	p, report := &l.pace, &l.ep.PeerReport
	theirs := float64(report.Offset) / 256
	if p.reports = l.ep.Reports; p.waits != report.Waits {
		p.waits = report.Waits
		p.offset.PeerWaited()
		// Its report counts a wait that our estimate has yet to see.
		theirs += float64(len(m.members)) / float64(len(m.members)+1)
	}
	if len(m.members) > 1 && p.offset.Known() {
		p.offset.Reconcile(float64(m.local.Report.Offset)/256, theirs)
	}
}

// pace reports whether this tick is to be skipped.
func (m *Match) pace() (skip bool) {
	if m.auto != nil {
		m.adjustDelay()
	}
	if m.cfg.Pacing == contract.ByInterval {
		m.govern()
		return false
	}
	// The further ahead, the closer together the waits, but never two running.
	tick := m.ticks.Now()
	since := tick - m.lastWait
	if level := m.ahead <= 0 && since > 256; level || since < 3 || since < 10 && float64(since)*m.ahead < 8 {
		return false
	}
	wanted := false
	for _, l := range m.members {
		wanted = l.pace.offset.Fresh(tick) && l.pace.offset.WantsWait(tick) || wanted
	}
	if !wanted {
		return false
	}
	if m.cfg.Pacing == contract.BySkipping {
		m.waited(1)
		return true
	}
	// A game that ignores the advice hears it again twice a second.
	const nagEvery = 30
	if m.advised == 0 || tick-m.advisedAt >= nagEvery {
		m.advised, m.advisedAt = max(int(m.ahead)/3, 1), tick
		m.host.Event(contract.Event{Kind: contract.WaitRecommendation, Count: m.advised})
	}
	return false
}

// noticeWait sees, from the time since the last tick, whether the game has
// followed the advice to wait.
func (m *Match) noticeWait() {
	if missed := int((m.now-m.tickedAt+m.local.Tick/2)/m.local.Tick) - 1; missed > 0 {
		m.ticks.Interrupt()
		m.waited(min(missed, m.advised))
		m.advised = 0
	}
}

func (m *Match) waited(frames int) {
	m.lastWait, m.ahead = m.ticks.Now(), m.ahead-float64(frames)
	m.local.Report.Waits++
	for _, l := range m.members {
		l.pace.offset.WeWaited(m.lastWait, frames)
	}
}

// govern sets the length of the next tick.
func (m *Match) govern() {
	var reach time.Duration
	fresh, sum := false, int(m.local.Report.Offset)
	for _, l := range m.members {
		sum += int(l.ep.PeerReport.Offset)
		reach, fresh = max(reach, timesync.Reach(&l.ep.RTT)), fresh || l.pace.offset.Fresh(m.ticks.Now())
	}
	if fresh {
		m.governor.Tick(m.mean, float64(sum)/256/float64(len(m.members)), m.ahead)
	} else {
		m.governor.Coast()
	}
	// Inputs that are later than the link explains will soon stall us. A few long
	// ticks are less noticeable than a freeze.
	const brakeFrames, perFrame = 3, 0.2
	depth := max(int(m.layer.Current()-m.layer.Arrived()), 0)
	m.usualDepth += (float64(depth) + 1 - m.usualDepth) / 128
	m.brake = perFrame * float64(max(depth-max(m.cfg.Window-brakeFrames, m.cfg.Frames(reach)+1, int(m.usualDepth+0.5)), 0))
}

// FramesAhead is how far we run ahead of the slowest peer.
func (m *Match) FramesAhead() int {
	// Half a frame either way is as level as two tick loops can be.
	return int(m.ahead + math.Copysign(0.4, m.ahead))
}

// TickInterval is how long the game should take over this tick.
func (m *Match) TickInterval() time.Duration {
	return m.local.Tick + time.Duration(float64(m.local.Tick)*(m.governor.Stretch()+m.brake))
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
		m.seatEvent(m.self, contract.Event{Kind: contract.DelayChanged, Count: delay})
	}
}
