package rollbacktest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/internal/testing/failure"
	"github.com/rollback/rollback/rollbacktest"
)

type pad struct {
	Buttons uint8
	Fire    bool
	Tilt    float32
	aim     int16
}

type duel struct {
	Frame int32
	Shots []int32
	Aim   map[int]int32
	Dice  det.Rand
	Luck  int
}

type (
	request = rollback.Request[pad, duel]
	game    = rollbacktest.Game[pad, duel]
	turn    = rollbacktest.Turn[pad, duel]
)

func newDuel() *duel { return &duel{Aim: map[int]int32{}, Dice: det.NewRand(7)} }

func (d *duel) step(r request) {
	d.Frame++
	for player, in := range r.Inputs {
		d.Aim[player] += int32(in.Input.aim)
		if in.Input.Fire {
			d.Shots = append(d.Shots[max(len(d.Shots)-4, 0):], int32(d.Dice.IntN(100)))
		}
	}
}

// duelWith returns the duel with more rules, which run before its own.
func duelWith(extra func(*duel, request)) game {
	return game{New: newDuel, Step: func(d *duel, r request) { extra(d, r); d.step(r) }}
}

var sound = duelWith(func(*duel, request) {})

func syncFailure[I, S any](t *testing.T, g rollbacktest.Game[I, S], options ...rollbacktest.Option) string {
	return failure.Of(t, func(t testing.TB) { rollbacktest.SyncTest(t, g, options...) })
}

func TestCheck(t *testing.T) {
	rollbacktest.Check(t, sound, rollbacktest.Frames(100), rollbacktest.Snapshots())
}

func TestTheWholeReport(t *testing.T) {
	text := syncFailure(t, duelWith(func(d *duel, r request) {
		if r.Resimulated && len(d.Shots) >= 2 && r.Inputs[1].Input.Buttons&4 != 0 {
			d.Luck++
		}
	}))
	assert.Equal(t, `rollbacktest: Step depends on Request.Resimulated
The first difference is in the step of frame 6:
    Luck: 0 the first time, 1 when resimulated
Peers simulate different frames again. Keep sounds and particles out of the state, with package effects.
The seed is 1. Run it again with -rollbacktest.seed=1.
Shrunk to 3 frames of input, which fail in the step of frame 2:
    frames 0 to 1: player 1 {Buttons:0 Fire:true Tilt:0 aim:0}
    frame 2: player 1 {Buttons:4 Fire:false Tilt:0 aim:0}`, text)
}

// charge has a codec that forgets half of it.
type charge struct{ Level, Peak uint8 }

func TestACodecThatLeavesSomethingOut(t *testing.T) {
	require.NoError(t, rollback.RegisterCodec(rollback.Codec[charge]{
		Copy:   func(dst, src *charge) { *dst = charge{Level: src.Level} },
		Encode: func(buf []byte, c *charge) ([]byte, error) { return append(buf, c.Level), nil },
		Decode: func([]byte, *charge) error { return nil },
	}))
	type ray struct{ Charge charge }
	text := syncFailure(t, rollbacktest.Game[bool, ray]{Step: func(r *ray, _ rollback.Request[bool, ray]) {
		r.Charge.Peak++
		r.Charge.Level = r.Charge.Peak
	}})
	assert.Regexp(t, `(?s)saving and loading the state changes how it steps.*step of frame 1:\n    Charge: .*codec`, text)
}

// A sync test session repeats the same inputs, and so cannot see this one.
func TestATraceOfAWrongPrediction(t *testing.T) {
	type door struct {
		Open     bool
		openedAt rollback.Frame `rollback:"-"`
	}
	text := syncFailure(t, rollbacktest.Game[bool, door]{Step: func(d *door, r rollback.Request[bool, door]) {
		if r.Inputs[0].Input && d.openedAt == 0 {
			d.openedAt = r.Frame + 1
		}
		d.Open = d.openedAt != 0 && r.Frame+1 >= d.openedAt
	}})
	assert.Regexp(t, `(?s)a wrong prediction leaves a trace.*Open: false without, true after a wrong prediction.*openedAt \(rollback:"-"\)`, text)
}

func TestAPanicIsShrunk(t *testing.T) {
	moves := make([]int, 200)
	text := syncFailure(t, duelWith(func(d *duel, r request) { d.Luck += moves[r.Inputs[0].Input.Buttons] }))
	assert.Regexp(t, `panicked in the step of frame \d+: runtime error: index out of range`, text)
	assert.Regexp(t, `synctest_test.go:\d+ in .*TestAPanicIsShrunk`, text)
	assert.Regexp(t, `Shrunk to 1 frame of input.*\n    frame 0: player 0 \{Buttons:2\d\d Fire:false Tilt:0 aim:0\}$`, text)
}

