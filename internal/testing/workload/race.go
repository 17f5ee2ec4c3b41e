package workload

import (
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// Runner is one peer of a Race.
type Runner struct {
	// Slow is the fraction by which its clock, and so its loop, is slow.
	Slow float64
	// MostFPS, if set, is all that its machine can manage.
	MostFPS float64
	// Phase is when its first tick comes, and Late how many ticks it then idles.
	Phase time.Duration
	Late  int
	Delay int
}

// Race is a match in which each peer runs its own loop and follows the
// library's pacing.
type Race struct {
	Runners []Runner
	Pacing  rollback.Pacing
	// Others, if set, is the pacing of all runners but the first.
	Others *rollback.Pacing
	Link   socket.Conditions
	// Routes gives some directions another one-way time.
	Routes map[[2]int]time.Duration
	Length time.Duration
	Seed   uint64
	// OnGrid makes every tick fall on a shared 60 Hz grid, so that a slow peer
	// misses one now and then instead of drifting through the phases.
	OnGrid bool
}

// Drift is the standard race: B starts 5 frames late, and is 0.5% slow.
func Drift(pacing rollback.Pacing) Race {
	return Race{
		Runners: []Runner{{}, {Slow: 0.005, Late: 5}}, Pacing: pacing,
		Link: socket.Conditions{Delay: 3 * Tick}, Length: 20 * time.Second,
	}
}

// Lap is what one runner did. All but LongestFreeze is of the race's second half.
type Lap struct {
	// LongestFreeze is the most ticks running without a new frame.
	LongestFreeze int
	Frames, Waits int
	// Depth is the mean depth of its rollbacks.
	Depth float64
	// Lead is the mean number of frames by which it was ahead of the first runner.
	Lead float64
	// Shortest and Longest are the extremes of TickInterval.
	Shortest, Longest time.Duration
}

type racer struct {
	Runner
	Peer
	lap    Lap
	due    time.Duration
	ticked time.Duration
	frozen int
	ticks  int
	half   rollback.Stats
}

// Run plays the race.
func (r Race) Run() ([]Lap, error) {
	var now time.Duration
	racers, err := r.line(&now)
	if err != nil {
		return nil, err
	}
	for start := now; ; {
		next := racers[0]
		for _, other := range racers {
			if r.when(other) < r.when(next) {
				next = other
			}
		}
		now = r.when(next)
		if now-start >= r.Length {
			break
		}
		if err := next.step(now, now-start >= r.Length/2, racers[0]); err != nil {
			return nil, err
		}
	}
	laps := make([]Lap, len(racers))
	for i, p := range racers {
		stats := p.Session.Stats()
		laps[i] = p.lap
		laps[i].Lead /= float64(p.ticks)
		laps[i].Depth = float64(stats.ResimulatedFrames-p.half.ResimulatedFrames) / float64(max(stats.Rollbacks-p.half.Rollbacks, 1))
	}
	return laps, nil
}

func (r Race) when(p *racer) time.Duration {
	if r.OnGrid {
		return (p.due + Tick - 1) / Tick * Tick
	}
	return p.due
}

// line builds the sessions, and polls them until all are running.
func (r Race) line(now *time.Duration) ([]*racer, error) {
	network := socket.NewNetwork(r.Seed, func() time.Time { return time.Unix(0, int64(*now)) })
	err := network.SetConditions(r.Link)
	for route, delay := range r.Routes {
		if err == nil {
			err = network.SetLink(addrOf(route[0]), addrOf(route[1]), socket.Conditions{Delay: delay})
		}
	}
	var racers []*racer
	for i := 0; i < len(r.Runners) && err == nil; i++ {
		p := &racer{Runner: r.Runners[i], Peer: Peer{handle: rollback.PlayerHandle(i), pad: NewPad(i)}}
		b := seated[State](len(r.Runners), i).WithPacing(r.Pacing).WithInputDelay(p.Delay).
			WithClock(func() time.Time { return time.Unix(0, int64(float64(*now)/(1+p.Slow))) })
		if i > 0 && r.Others != nil {
			b.WithPacing(*r.Others)
		}
		var sock *socket.MemorySocket
		if sock, err = network.Listen(addrOf(i)); err == nil {
			p.Session, err = b.StartP2PSession(sock)
		}
		racers = append(racers, p)
	}
	if err != nil {
		return nil, err
	}
	for ; *now < 120*Tick; *now += Tick {
		for _, p := range racers {
			p.Session.PollRemoteClients()
			p.due = *now + Tick + p.Phase
		}
	}
	return racers, nil
}

func (p *racer) step(now time.Duration, counted bool, first *racer) (err error) {
	interval, before := p.Session.TickInterval(), p.Session.CurrentFrame()
	period := time.Duration(float64(interval) * (1 + p.Slow))
	if p.MostFPS > 0 {
		period = max(period, time.Duration(float64(time.Second)/p.MostFPS))
	}
	p.due, p.ticked = p.due+period, now
	switch {
	case p.Late > 0:
		p.Late--
		p.Session.PollRemoteClients()
		return nil
	case p.Advice > 0:
		p.Advice--
		p.Session.PollRemoteClients()
	default:
		err = p.Tick()
	}
	advanced := int(p.Session.CurrentFrame() - before)
	p.frozen = (p.frozen + 1) * (1 - advanced)
	p.lap.LongestFreeze = max(p.lap.LongestFreeze, p.frozen)
	if !counted {
		p.half, p.lap.Shortest, p.lap.Longest = p.Session.Stats(), interval, interval
		return err
	}
	p.ticks++
	p.lap.Frames += advanced
	p.lap.Waits += 1 - advanced
	p.lap.Lead += float64(p.Session.CurrentFrame()-first.Session.CurrentFrame()) - float64(now-first.ticked)/float64(Tick)
	p.lap.Shortest, p.lap.Longest = min(p.lap.Shortest, interval), max(p.lap.Longest, interval)
	return err
}
