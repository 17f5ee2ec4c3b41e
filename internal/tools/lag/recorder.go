package lag

import (
	"math"
	"slices"
	"time"
)

// A Sample is a link as its session sees it.
type Sample struct {
	Ping, Jitter time.Duration
	// Shortfall is the share of the FPS that the player's loop fails to keep, in 255ths.
	Shortfall uint8
	Unacked   int
	// Received and Sent count the far end's packets since the link was made, and Filled
	// the player's replaced inputs since the match began.
	Received, Sent int64
	Filled         int
}

// A Recorder keeps the last ticks of a session, and allocates nothing to do so.
type Recorder struct {
	// ring holds count ticks, the oldest at index count modulo its length.
	ring   Timeline
	count  int
	lastAt time.Duration
	// last is each link's newest sample.
	last []Sample
}

// NewRecorder returns one that keeps the ticks of that much time, at most MaxTicks.
func NewRecorder(h Header, length time.Duration) *Recorder {
	ticks := int(min(max(length/h.frame(), 1), MaxTicks))
	return &Recorder{
		ring: Timeline{Header: h, Ticks: make([]Tick, ticks), Links: make([]Link, ticks*h.Width())},
		last: make([]Sample, h.Width()),
	}
}

// Add records a tick that was made at a time, and works out its Gap. It has no links yet.
func (r *Recorder) Add(now time.Duration, tick Tick) {
	if r.count > 0 {
		tick.Gap = clamp[uint32]((now - r.lastAt).Microseconds(), 0, math.MaxUint32)
	}
	r.lastAt = now
	r.count++
	r.ring.Ticks[r.newest()] = tick
	clear(r.links())
}

// SetLink gives the newest tick its n'th link.
func (r *Recorder) SetLink(n int, s Sample) {
	last := r.last[n]
	if last == (Sample{}) {
		last = s // what came before the recording is not this tick's
	} else if s.Sent < last.Sent {
		last = Sample{} // the link has been made anew
	}
	r.last[n] = s
	received := s.Received - last.Received
	r.links()[n] = Link{
		Ping:     clamp[uint16](s.Ping.Milliseconds(), 1, math.MaxUint16),
		Lost:     clamp[int16](s.Sent-last.Sent-received, math.MinInt16, math.MaxInt16),
		Received: clamp[uint8](received, 0, math.MaxUint8),
		Jitter:   clamp[uint8](s.Jitter.Milliseconds(), 0, math.MaxUint8),
		Pace:     uint8(math.Round(100 - 100*float64(s.Shortfall)/math.MaxUint8)),
		Unacked:  clamp[uint8](int64(s.Unacked), 0, math.MaxUint8),
		Filled:   clamp[uint8](int64(s.Filled-last.Filled), 0, math.MaxUint8),
	}
}

// Spent adds to one of the newest tick's times, by its index in Tick.Spent.
func (r *Recorder) Spent(kind int, d time.Duration) {
	if r.count > 0 {
		spent := &r.ring.Ticks[r.newest()].Spent[kind]
		*spent = clamp[uint32](int64(*spent)+d.Microseconds(), 0, math.MaxUint32)
	}
}

// Timeline returns a copy of the ticks so far.
func (r *Recorder) Timeline() *Timeline {
	t, width := &r.ring, r.ring.Width()
	held := min(r.count, len(t.Ticks))
	oldest := r.count % max(held, 1)
	return &Timeline{
		Header: t.Header,
		Ticks:  slices.Concat(t.Ticks[oldest:held], t.Ticks[:oldest]),
		Links:  slices.Concat(t.Links[oldest*width:held*width], t.Links[:oldest*width]),
	}
}

func (r *Recorder) newest() int { return (r.count - 1) % len(r.ring.Ticks) }

func (r *Recorder) links() []Link { return r.ring.Links[r.newest()*r.ring.Width():][:r.ring.Width()] }

func clamp[N uint8 | int16 | uint16 | uint32](value, least, most int64) N {
	return N(min(max(value, least), most))
}
