package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

const ms = time.Millisecond

type generator struct {
	*rand.Rand
	*Scenario
	// anchor never restarts. If every peer did, they would start a new match.
	anchor int
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) between(least, most time.Duration) time.Duration {
	return least + time.Duration(g.Int64N(int64((most-least)/ms)+1))*ms
}

func (g *generator) peer() int { return g.IntN(len(g.Peers)) }

func (g *generator) other(than int) int { return (than + 1 + g.IntN(len(g.Peers)-1)) % len(g.Peers) }

func (g *generator) process() int { return g.IntN(len(g.Peers) + len(g.Spectators)) }

func (g *generator) add(a Action) { g.Actions = append(g.Actions, a) }

// Generate returns a seed's scenario.
func Generate(seed uint64) *Scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0x5eed)), Scenario: &Scenario{Match: Match{Seed: seed}}}
	g.settings()
	switch kind := g.IntN(100); {
	case kind < 7:
		g.badWeather()
	case kind < 16:
		g.oneBadConnection()
	case kind < 22:
		g.outage()
	case kind < 40:
		g.chaos(false)
	case kind < 68:
		g.chaos(true)
	default:
		g.overlap()
	}
	g.homeLines()
	// The oracle takes a kick to be of a seat, and a reconnect window to be for its player.
	kicks := slices.ContainsFunc(g.Actions, func(a Action) bool { return a.Do == Kick })
	g.Strangers = g.Tokens && g.SeatHold > 0 && g.Reconnect == 0 && !kicks && seed%2 == 0
	slices.SortStableFunc(g.Actions, func(a, b Action) int { return cmp.Compare(a.At, b.At) })
	g.addPauses(30)
	return g.Scenario
}

func (g *generator) settings() {
	g.Named = g.Seed%3 != 0
	if g.Seed%3 == 1 {
		g.SeatHold = time.Duration(1+g.Seed%1000) * ms
	}
	g.InputBytes = pick(g, 0, 0, 0, 0, 0, 0, 8, 8, 40, 40, 200, 1000)
	g.Presses = g.InputBytes == 0 && g.Seed%5 == 0
	g.SumInterval = pick(g, 0, 1, 1, 3, 10, 10, 30, 60)
	g.Timeout = g.between(600*ms, 1500*ms)
	g.Heal = g.between(2000*ms, 5000*ms)
	peers := pick(g, 2, 2, 2, 3, 3, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 6)
	if g.chance(4) {
		peers = 7 + g.IntN(10)
		g.InputBytes = min(g.InputBytes, 40)
	}
	spare, window := 16-peers, pick(g, -1, -1, 0, 8, 8)
	for range peers {
		p := Peer{Handles: 1, Window: window, Delay: pick(g, 0, 0, 1, 2, 3, 6), Queue: 128}
		if window < 0 {
			p.Window = pick(g, 0, 1, 2, 4, 8, 8, 12, 20)
		}
		if spare > 0 && g.chance(15) {
			p.Handles += 1 + g.IntN(min(spare, 3))
			spare -= p.Handles - 1
		}
		if g.chance(15) {
			p.Queue = p.Window + p.Delay + 4 + g.IntN(3)
		} else {
			p.AutoDelay = g.chance(8)
		}
		p.Sparse, p.OneShot, p.Pacing = g.chance(30), g.chance(30) || g.Presses, pick(g, 0, 0, 1, 2)
		p.SkewPPM = pick(g, 0, 0, g.IntN(2001)-1000, g.IntN(20001)-10000)
		p.Start = g.between(0, pick(g, 20*ms, 20*ms, 300*ms))
		p.Budget = hasBudget(g.Seed, len(g.Peers))
		g.Peers = append(g.Peers, p)
	}
	for range pick(g, 0, 0, 0, 1, 1, 2) {
		g.Spectators = append(g.Spectators, Spectator{Host: g.peer(), Start: g.between(0, 800*ms)})
	}
	g.anchor = g.peer()
}

// hasBudget chooses two peers in three, in a quarter of the seeds.
func hasBudget(seed uint64, peer int) bool { return seed%4 == 1 && (seed/4+uint64(peer))%3 != 0 }

// weather returns conditions whose loss is at most so many percent.
func (g *generator) weather(at time.Duration, mostLoss int) Action {
	return Action{
		At: at, Do: Weather, Latency: g.between(0, pick(g, 20*ms, 60*ms, 60*ms, 150*ms)), Jitter: g.between(0, pick(g, 0, 10*ms, 60*ms)),
		Loss: g.IntN(mostLoss+1) * g.IntN(2), Duplicate: pick(g, 0, 0, 5, 30), Reorder: pick(g, 0, 0, 5, 30), Corrupt: pick(g, 0, 0, 0, 3),
	}
}

// badWeather is trouble that must cost nobody their seat.
func (g *generator) badWeather() {
	g.Expect, g.Timeout = ExpectNoLoss, 4*time.Second
	g.add(g.weather(0, 30))
	for range g.IntN(6) {
		a := Action{At: g.between(0, g.Heal), A: g.peer(), For: g.between(0, 300*ms)}
		a.Do = pick(g, Weather, Cut, Freeze, StepClock, Delay, Delay)
		switch a.Do {
		case Weather:
			a = g.weather(a.At, 30)
		case Cut:
			a.B = g.other(a.A)
		case StepClock:
			a.For = g.between(-20*time.Second, 20*time.Second)
			a.At = max(a.At, 1800*ms)
		case Delay:
			a.B, a.For = g.IntN(8), 0
		}
		g.add(a)
	}
}

