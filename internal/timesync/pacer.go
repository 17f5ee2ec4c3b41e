package timesync

// Pacer decides when the peer that is ahead gives up a frame. The zero value
// is ready.
//
// Peers that poll once a tick see each other in whole frames, and read an
// offset of plus or minus a half when they are as level as they can be. So
// only a larger offset makes us wait, unless the peer's clock is slower than
// ours. That shows as the offset rising by itself again and again. The pacer
// then knows the rate, and waits half-way between two rises, which centres the
// offset on zero instead of leaving it always in our favour.
type Pacer struct {
	tick, lastWait int
	given          float64 // frames given up so far

	started  bool
	level    float64 // where the offset, had we never waited, last came to rest
	rises    int
	lastRise int
	period   float64 // ticks between rises
	centred  bool    // we have waited since the last rise, or need not
}

const (
	threshold         = 0.8
	driftingThreshold = 0.55
	// Rises closer than this are one jump, as after the peer's game hitched.
	minPeriod = 10
)

// Tick takes the offset from the slowest peer and reports whether a frame
// should be given up. The caller then says what it did, with Waited.
func (p *Pacer) Tick(ahead float64) bool {
	p.tick++
	p.track(ahead)
	// The further ahead, the closer together the waits, but never two running.
	if since := p.tick - p.lastWait; since < 3 || float64(since)*ahead < 8 {
		return false
	}
	if !p.drifting() {
		return ahead > threshold
	}
	halfWay := !p.centred && float64(p.tick-p.lastRise+riseDelay) >= p.period/2
	p.centred = p.centred || halfWay
	return ahead > driftingThreshold || halfWay && ahead > 0.35
}

// riseDelay is about how many ticks a rise takes to show in an Offset.
const riseDelay = 8

// Waited records frames that were given up on the pacer's advice.
func (p *Pacer) Waited(frames int) {
	p.given += float64(frames)
	p.lastWait = p.tick
}

// Stalled records a tick lost for want of input, so that no wait follows it.
func (p *Pacer) Stalled() { p.lastWait = p.tick }

func (p *Pacer) drifting() bool {
	return p.rises >= 2 && float64(p.tick-p.lastRise) < 2*p.period
}

func (p *Pacer) track(ahead float64) {
	free := ahead + p.given
	switch {
	case !p.started:
		p.started, p.level = true, free
	case free-p.level <= -0.75:
		p.level--
		p.rises = 0
	case free-p.level >= 0.75:
		p.level++
		interval := float64(p.tick - p.lastRise)
		p.lastRise, p.centred = p.tick, false
		switch {
		case p.rises == 0 || interval < minPeriod:
			p.rises = 1
		case p.rises == 1:
			p.rises, p.period = 2, interval
		default:
			p.period += (interval - p.period) / 2
		}
	}
}

// Governor levels peers by stretching or shrinking the tick. It is a
// proportional-integral controller on the mean offset from all peers, which
// sums to zero over the match, so the match as a whole keeps its speed. The
// zero value is ready.
type Governor struct {
	engaged  bool
	integral float64
	stretch  float64
}

// Tick takes the mean offset and the offset from the slowest peer.
func (g *Governor) Tick(mean, ahead float64) {
	const (
		proportional = 0.012
		integral     = 0.00012
		limit        = 0.15
	)
	// Peers that start level are left at exactly the nominal rate.
	if g.engaged = g.engaged || ahead > threshold || mean < -threshold; !g.engaged {
		return
	}
	// Only small errors are integrated at full weight, or a late start would
	// wind the integral up and overshoot.
	g.integral += integral * min(max(mean, -0.75), 0.75)
	// The leak stops two integrals from wandering off together. It is quicker
	// for a peer that is asked to hurry, since it may be unable to.
	leak := 1.0 / 8000
	if g.integral < 0 {
		leak = 1.0 / 300
	}
	g.integral = min(g.integral*(1-leak), limit)
	g.stretch = min(max(proportional*(mean+max(ahead-1.5, 0))+g.integral, -limit/3), limit)
}

// Stretch is the fraction by which to lengthen the next tick.
func (g *Governor) Stretch() float64 { return g.stretch }

// Coast is Tick without a measurement: only the learnt rate is kept up.
func (g *Governor) Coast() {
	g.integral *= 1 - 1.0/600
	if g.stretch = g.integral; g.integral < 1e-6 && g.integral > -1e-6 {
		*g = Governor{}
	}
}
