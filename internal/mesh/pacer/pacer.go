// Package pacer keeps a session level with its peers. Samples of the links go in;
// a skip, the length of a tick and the input delay come out. It runs on the game's
// ticks alone, so it has no deadline.
package pacer

import (
	"math"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/timesync"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// Gauges is what the pacer reads of one member's link. It changes none of it.
type Gauges struct {
	Quality  *protocol.Quality
	Sent     *protocol.Outbound
	Received *inputlog.Log
}

type member struct {
	seat base.Handle
	Gauges
	offset timesync.Offset
	// These are the link's values when it was last sampled.
	acked   base.Frame
	reports int
	waits   uint8
}

// Pacer is one session's pace.
type Pacer struct {
	cfg  *contract.Config
	tick time.Duration
	// report is what the links tell the peers. Only the pacer writes it.
	report  *wire.Report
	members []*member

	ticks timesync.Ticks
	// sent is the first frame that ticks has not been told of.
	sent base.Frame
	// ahead is our lead over the slowest peer, and mean over all, in frames.
	ahead, mean float64
	// lastWait is the last tick without a new frame.
	lastWait int
	// advised is the frames of a recommendation that has not been followed, or 0.
	advised, advisedAt int

	rate session.LoopRate

	governor timesync.Governor
	// usualDepth is one more than the frames that we tend to be guessing.
	usualDepth float64
	// brake is added to the governor's stretch while a stall is near.
	brake float64
	// auto is nil unless the input delay is ours to choose, and delay what it has chosen.
	auto  *timesync.AutoDelay
	delay int
}

// New returns a pacer with no members.
func New(cfg *contract.Config, report *wire.Report) *Pacer {
	p := &Pacer{cfg: cfg, tick: cfg.Tick(), report: report, rate: session.NewLoopRate(report, cfg.Tick()), delay: cfg.Delay}
	if r := cfg.AutoDelay; r != nil {
		p.auto = &timesync.AutoDelay{Min: r.Min, Max: r.Max, Depth: r.Depth, Tick: p.tick}
	}
	return p
}

// Add starts keeping level with a member.
func (p *Pacer) Add(seat base.Handle, g Gauges) {
	p.members = append(p.members, &member{seat: seat, Gauges: g})
}

// Remove stops that.
func (p *Pacer) Remove(seat base.Handle) {
	p.members = slices.DeleteFunc(p.members, func(m *member) bool { return m.seat == seat })
}

// Begin starts a tick that comes a gap after the last one, and in which our
// frames from from to next first leave. Any before from left between the two.
func (p *Pacer) Begin(gap time.Duration, from, next base.Frame) {
	if p.advised > 0 {
		p.noticeWait(gap)
	}
	p.rate.Tick(gap, max(p.Interval(), p.tick))
	p.send(from)
	p.ticks.Next()
	p.send(next)
}

func (p *Pacer) send(until base.Frame) {
	for f := max(p.sent, until-timesync.HistoryFrames); f < until; f++ {
		p.ticks.Sent(f)
	}
	p.sent = until
}

// Idle takes the time since the last tick, in a poll that is not one.
func (p *Pacer) Idle(gap time.Duration) { p.rate.Idle(gap) }

// Hold notes that this tick makes no frame, for a reason that is not the links'.
func (p *Pacer) Hold() { p.ticks.Interrupt() }

// Stall notes that it makes none because an input is late.
func (p *Pacer) Stall() {
	p.ticks.Interrupt()
	p.lastWait = p.ticks.Now()
}

// Measure samples every link, in a tick that had a new frame to send.
func (p *Pacer) Measure(current base.Frame) {
	p.report.Lead = int(p.sent - 1 - current)
	var ahead, sum float64
	known := 0
	for _, m := range p.members {
		if m.reports != m.Quality.Reports {
			p.takeReport(m)
		}
		if acked := m.Sent.Acked.Frame; acked != m.acked {
			m.acked = acked
			if roundTrip, ok := p.ticks.Since(acked - 1); ok {
				peer := &m.Quality.PeerReport
				theirs := m.Received.Next() - 1 - base.Frame(peer.Lead-peer.Lag)
				m.offset.Sample(p.ticks.Now(), int(current-theirs)+p.report.Lag, roundTrip)
			}
		}
		if !m.offset.Known() {
			continue
		}
		if frames := m.offset.Frames(); known == 0 || frames > ahead {
			ahead = frames
		}
		sum += m.offset.Measured()
		known++
	}
	p.ahead = ahead
	p.mean = 0
	p.report.Offset = 0
	if sum != 0 {
		p.mean = sum / float64(known)
		p.report.Offset = int16(min(max(int(256*sum)/(known+1), math.MinInt16), math.MaxInt16))
	}
}

func (p *Pacer) takeReport(m *member) {
	report := &m.Quality.PeerReport
	theirs := float64(report.Offset) / 256
	m.reports = m.Quality.Reports
	if m.waits != report.Waits {
		m.waits = report.Waits
		m.offset.PeerWaited()
		// Its report counts a wait that our estimate has yet to see.
		theirs += float64(len(p.members)) / float64(len(p.members)+1)
	}
	if len(p.members) > 1 && m.offset.Known() {
		m.offset.Reconcile(float64(p.report.Offset)/256, theirs)
	}
}

// FramesAhead is how far we run ahead of the slowest peer.
func (p *Pacer) FramesAhead() int {
	// Half a frame either way is as level as two tick loops can be.
	return int(p.ahead + math.Copysign(0.4, p.ahead))
}

// AheadOf is how far we run ahead of one member.
func (p *Pacer) AheadOf(seat base.Handle) int {
	for _, m := range p.members {
		if m.seat == seat {
			return int(math.Round(m.offset.Measured()))
		}
	}
	return 0
}
