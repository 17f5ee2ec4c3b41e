package sim

import (
	"slices"
	"time"
)

// overlap is a few faults at once, each of which a match must get through, on a
// network that is fair enough for the oracle to insist.
func (g *generator) overlap() {
	g.Timeout = g.between(1500*ms, 2400*ms)
	g.InputBytes = min(g.InputBytes, 200)
	if g.chance(85) {
		g.enableSnapshots()
	}
	if g.chance(40) {
		g.Reconnect, g.PlayOn = g.between(2000*ms, 4000*ms), g.chance(30)
	}
	for i := range g.Peers {
		p := &g.Peers[i]
		if g.chance(20) {
			p.Timeout = g.between(1500*ms, 3000*ms)
		}
		if g.chance(15) && !p.AutoDelay {
			p.Queue = p.Window + p.Delay + 4
		}
	}
	for i := range g.Spectators {
		g.Spectators[i].Timeout = pick(g, 0, 600*ms)
	}
	g.add(Action{Do: Weather, Latency: g.between(0, 45*ms), Jitter: g.between(0, pick(g, 0, 15*ms)), Loss: pick(g, 0, 0, 2, 10, 25)})
	at := g.between(0, pick(g, 400*ms, 1200*ms, 1200*ms))
	g.Heal = 0
	for range 2 + g.IntN(3) {
		end := g.episode(at)
		g.Heal = max(g.Heal, end)
		at += g.between(0, pick(g, 30*ms, 300*ms, end-at))
	}
	for _, a := range g.Actions {
		g.Heal = max(g.Heal, a.At)
	}
}

// episode adds one fault and what belongs to it, and returns when it is over.
func (g *generator) episode(at time.Duration) (end time.Duration) {
	a := Action{At: at, A: g.peer(), For: g.between(100*ms, g.Timeout+pick(g, 0, 1000*ms, g.Reconnect))}
	a.Do = pick(g, Cut, Cut, Cut, Restart, Restart, Restart, Restart, Crash, Freeze, Idle, Move, Leave, Close, Kick, Desync, Resync, Partition, Deafen, Mute)
	a.B = g.other(a.A)
	switch a.Do {
	case Cut:
		if g.chance(60) {
			g.add(Action{At: at, Do: Cut, A: a.B, B: a.A, For: a.For})
		}
	case Partition:
		a.A = 1 + g.IntN(1<<len(g.Peers)-2)
	case Freeze, Move:
		a.A = g.process()
	case Restart:
		return g.crashAndReturn(a)
	case Desync, Resync:
		return g.spoilAndResync(a)
	}
	g.add(a)
	return at + a.For
}

func (g *generator) crashAndReturn(a Action) (end time.Duration) {
	if a.A == g.anchor {
		a.A = g.other(g.anchor)
	}
	g.add(Action{At: a.At, Do: Crash, A: a.A})
	back := a.At + g.between(0, pick(g, 200*ms, a.For))
	if !g.Tokens {
		return back
	}
	g.add(Action{At: back, Do: Restart, A: a.A, B: pick(g, 0, 0, 1)})
	if g.chance(30) {
		g.add(Action{At: back + g.between(0, 700*ms), Do: Leave, A: pick(g, a.A, a.B)})
	}
	return back + 700*ms
}

func (g *generator) spoilAndResync(a Action) (end time.Duration) {
	spoilt := slices.ContainsFunc(g.Actions, func(a Action) bool { return a.Do == Desync })
	if !spoilt {
		g.add(Action{At: a.At, Do: Desync, A: a.A})
	}
	asked := a.At + g.between(300*ms, 600*ms)
	g.add(Action{At: asked, Do: Resync, A: a.A})
	g.add(Action{At: asked + g.between(0, 150*ms), Do: pick(g, Resync, Resync, Leave, Crash), A: a.B})
	return asked + 300*ms
}

// Overlaps reports whether one of the scenario's faults begins during another. One
// that is a single moment lasts as long as it takes to be noticed or carried out.
func (s *Scenario) Overlaps() bool {
	var busyUntil time.Duration
	var last Action
	for _, a := range s.Actions {
		length := 300 * ms
		switch a.Do {
		case Weather, Link, Delay, Finish:
			continue
		case Cut, Partition, Deafen, Mute, Freeze, Idle:
			length = a.For
		case Crash:
			length = s.Timeout
		}
		// The two directions of one link, and a crash and its restart, are one fault.
		same := a.Do == Cut && last.Do == Cut && a.A == last.B && a.B == last.A || a.Do == Restart && a.A == last.A
		if a.At < busyUntil && !same {
			return true
		}
		if a.Do == Restart {
			busyUntil = 0
		}
		busyUntil, last = max(busyUntil, a.At+length), a
	}
	return false
}