func TestTheSeedRepeatsAFailure(t *testing.T) {
	absent := duelWith(func(d *duel, r request) {
		for _, in := range r.Inputs {
			if in.Status == rollback.InputDisconnected && r.Resimulated {
				d.Luck++
			}
		}
	})
	text := syncFailure(t, absent, rollbacktest.Frames(50))
	require.Contains(t, text, "-rollbacktest.seed=2.")
	assert.Regexp(t, `frame 0: player \d disconnected$`, text)
	assert.Empty(t, syncFailure(t, absent, rollbacktest.Frames(50), rollbacktest.Runs(1)))
	t.Setenv("ROLLBACKTEST_SEED", "2")
	assert.Equal(t, text, syncFailure(t, absent, rollbacktest.Frames(50), rollbacktest.Runs(1)))
}

func TestARareDifferenceIsNotBlamedOnTheProbeThatMetIt(t *testing.T) {
	for _, period := range []int{150, 250, 350, 450} {
		calls := 0
		text := syncFailure(t, duelWith(func(d *duel, _ request) {
			calls++
			if calls%period == 0 {
				d.Luck++
			}
		}), rollbacktest.Frames(50))
		assert.Contains(t, text, "two runs with the same inputs differ", "period %d", period)
	}
}

func TestWhatHappensOnceInAProcess(t *testing.T) {
	greeted := false
	g := duelWith(func(d *duel, r request) {
		if r.Frame == 5 && !greeted {
			greeted, d.Luck = true, 1
		}
	})
	g.Input = func(turn) pad { return pad{} }
	text := syncFailure(t, g)
	assert.Contains(t, text, "step of frame 5:\n    Luck: 1 in one, 0 in the other")
	assert.Contains(t, text, "did not fail again")
}

func TestTheGamesOwnInputsAreNeverAltered(t *testing.T) {
	g := duelWith(func(d *duel, r request) {
		for _, in := range r.Inputs {
			assert.Contains(t, []uint8{0, 3, 6}, in.Input.Buttons)
		}
		if r.Resimulated && r.Inputs[0].Input.Buttons == 6 {
			d.Luck++
		}
	})
	g.Input = func(turn turn) pad {
		assert.EqualValues(t, turn.Frame, turn.State.Frame)
		return pad{Buttons: (turn.Last.Buttons + 3) % 9}
	}
	assert.Contains(t, syncFailure(t, g, rollbacktest.Frames(20)), "frame 0: player 0 {Buttons:6 ")
}

func TestInputsOfEveryKindAreDrawn(t *testing.T) {
	type everything struct {
		b     bool
		i     int
		u     uint
		i8    int8
		u64   uint64
		f     float64
		c     complex64
		s     string
		_     int16
		array [2]uint16
		list  []struct{ x []int32 }
	}
	seen := map[string]bool{}
	step := func(frames *int, r rollback.Request[everything, int]) {
		*frames++
		in := r.Inputs[0].Input
		for name, set := range map[string]bool{
			"bool": in.b, "negative int": in.i < 0, "large uint": in.u > 1<<31, "least int8": in.i8 == -128,
			"large uint64": in.u64 > 1<<63, "fraction": in.f > 0 && in.f < 1, "complex": imag(in.c) != 0, "text": in.s != "",
			"array": in.array[1] != 0, "nested": len(in.list) > 1 && len(in.list[1].x) > 1,
		} {
			seen[name] = seen[name] || set
		}
	}
	rollbacktest.SyncTest(t, rollbacktest.Game[everything, int]{Step: step}, rollbacktest.Runs(1))
	for name, set := range seen {
		assert.True(t, set, name)
	}
}

func TestMistakes(t *testing.T) {
	one := newDuel()
	for want, text := range map[string]string{
		"Game.Step is nil":           syncFailure(t, game{}),
		"Game.Players is 257":        syncFailure(t, game{Players: 257, Step: sound.Step}),
		"Game.New returned nil":      syncFailure(t, game{New: func() *duel { return nil }, Step: sound.Step}),
		"the same pointer twice":     syncFailure(t, game{New: func() *duel { return one }, Step: sound.Step}),
		"the number of frames is 0":  syncFailure(t, sound, rollbacktest.Frames(0)),
		"the number of runs is 0":    syncFailure(t, sound, rollbacktest.Runs(0)),
		"number of spectators is -1": syncFailure(t, sound, rollbacktest.Spectators(-1)),
		"the input type cannot be":   syncFailure(t, rollbacktest.Game[*int, int]{Step: func(*int, rollback.Request[*int, int]) {}}),
		"the state cannot be saved":  syncFailure(t, rollbacktest.Game[int, chan int]{Step: func(*chan int, rollback.Request[int, chan int]) {}}),
		"returned 2002 bytes": syncFailure(t, rollbacktest.Game[string, int]{
			Step:  func(*int, rollback.Request[string, int]) {},
			Input: func(rollbacktest.Turn[string, int]) string { return strings.Repeat("x", 2000) },
		}),
	} {
		assert.Contains(t, text, want)
	}
	t.Setenv("ROLLBACKTEST_SEED", "soon")
	assert.Contains(t, syncFailure(t, sound), `the seed is "soon"`)
}
