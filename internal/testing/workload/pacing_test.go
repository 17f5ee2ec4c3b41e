package workload

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

const ms = time.Millisecond

var jittery = socket.Conditions{Delay: 35 * ms, Jitter: 30 * ms}

// eachRace runs a variation of Drift in every way of pacing, at several phases
// between the second peer's ticks and the first's.
func eachRace(t *testing.T, vary func(*Race), check func(t *testing.T, race Race, laps []Lap)) {
	for _, pacing := range []rollback.Pacing{rollback.PaceBySkipping, rollback.PaceByInterval, rollback.PaceManually} {
		t.Run(pacing.String(), func(t *testing.T) {
			for _, phase := range []time.Duration{0, 3 * ms, 8 * ms, 14 * ms} {
				race := Drift(pacing)
				vary(&race)
				race.Seed, race.Runners[1].Phase = uint64(phase), phase
				laps, err := race.Run()
				require.NoError(t, err)
				check(t, race, laps)
			}
		})
	}
}

func four(r *Race) {
	r.Runners = append(r.Runners, Runner{Phase: 3 * ms, Late: 2}, Runner{Phase: 11 * ms})
}

func TestPeersStayLevelWithASlowOne(t *testing.T) {
	slowMachine := Runner{MostFPS: 57}
	for name, c := range map[string]struct {
		vary func(*Race)
		fps  float64
		lead float64 // frames, on average
	}{
		"slow clock":             {func(*Race) {}, 59.7, 0.15},
		"slow clock, jitter":     {func(r *Race) { r.Link = jittery }, 59.7, 0.4},
		"slow clock, four peers": {four, 59.7, 0.4},
		"unequal delays":         {func(r *Race) { r.Runners[0].Delay, r.Runners[1].Delay = 3, 1 }, 59.7, 0.15},
		"57 FPS":                 {func(r *Race) { r.Runners[1] = slowMachine }, 57, 0.2},
		"57 FPS, jitter":         {func(r *Race) { r.Runners[1], r.Link = slowMachine, jittery }, 57, 1},
		"57 FPS, four peers":     {func(r *Race) { r.Runners[1] = slowMachine; four(r) }, 57, 0.8},
	} {
		t.Run(name, func(t *testing.T) {
			eachRace(t, c.vary, func(t *testing.T, race Race, laps []Lap) {
				assert.Zero(t, laps[1].Waits, "the slowest peer waited, so they are chasing each other")
				for _, lap := range laps {
					assert.InDelta(t, 10*c.fps, lap.Frames, 3)
					assert.LessOrEqual(t, math.Abs(lap.Lead), c.lead)
					if race.Pacing == rollback.PaceByInterval {
						assert.Zero(t, lap.Waits)
						assert.Less(t, lap.Longest-lap.Shortest, ms, "the interval swings")
					}
				}
			})
		})
	}
}

func TestLevelPeersNeverWait(t *testing.T) {
	level := func(r *Race) { r.Runners[1] = Runner{} }
	for name, vary := range map[string]func(*Race){
		"two":            level,
		"four":           func(r *Race) { level(r); r.Runners = append(r.Runners, Runner{Phase: 3 * ms}, Runner{Phase: 11 * ms}) },
		"unequal delays": func(r *Race) { level(r); r.Runners[0].Delay = 4 },
	} {
		t.Run(name, func(t *testing.T) {
			eachRace(t, vary, func(t *testing.T, _ Race, laps []Lap) {
				for _, lap := range laps {
					assert.Zero(t, lap.LongestFreeze)
					assert.Equal(t, [2]time.Duration{Tick, Tick}, [2]time.Duration{lap.Shortest, lap.Longest})
				}
			})
		})
	}
}

func TestJitterAloneMakesNobodyWait(t *testing.T) {
	for seed := range uint64(10) {
		laps, err := Race{Runners: make([]Runner, 2), Link: jittery, Length: time.Minute, Seed: seed}.Run()
		require.NoError(t, err)
		assert.Zero(t, laps[0].LongestFreeze+laps[1].LongestFreeze)
	}
}

// Each peer then seems to be two frames ahead of the next, all the way round.
func TestUnevenRoutesDoNotSlowTheMatch(t *testing.T) {
	eachRace(t, func(r *Race) {
		r.Runners = make([]Runner, 3)
		r.Routes = map[[2]int]time.Duration{{0, 1}: 10 * ms, {1, 2}: 10 * ms, {2, 0}: 10 * ms, {1, 0}: 80 * ms, {2, 1}: 80 * ms, {0, 2}: 80 * ms}
	}, func(t *testing.T, _ Race, laps []Lap) {
		for _, lap := range laps {
			assert.InDelta(t, 600, lap.Frames, 1)
		}
	})
}

// Two controllers that each think themselves ahead slow a match down over minutes.
func TestALongMatchKeepsItsSpeedInAnyMixOfPacing(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and in one goroutine")
	}
	for _, first := range []rollback.Pacing{rollback.PaceBySkipping, rollback.PaceByInterval} {
		for _, others := range []rollback.Pacing{rollback.PaceBySkipping, rollback.PaceByInterval, rollback.PaceManually} {
			for seed, link := range []socket.Conditions{{Delay: 5 * ms}, {Delay: 41 * ms}, jittery} {
				for _, runners := range [][]Runner{
					{{}, {Late: 3, Phase: 4 * ms, Slow: 0.001}},
					{{Late: 4}, {Phase: 9 * ms}, {Phase: 2 * ms, Slow: 0.001}},
					{{Phase: 2 * ms, Slow: 0.001}, {Delay: 6, Slow: 0.001}, {Phase: ms, Slow: -0.003}},
				} {
					laps, err := Race{Runners: runners, Pacing: first, Others: &others, Link: link, Length: 200 * time.Second, Seed: uint64(seed)}.Run()
					require.NoError(t, err)
					assert.InEpsilon(t, 5994, laps[0].Frames, 0.003, "%v and %v, %d peers, link %d", first, others, len(runners), seed)
				}
			}
		}
	}
}
