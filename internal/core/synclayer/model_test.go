package synclayer

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/testing/allocs"
)

const modelPlayers = 3

type modelState struct {
	frame base.Frame
	hash  uint64
}

func (s *modelState) mix(input []byte) {
	for _, b := range input {
		s.hash = s.hash*31 + uint64(b)
	}
	s.hash = s.hash*31 + uint64(len(input))
}

// model is a game whose state is a hash of all inputs. Beside it runs one that
// is given only the true inputs.
type model struct {
	t           testing.TB
	layer       *SyncLayer
	live, truth modelState
	cells       [base.MaxWindow + 1]modelState
	inputs      [8][]byte
}

func newModel(t testing.TB, cfg Config) *model {
	cfg.Players, cfg.QueueLength, cfg.Zero = modelPlayers, cfg.Window+QueueSlack, make([]byte, 4)
	m := &model{t: t, layer: New(cfg)}
	for i, size := range []int{4, 4, 0, 1, 6, 6, 8, 20} {
		m.inputs[i] = bytes.Repeat([]byte{byte(i)}, size)
	}
	return m
}

func (m *model) input(player int, f base.Frame) []byte {
	return m.inputs[(int(f)/(2+player)*(2*player+1))%len(m.inputs)]
}

func (m *model) check(ok bool, what string, f base.Frame) {
	if !ok {
		m.t.Fatalf("%s at frame %d, with %+v", what, f, m.layer.cfg)
	}
}

func (m *model) Save(f base.Frame, cell Cell, _ bool) {
	m.check(m.live.frame == f, "a save of another frame", f)
	m.cells[cell] = m.live
}

func (m *model) Load(f base.Frame, cell Cell) {
	m.live = m.cells[cell]
	m.check(m.live.frame == f, "a load of another frame", f)
}

func (m *model) Advance(f base.Frame, inputs Inputs, again bool) {
	m.check(m.live.frame == f && again == (f < m.layer.Current()), "an advance out of order", f)
	for player := range modelPlayers {
		input, status := inputs.Input(player, f)
		m.check((status == Confirmed) == (f < m.layer.Next(player)), "a wrong status", f)
		m.live.mix(input)
	}
	m.live.frame++
}

// tick receives some inputs of one remote player, and advances if it can.
func (m *model) tick(player, frames int) {
	l := m.layer
	for range frames {
		l.Add(player, m.input(player, l.Next(player)))
	}
	l.Confirm()
	for f, cell, ok := l.Collect(); ok; f, cell, ok = l.Collect() {
		m.check(f == m.truth.frame && (cell != NoCell) == l.kept(f), "collected out of order", f)
		m.check(cell == NoCell || m.cells[cell] == m.truth, "a final state that is wrong", f)
		for player := range modelPlayers {
			input, _ := l.Final(player, f)
			m.check(bytes.Equal(input, m.input(player, f)), "a final input that is wrong", f)
			m.truth.mix(input)
		}
		m.truth.frame++
	}
	if l.Next(0) == l.Current() {
		l.Add(0, m.input(0, l.Current()))
	}
	if l.CanAdvance() {
		depth := l.Advance(m)
		if l.spaced {
			depth -= MaxSpacing - 1
		}
		m.check(l.cfg.Sparse || depth <= l.cfg.Window, "a rollback past the window", l.Current())
	}
}

// play follows a schedule of arrivals, then lets everything arrive.
func play(t *testing.T, window, sums uint8, sparse bool, schedule []byte) {
	m := newModel(t, Config{Window: int(window % 12), SumInterval: int(sums%9) + 1, KeyInterval: 50, Sparse: sparse})
	for _, b := range schedule {
		// The burst is longer than a queue starts out.
		m.tick(1+int(b&1), []int{0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 4, 40}[int(b>>1)%12])
	}
	end := m.layer.Current()
	for i := range 60 {
		m.tick(1+i%2, 8)
	}
	require.Greater(t, m.truth.frame, end)
}

func TestCollectedStatesAreThoseOfTheTrueInputs(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		schedule := make([]byte, 300)
		for j := range schedule {
			schedule[j] = byte(rng.IntN(20 + i%3*2))
		}
		play(t, uint8(rng.Uint32()), uint8(rng.Uint32()), i%2 == 0, schedule)
	}
}

func TestSpacedSavesGiveTheSameStatesAsTheSpacingChanges(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 200 {
		m := newModel(t, Config{Window: rng.IntN(12), SumInterval: 1 + rng.IntN(70), Landmarks: i%2 == 0, Sparse: i%10 == 0})
		m.layer.HoldLandmarks(i % 40)
		for range 400 {
			if rng.IntN(20) == 0 {
				m.layer.SetSpacing(rng.IntN(1 + []int{1, MaxSpacing}[min(i%4, 1)]))
			}
			m.tick(1+rng.IntN(2), []int{0, 0, 1, 1, 2, 2, 3, 4, 9}[rng.IntN(9)])
		}
		require.Greater(t, m.truth.frame, base.Frame(100))
		require.LessOrEqual(t, len(m.layer.cells.frames), m.layer.cfg.Window+MaxSpacing+6, "cells")
	}
}

func FuzzArrivals(f *testing.F) {
	f.Add(uint8(8), uint8(3), false, []byte{0, 1, 0, 6, 7, 0, 0, 22, 20, 23})
	f.Add(uint8(3), uint8(0), true, []byte{0, 1, 0, 6, 7, 0, 0, 22, 20, 23})
	f.Fuzz(play)
}

func TestRollbacksDoNotAllocate(t *testing.T) {
	for _, sparse := range []bool{false, true} {
		m := newModel(t, Config{Window: 8, SumInterval: 60, Sparse: sparse})
		assert.Zero(t, allocs.PerRun(1, func() {
			for i := range 5000 {
				player := 1 + i%2
				m.tick(player, int(m.layer.Current()-m.layer.Next(player))-2)
			}
		}))
		assert.Greater(t, m.truth.frame, base.Frame(4900))
	}
}