// oneBadConnection breaks one link or one peer for good, on an otherwise fair network.
func (g *generator) oneBadConnection() {
	g.Expect, g.Timeout = ExpectOneLoss, max(g.Timeout, time.Second)
	if g.chance(25) {
		g.Reconnect, g.PlayOn = g.between(200*ms, time.Second), true
	}
	calm := g.weather(0, 3)
	calm.Latency, calm.Jitter, calm.Reorder = calm.Latency/2, calm.Jitter/2, 0
	g.add(calm)
	a := Action{At: g.between(1200*ms, 1800*ms), A: g.peer(), Do: pick(g, Cut, Cut, Cut, Deafen, Mute, Crash, Freeze, Kick, Leave, Close)}
	a.B, a.For = g.other(a.A), g.Timeout+g.Reconnect+1700*ms
	g.Heal = a.At + a.For
	if a.Do == Cut && len(g.Peers) > 2 {
		g.Expect = ExpectNoLoss
	}
	g.add(a)
	if a.Do == Cut && g.chance(50) {
		a.A, a.B = a.B, a.A
		g.add(a)
	}
}

// outage is a loss that ends inside the reconnect window, or one that never ends.
func (g *generator) outage() {
	g.Expect, g.Timeout, g.Reconnect = ExpectNoLoss, max(g.Timeout, time.Second), 3*time.Second
	g.add(g.weather(0, 5))
	a := Action{At: g.between(1200*ms, 1800*ms), A: g.peer(), Do: pick(g, Cut, Deafen, Mute, Freeze, Partition)}
	a.B, a.For = g.other(a.A), g.Timeout+g.between(0, 1500*ms)
	if a.Do == Partition {
		a.A = 1 + g.IntN(1<<len(g.Peers)-2)
	} else if g.chance(30) {
		g.Expect, g.Reconnect, a.Do = ExpectAllEnd, time.Second, Crash
	}
	g.Heal = a.At + a.For
	g.add(a)
}

// chaos is any number of faults of any kind. They come in clusters, since the
// hard cases are a second fault while the first is being settled.
func (g *generator) chaos(snapshots bool) {
	verbs := []Verb{Weather, Link, Cut, Cut, Partition, Deafen, Mute, Freeze, StepClock, Crash, Crash, Leave, Close, Kick, Kick, Delay, Desync, Idle, Move}
	if snapshots {
		g.enableSnapshots()
		verbs = append(verbs, Restart, Restart, Restart, Restart, Restart, Restart, Restart, Restart, Desync, Desync, Resync)
	}
	g.add(g.weather(0, 30))
	at, desyncs := g.between(0, 1200*ms), 0
	for range 1 + g.IntN(7) {
		at += g.between(0, pick(g, 30*ms, 200*ms, 600*ms, g.Timeout+200*ms))
		if at > g.Heal {
			break
		}
		a := Action{At: at, Do: pick(g, verbs...), A: g.peer(), For: g.between(0, pick(g, 300*ms, 2*g.Timeout))}
		if g.chance(15) {
			a.A = g.process()
		}
		if a.Do == Desync {
			desyncs++
			if desyncs > 2 {
				continue
			}
		}
		g.detail(a)
	}
}

func (g *generator) detail(a Action) {
	switch a.Do {
	case Weather, Link:
		verb, from := a.Do, a.A
		a = g.weather(a.At, pick(g, 30, 70))
		a.Do, a.A, a.B, a.Burst = verb, from, g.process(), pick(g, 0, 2, 8)
	case Cut, Kick:
		a.B = g.process()
	case Partition:
		a.A = g.IntN(1 << (len(g.Peers) + len(g.Spectators)))
	case StepClock:
		a.For = g.between(-5*time.Second, 5*time.Second)
	case Delay:
		a.B = g.IntN(10)
	case Restart:
		if a.A == g.anchor {
			a.A = g.other(g.anchor)
		}
		a.B = pick(g, 0, 0, 1)
		if g.chance(70) {
			g.add(Action{At: a.At, Do: pick(g, Crash, Crash, Crash, Close), A: a.A})
			a.At = min(a.At+g.between(0, pick(g, 200*ms, 2*g.Timeout)), g.Heal)
		}
		// The first peer is the likely sponsor, and dies during the transfer or the join.
		if a.A != 0 && g.chance(20) {
			g.add(Action{At: min(a.At+g.between(50*ms, 1200*ms), g.Heal), Do: pick(g, Crash, Crash, Close, Leave, Mute), For: 2 * g.Timeout})
		}
	}
	g.add(a)
}

func (g *generator) enableSnapshots() {
	g.Tokens, g.StateBytes = true, pick(g, 0, 0, 0, 3000, 60000)
	if g.SumInterval > 0 {
		g.Diagnose, g.Repair = g.chance(40), g.chance(70)
	}
	if g.SumInterval > 0 && g.SumInterval < 10 {
		g.StateBytes = min(g.StateBytes, 3000)
	}
	if g.chance(50) {
		g.Reconnect, g.PlayOn = g.between(500*ms, 4000*ms), g.chance(70)
	}
	for i := range g.Peers {
		p := &g.Peers[i]
		p.Reserved = i != g.anchor && g.chance(12)
		if p.Reserved {
			g.add(Action{At: g.between(500*ms, g.Heal), Do: Restart, A: i})
		}
		if g.chance(50) {
			p.LateSpectators, p.BroadcastDelay = 2, pick(g, 0, 0, 300*ms)
		}
	}
	for i := range g.Spectators {
		if w := &g.Spectators[i]; g.Peers[w.Host].LateSpectators > 0 && g.chance(70) {
			w.Late, w.Start = true, g.between(0, g.Heal)
		}
	}
}
