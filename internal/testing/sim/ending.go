package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// GenerateEnding returns a seed's scenario of a match that finishes, with its trouble round the end.
func GenerateEnding(seed uint64) *Scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0xe2d)), Scenario: &Scenario{Match: Match{Seed: seed}}}
	g.settings()
	g.InputBytes = min(g.InputBytes, 40)
	g.Timeout = pick(g, g.Timeout, 1500*ms)
	g.Repair = g.SumInterval > 0 && g.chance(80)
	g.Heal = 1200 * ms
	if g.chance(60) {
		g.enableSnapshots()
	}
	g.add(Action{Do: Weather, Latency: g.between(0, pick(g, 20*ms, 60*ms)), Jitter: g.between(0, pick(g, 0, 15*ms)), Loss: pick(g, 0, 0, 2, 10, 25)})

	// The end is called some frames ahead, so that faults can come just before it too.
	end, lead := g.between(700*ms, pick(g, 1200*ms, 1200*ms, 4000*ms)), 20
	g.add(Action{At: end, Do: Finish, A: g.IntN(2), B: lead})
	verbs := []Verb{Cut, Partition, Partition, Deafen, Mute, Freeze, Idle, Crash, Crash, Leave, Leave, Close, Kick, Desync, Desync}
	if g.Tokens {
		verbs = append(verbs, Restart, Restart, Restart, Restart, Resync)
	}
	g.Heal = end + 2*g.Timeout + g.Reconnect
	last, desyncs := end, 0
	for range 1 + g.IntN(5) {
		a := Action{At: end + g.between(150*ms, 650*ms), Do: pick(g, verbs...), A: g.peer(), For: g.between(0, pick(g, 300*ms, g.Heal-end))}
		if g.chance(30) {
			a.At = g.between(400*ms, end)
		}
		if a.Do == Desync {
			desyncs++
		}
		if a.Do != Desync || desyncs <= 2 {
			g.detail(a)
		}
	}
	for _, a := range g.Actions {
		last = max(last, a.At+a.For)
	}
	g.Heal = min(g.Heal, last)
	slices.SortStableFunc(g.Actions, func(a, b Action) int { return cmp.Compare(a.At, b.At) })
	g.addPauses(30)
	return g.Scenario
}

func (s *Scenario) finishes() bool {
	return slices.ContainsFunc(s.Actions, func(a Action) bool { return a.Do == Finish })
}
