package timesync

// Governor levels peers by stretching or shrinking the tick. It is a
// proportional-integral controller on the mean offset from all peers, which
// sums to zero over the match, so the match as a whole keeps its speed. The
// zero value is ready.
type Governor struct {
	engaged  bool
	integral float64
	stretch  float64
}

// Tick takes the mean offset, the part of it that all peers see alike and so is
// an error of measurement, and the offset from the slowest peer.
func (g *Governor) Tick(mean, bias, ahead float64) {
	const (
		proportional = 0.012
		integral     = 0.00012
		limit        = 0.15
	)
	// Peers that start level are left at exactly the nominal rate.
	g.engaged = g.engaged || ahead > threshold || mean < -threshold
	if !g.engaged {
		return
	}
	// Only small errors are integrated at full weight, or a late start would
	// wind the integral up and overshoot.
	g.integral += integral * clamp(mean-bias, -0.75, 0.75)
	// The leak stops two integrals from wandering off together. It is quicker
	// for a peer that is asked to hurry, since it may be unable to.
	leak := 1.0 / 8000
	if g.integral < 0 {
		leak = 1.0 / 300
	}
	g.integral = min(g.integral*(1-leak), limit)
	g.stretch = clamp(proportional*(mean+clamp(ahead-1.5, 0, 16))+g.integral, -limit/3, limit)
}

// Stretch is the fraction by which to lengthen the next tick.
func (g *Governor) Stretch() float64 { return g.stretch }

// Coast is Tick without a measurement: only the learnt rate is kept up.
func (g *Governor) Coast() {
	g.integral *= 1 - 1.0/600
	g.stretch = g.integral
	if g.integral < 1e-6 && g.integral > -1e-6 {
		*g = Governor{}
	}
}
