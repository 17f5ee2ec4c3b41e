package starsim

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

const ms = time.Millisecond

func TestSeeds(t *testing.T) {
	kinds := map[Kind]bool{}
	for seed := range uint64(200) {
		w, err := Play(Generate(seed+1), nil)
		require.NoError(t, err)
		for _, f := range w.Faults {
			kinds[f.Kind] = true
		}
	}
	assert.Len(t, kinds, int(numKinds))
}

func TestSeedsWithTroubleRoundTheEnd(t *testing.T) {
	outcomes := map[rollback.Outcome]bool{}
	for seed := range uint64(1000) {
		w, err := Play(GenerateEnd(seed+1), nil)
		require.NoError(t, err)
		outcomes[w.Seated[0].result.Outcome] = true
	}
	assert.Len(t, outcomes, int(rollback.Agreed)+1)
}

func TestTheOracleSeesAStateFromTheLosingSide(t *testing.T) {
	w := New(match(3))
	w.Run(4 * time.Second)
	w.Seated[0].State.WrongSince = 1
	w.Seated[0].checkDonor()
	assert.ErrorContains(t, w.Check(), "has been wrong since frame 1")
}

func TestSessionsKeepTheirContractWhateverTheArbiterSends(t *testing.T) {
	blamed := 0
	for seed := range uint64(300) {
		w := New(Generate(seed))
		w.garble = math.SmallestNonzeroFloat64 // so that the lines learn their keys
		w.Run(time.Duration(seed%4) * time.Second)
		w.garble = 0.05
		w.Run(w.Now + 2*time.Second)
		require.Empty(t, w.problems, seed)
		if errors.Is(w.Seated[0].Session.Err(), rollback.ErrHostLost) {
			blamed++
		}
	}
	assert.Greater(t, blamed, 20)
}

func TestASeedPlaysTheSameEachTime(t *testing.T) {
	a, _ := Play(Generate(7), nil)
	b, _ := Play(Generate(7), nil)
	assert.Equal(t, a.Seated[0].frames, b.Seated[0].frames)
}

// match is one of so many single players at 60 FPS, which lasts until its faults are over.
func match(seats int, faults ...Fault) Scenario {
	s := Scenario{Seed: 1, FPS: 60, Delay: 1, SumInterval: 60, Faults: faults}
	for range seats {
		s.Seats = append(s.Seats, 1)
	}
	for _, f := range faults {
		s.Length = max(s.Length, f.At+f.For)
	}
	return s
}

func play(t *testing.T, s Scenario) *World {
	t.Helper()
	w, err := Play(s, nil)
	require.NoError(t, err)
	return w
}

func TestTheOracleSeesEachBrokenPromise(t *testing.T) {
	for want, plant := range map[string]func(w *World, p *Process){
		"in frame 100, and": func(_ *World, p *Process) { p.frames[100].row[2].Serial++ },
		"was never played":  func(_ *World, p *Process) { p.given[1][3] = 1 << 30 },
		"differs from":      func(w *World, p *Process) { p.corruptAt = w.frame + 20 },
		"has not played":    func(_ *World, p *Process) { p.tickAt = time.Hour },
		"leaving false":     func(_ *World, p *Process) { _ = p.Session.Close() },
		"has input":         func(w *World, _ *Process) { w.serials[1] = 0 },
		"behind":            func(w *World, _ *Process) { w.Processes[3].tickAt = time.Hour },
		"was replaced":      func(_ *World, p *Process) { p.Events = append(p.Events, rollback.InputReplacedEvent{}) },
		"confirmed frame 10": func(_ *World, p *Process) {
			p.step(rollback.Request[Input, State]{Frame: 10, Inputs: []rollback.PlayerInput[Input]{{Status: rollback.InputDisconnected}}})
		},
		"stalled": func(w *World, _ *Process) {
			w.Net.Cut(arbiterAddr, "process1:1")
			w.Run(w.Now + 300*ms)
			w.Net.Heal(arbiterAddr, "process1:1")
		},
	} {
		w := New(match(3, Fault{Kind: Watch}))
		w.Run(4 * time.Second)
		require.NoError(t, w.Check())
		plant(w, w.Seated[1])
		w.Run(7 * time.Second)
		assert.ErrorContains(t, w.Check(), want)
	}
}
