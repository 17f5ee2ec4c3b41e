package star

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

// pacer keeps an arbitrated session on the arbiter's clock. Its inputs follow that
// clock, and its frames follow the inputs by the delay.
type pacer struct {
	cfg  *contract.Config
	tick time.Duration

	// wanted is the game's delay, or that of auto if it is not nil.
	wanted int
	auto   *timesync.AutoDelay
	// added is what the frame budget puts on top.
	added int
	// cover is the least delay that makes up for a window that the game has fixed.
	cover       int
	covers      timesync.AutoDelay
	window      int
	fixedWindow bool

	budget timesync.Budget
	// lag is how far the last input was behind its time, in frames.
	lag float64
}

// newPacer returns one that has not seen the link.
func newPacer(cfg *contract.Config, fixedWindow bool) *pacer {
	p := &pacer{cfg: cfg, tick: cfg.Tick(), fixedWindow: fixedWindow, wanted: cfg.Delay, window: cfg.Window}
	p.covers = timesync.AutoDelay{Max: base.MaxDelay, Depth: cfg.Window, Tick: p.tick}
	if !fixedWindow {
		p.covers.Depth = base.MaxWindow
	}
	if r := cfg.AutoDelay; r != nil {
		p.auto = &timesync.AutoDelay{Min: r.Min, Max: r.Max, Depth: r.Depth, Tick: p.tick}
	}
	return p
}

// delay is the input delay of every local player.
func (p *pacer) delay() int { return min(max(p.wanted, p.cover)+p.added, base.MaxDelay) }

// setDelay gives the game's own, and ends any automatic delay.
func (p *pacer) setDelay(frames int) {
	p.wanted = frames
	p.added = 0
	p.auto = nil
}

// fit chooses the delay and the window for a link.
func (p *pacer) fit(now time.Duration, rtt *timesync.RoundTrip, tolerance time.Duration) {
	reach, relieved := timesync.Relief(rtt)
	update := (*timesync.AutoDelay).Update
	if relieved {
		update = (*timesync.AutoDelay).Relieve
	}
	trip := 2 * reach
	// An input waits for the arbiter's reading and then for our tick, and we may be running ahead.
	healthy := trip + 3*p.tick
	filled := healthy + tolerance + p.tick
	if p.auto != nil {
		p.wanted = update(p.auto, now, trip+p.tick, p.wanted)
	}
	if p.cfg.Window == 0 {
		p.cover = update(&p.covers, now, filled, p.cover)
	} else {
		p.cover = update(&p.covers, now, healthy, p.cover)
	}
	if !p.fixedWindow {
		const spare = 2 // for a lost packet
		p.window = min(max(p.cfg.Frames(filled)+spare-p.delay(), p.cfg.Window), base.MaxWindow)
	}
}

// position is where a session is, in frames.
type position struct {
	// due is the arbiter's clock when a packet that is sent now arrives.
	due float64
	// current, head and arrived are the driver's.
	current, head, arrived base.Frame
	// ready says that there is input to place.
	ready bool
}

// plan is what one tick does.
type plan struct {
	// place is the frame for the input, or the null frame to go on holding it.
	place  base.Frame
	frames int
	// level says that an input could be placed on time. stalled says that the window allows no frame.
	level, stalled bool
}

// plan decides a tick.
func (p *pacer) plan(now time.Duration, s position) plan {
	delay, due := base.Frame(p.delay()), base.Frame(math.Floor(s.due))
	// reach is the first frame that the window does not allow.
	reach := s.arrived + 1 + base.Frame(p.window)
	until := min(reach, s.current+base.Frame(p.share(now, int(due-delay-s.current)+4)))
	p.lag = s.due - float64(s.head)
	place := s.head
	if p.lag > mayLag {
		place = due
	}
	decided := plan{place: base.NullFrame, level: place-delay <= until, stalled: s.current >= reach}
	// While its frames are held up a session still sends what it can, so that it is not taken for gone.
	place = max(min(place, reach+delay), s.head)
	if s.ready && p.lag >= -mayLead && place-delay <= until {
		decided.place = place
		s.head = place + 1
	} else if p.lag > mayLag {
		s.head = due // the frames go on without our input, until it can be in time
	}
	// Commands that came late can push the head far past the clock, and the frames do not follow it there.
	head := min(s.head, base.Frame(math.Floor(s.due+mayLead))+1)
	decided.frames = max(int(min(head-delay, until)-s.current), 0)
	return decided
}

// share is how many of the frames that a session is behind it may play in this call.
func (p *pacer) share(now time.Duration, behind int) int {
	// Each compared frame and keyframe among them holds a saved state until the next call.
	const savesACall = 4
	most := driver.MaxStride
	for _, interval := range [...]int{p.cfg.SumInterval, p.cfg.KeyInterval} {
		if interval > 0 {
			most = min(most, max(savesACall*interval, driver.CatchUpFrames))
		}
	}
	// A loop that ticks rarely, as in a hidden tab, keeps up all the same.
	missed := min(p.cfg.Frames(min(p.budget.Since(now), time.Minute))+4, base.MaxWindow)
	return p.budget.Share(now, p.tick, max(behind, 0), max(missed, driver.CatchUpFrames), most)
}

// framesAhead is how far we run ahead of the arbiter's clock.
func (p *pacer) framesAhead() int { return -int(p.lag) }

// interval is how long the game should take over this tick.
func (p *pacer) interval() time.Duration {
	if p.cfg.Pacing != contract.ByInterval {
		return p.tick
	}
	const perFrame = 0.02
	return time.Duration(float64(p.tick) * (1 - perFrame*min(max(p.lag, -mayLead), mayLag)))
}
