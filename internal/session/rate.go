package session

import (
	"math"
	"time"

	"github.com/rollback/rollback/internal/link/wire"
)

const (
	// ratePeriod is how long the ticks are timed for one figure.
	ratePeriod = time.Second
	// A shortfall below steady is what any timer's jitter makes up.
	steady = 0.015
)

// LoopRate times the game's loop, and puts in our report by how much it falls short of the
// FPS. Pacing levels all peers, so their frames do not show which of them sets the pace.
type LoopRate struct {
	report *wire.Report
	tick   time.Duration
	ticked bool
	// asked is how long the ticks of this period were to take, and taken how long they did.
	asked, taken time.Duration
}

// NewLoopRate returns that of a game which has not ticked yet.
func NewLoopRate(report *wire.Report, tick time.Duration) LoopRate {
	return LoopRate{report: report, tick: tick}
}

// Tick takes the time since the last tick, and how long the game was asked to take.
func (r *LoopRate) Tick(gap, asked time.Duration) {
	if !r.ticked {
		r.ticked = true
		return
	}
	r.asked += asked
	r.taken += gap
	if r.taken < ratePeriod {
		return
	}
	shortfall := 1 - float64(r.asked)/float64(r.taken)
	r.report.Shortfall = 0
	if shortfall >= steady {
		r.report.Shortfall = uint8(math.Round(shortfall * math.MaxUint8))
	}
	r.asked = 0
	r.taken = 0
}

// Waited notes ticks that the game has left out on our advice.
func (r *LoopRate) Waited(ticks int) { r.asked += time.Duration(ticks) * r.tick }

// Idle takes the time since the last tick, in a poll that is not one.
func (r *LoopRate) Idle(gap time.Duration) {
	if gap >= ratePeriod+r.tick {
		r.report.Shortfall = math.MaxUint8
	}
}

// FPS is the frames a second that a peer with this shortfall could play.
func FPS(nominal int, shortfall uint8) float64 {
	return float64(nominal) * (1 - float64(shortfall)/math.MaxUint8)
}
