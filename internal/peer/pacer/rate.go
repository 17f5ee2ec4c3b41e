package pacer

import (
	"math"
	"time"
)

// Pacing levels all peers, so their frames do not show which of them sets the pace.
// Each therefore times its own loop, and reports by how much it falls short.

const (
	// ratePeriod is how long the ticks are timed for one figure.
	ratePeriod = time.Second
	// A shortfall below steady is what any timer's jitter makes up.
	steady = 0.015
)

// rate is the ticks of the present period.
type rate struct {
	// asked is how long they were to take, and taken how long they did.
	asked, taken time.Duration
}

func (p *Pacer) timeTick(gap time.Duration) {
	p.rate.asked += max(p.Interval(), p.tick)
	p.rate.taken += gap
	if p.rate.taken < ratePeriod {
		return
	}
	shortfall := 1 - float64(p.rate.asked)/float64(p.rate.taken)
	p.report.Shortfall = 0
	if shortfall >= steady {
		p.report.Shortfall = uint8(math.Round(shortfall * math.MaxUint8))
	}
	p.rate = rate{}
}

// Idle takes the time since the last tick, in a poll that is not one.
func (p *Pacer) Idle(gap time.Duration) {
	if gap >= ratePeriod+p.tick {
		p.report.Shortfall = math.MaxUint8
	}
}

// FPS is the frames a second that a peer with this shortfall could play.
func FPS(nominal int, shortfall uint8) float64 {
	return float64(nominal) * (1 - float64(shortfall)/math.MaxUint8)
}
