package timesync

// rhythm is the period of something that keeps happening.
type rhythm struct {
	beats  int
	last   int
	period float64
}

// minPeriod is the fewest ticks between beats that are not one burst, such as
// follows a late start or a hitch in the peer's game.
const minPeriod = 8

func (r *rhythm) beat(tick int) {
	interval := float64(tick - r.last)
	r.last = tick
	switch {
	case r.beats <= 0:
		r.beats++
	case r.beats == 1 && interval < minPeriod:
	case r.beats == 1:
		r.beats, r.period = 2, interval
	case interval > 4*r.period:
		r.beats = 1
	default:
		r.beats = min(r.beats+1, 8)
		r.period += (interval - r.period) / float64(r.beats-1)
	}
}

// steady reports whether it has had so many beats, and is still going.
func (r *rhythm) steady(tick, beats int) bool {
	return r.beats >= beats && float64(tick-r.last) < 3*r.period
}

// drift notices that a peer's loop is slower than ours, and is the integral
// term of the pacing. Waiting only once a whole frame has built up would leave
// the rollbacks always deeper on our side. Knowing the rate, we wait when the
// true offset reaches half a frame, which centres it on zero.
type drift struct {
	started bool
	level   float64 // where the offset last came to rest
	// A slow drift shows as steps in the offset, and a fast one as our own waits.
	rises, waits rhythm
	centred      bool // the half-way point since the last rise has passed
}

// forget also discounts the rise that the peer's wait is about to cause.
func (d *drift) forget() { d.rises.beats, d.waits.beats = -1, 0 }

func (d *drift) track(tick int, offset float64) {
	switch {
	case !d.started:
		d.started, d.level = true, offset
	case offset-d.level <= -0.75:
		d.level--
		d.rises.beats = min(d.rises.beats, 0)
	case offset-d.level >= 0.75:
		d.level++
		d.rises.beat(tick)
		d.centred = false
	}
}

// wantsWait decides for an estimate that is averaged over lag ticks. It
// reports false for known if no drift is.
func (d *drift) wantsWait(tick int, ahead, lag float64) (wanted, known bool) {
	// An average trails a signal that keeps rising, by its memory times the rate.
	if d.waits.steady(tick, 5) && d.waits.period < 8*lag {
		return ahead+clamp(lag/d.waits.period, 0, 2) > 0.5, true
	}
	if !d.rises.steady(tick, 2) {
		return false, false
	}
	halfWay := !d.centred && float64(tick-d.rises.last)+1.4*lag >= d.rises.period/2
	d.centred = d.centred || halfWay
	return ahead > 0.55 || halfWay && ahead > 0.35, true
}
