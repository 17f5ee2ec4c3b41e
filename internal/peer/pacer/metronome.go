package pacer

import (
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/timesync"
)

// An input is placed at the frame that the arbiter's clock will show when it arrives, so
// that all of the tolerance is left for bad luck. It may be this many frames off either way.
const (
	mayLag  = 1.0
	mayLead = 1.5
)

// Metronome keeps an arbitrated session on the arbiter's clock. Its inputs follow that
// clock, and its frames follow the inputs by the delay.
type Metronome struct {
	cfg  *contract.Config
	tick time.Duration

	// wanted is the game's delay, or that of auto if it is not nil.
	wanted int
	auto   *timesync.AutoDelay
	// cover is the least delay that makes up for a window that the game has fixed.
	cover  int
	covers timesync.AutoDelay
	window int

	budget timesync.Budget
	// lag is how far the last input was behind its time, in frames.
	lag float64
}

// NewMetronome returns one that has not seen the link.
func NewMetronome(cfg *contract.Config) *Metronome {
	m := &Metronome{cfg: cfg, tick: cfg.Tick(), wanted: cfg.Delay, window: cfg.Window}
	m.covers = timesync.AutoDelay{Max: base.MaxDelay, Depth: cfg.Window, Tick: m.tick}
	if !cfg.FixedWindow {
		m.covers.Depth = base.MaxWindow
	}
	if r := cfg.AutoDelay; r != nil {
		m.auto = &timesync.AutoDelay{Min: r.Min, Max: r.Max, Depth: r.Depth, Tick: m.tick}
	}
	return m
}

// Delay is the input delay of every local player.
func (m *Metronome) Delay() int { return max(m.wanted, m.cover) }

// Window is the prediction window.
func (m *Metronome) Window() int { return m.window }

// SetDelay gives the game's wish, and ends any automatic delay.
func (m *Metronome) SetDelay(frames int) {
	m.wanted = frames
	m.auto = nil
}

// Fit chooses the delay and the window for a link.
func (m *Metronome) Fit(now time.Duration, rtt *timesync.RoundTrip, tolerance time.Duration) {
	reach, relieved := timesync.Relief(rtt)
	update := (*timesync.AutoDelay).Update
	if relieved {
		update = (*timesync.AutoDelay).Relieve
	}
	trip := 2 * reach
	// A cell waits for the arbiter's beat and then for our tick, and we may be running ahead.
	healthy := trip + 3*m.tick
	filled := healthy + tolerance + m.tick
	if m.auto != nil {
		m.wanted = update(m.auto, now, trip+m.tick, m.wanted)
	}
	if m.cfg.Window == 0 {
		m.cover = update(&m.covers, now, filled, m.cover)
	} else {
		m.cover = update(&m.covers, now, healthy, m.cover)
	}
	if !m.cfg.FixedWindow {
		const spare = 2 // for a lost packet
		m.window = min(max(m.cfg.Frames(filled)+spare-m.Delay(), m.cfg.Window), base.MaxWindow)
	}
}

// Standing is where a session is, in frames.
type Standing struct {
	// Due is the arbiter's clock when a packet that is sent now arrives.
	Due float64
	// Current, Head and Arrived are the timeline's.
	Current, Head, Arrived base.Frame
	// Ready says that there is input to place.
	Ready bool
}

// Plan is what one tick does.
type Plan struct {
	// Place is the frame for the input, or the null frame to go on holding it.
	Place  base.Frame
	Frames int
	// Level says that an input could be placed on time. Stalled says that the window allows no frame.
	Level, Stalled bool
}

// Plan decides a tick.
func (m *Metronome) Plan(now time.Duration, s Standing) Plan {
	delay, due := base.Frame(m.Delay()), base.Frame(math.Floor(s.Due))
	// reach is the first frame that the window does not allow.
	reach := s.Arrived + 1 + base.Frame(m.window)
	until := min(reach, s.Current+base.Frame(m.Share(now, int(due-delay-s.Current)+4)))
	m.lag = s.Due - float64(s.Head)
	place := s.Head
	if m.lag > mayLag {
		place = due
	}
	p := Plan{Place: base.NullFrame, Level: place-delay <= until, Stalled: s.Current >= reach}
	// While its frames are held up a session still sends what it can, so that it is not taken for gone.
	if place = max(min(place, reach+delay), s.Head); s.Ready && m.lag >= -mayLead && place-delay <= until {
		p.Place = place
		s.Head = place + 1
	} else if m.lag > mayLag {
		s.Head = due // the frames go on without our input, until it can be in time
	}
	// Commands that came late can push the head far past the clock, and the frames do not follow it there.
	head := min(s.Head, base.Frame(math.Floor(s.Due+mayLead))+1)
	p.Frames = max(int(min(head-delay, until)-s.Current), 0)
	return p
}

// Share is how many of the frames that a session is behind it may play in this call.
func (m *Metronome) Share(now time.Duration, behind int) int {
	// Each compared frame and keyframe among them holds a saved state until the next call.
	const savesACall = 4
	most := driver.MaxStride
	for _, interval := range [...]int{m.cfg.SumInterval, m.cfg.KeyInterval} {
		if interval > 0 {
			most = min(most, max(savesACall*interval, driver.CatchUpFrames))
		}
	}
	// A loop that ticks rarely, as in a hidden tab, keeps up all the same.
	missed := min(m.cfg.Frames(min(m.budget.Since(now), time.Minute))+4, base.MaxWindow)
	return m.budget.Share(now, m.tick, max(behind, 0), max(missed, driver.CatchUpFrames), most)
}

// FramesAhead is how far we run ahead of the arbiter's clock.
func (m *Metronome) FramesAhead() int { return -int(m.lag) }

// Interval is how long the game should take over this tick.
func (m *Metronome) Interval() time.Duration {
	if m.cfg.Pacing != contract.ByInterval {
		return m.tick
	}
	const perFrame = 0.02
	return time.Duration(float64(m.tick) * (1 - perFrame*min(max(m.lag, -mayLead), mayLag)))
}
