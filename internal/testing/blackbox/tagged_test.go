package blackbox_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

type sprite struct{ size int }

type sheep struct {
	Wool   int
	Sprite *sprite `rollback:"shared"`
}

type pasture struct {
	Grass  int
	Level  *sprite `rollback:"shared"`
	Leader *sheep
	ByName map[string]sheep
	Stray  any
	Flock  []sheep
}

// pastureGame reads every shared field in each step. One that is nil panics, and a wrong one desyncs.
func pastureGame(flock ...int) title[pasture] {
	return title[pasture]{
		fresh: func() *pasture {
			p := &pasture{
				Level: &sprite{1}, Leader: &sheep{Sprite: &sprite{2}}, Stray: sheep{Sprite: &sprite{3}},
				ByName: map[string]sheep{"a": {Sprite: &sprite{4}}, "b": {Sprite: &sprite{5}}},
			}
			for _, size := range flock {
				p.Flock = append(p.Flock, sheep{Sprite: &sprite{size}})
			}
			return p
		},
		step: func(p *pasture, _ rollback.Frame, inputs [2]uint8) {
			stray, _ := p.Stray.(sheep)
			for i, s := range append([]sheep{*p.Leader, stray, p.ByName["a"], p.ByName["b"]}, p.Flock...) {
				p.Grass += (i+1)*s.Sprite.size*p.Level.size + int(inputs[i%2])
			}
		},
	}
}

// repaired plays a match whose second player goes wrong once, and returns that player.
func repaired[S any](t *testing.T, g title[S], spoil func(*S), afterTick func(*seat[S])) *seat[S] {
	v := newVenue[S](t)
	v.start("0", g, g.builder())
	s := v.start("1", faulty(g, 70, spoil), g.builder())
	for i := 0; i < 5*second && s.CurrentState() != rollback.StateEnded; i++ {
		v.run(1)
		afterTick(s)
	}
	require.NotEmpty(t, eventsAt[rollback.SnapshotLoadedEvent](s))
	s.game = g
	return s
}

func overgraze(p *pasture) { p.Grass++ }

func TestARepairKeepsTheSharedFields(t *testing.T) {
	inBothModes(t, pastureGame(), func(t *testing.T, g title[pasture]) {
		repaired(t, g, overgraze, func(*seat[pasture]) {}).isRight(t, 250)
		travels(t, g)
	})
}

func TestARepairKeepsASharedFieldThatIsTheSameThroughoutASlice(t *testing.T) {
	type herd struct{ Flock []sheep }
	inBothModes(t, title[herd]{
		fresh: func() *herd { return &herd{[]sheep{{Sprite: &sprite{3}}}} },
		step: func(h *herd, f rollback.Frame, _ [2]uint8) {
			h.Flock[0].Wool += h.Flock[len(h.Flock)-1].Sprite.size
			h.Flock = append(h.Flock[:1+int(f)%len(h.Flock)], h.Flock[0])
		},
	}, func(t *testing.T, g title[herd]) {
		repaired(t, g, func(h *herd) { h.Flock[0].Wool++ }, func(*seat[herd]) {}).isRight(t, 250)
	})
}

func TestASharedFieldThatCannotBeKeptIsAttachedOrNamed(t *testing.T) {
	inBothModes(t, pastureGame(6, 7), func(t *testing.T, g title[pasture]) {
		s := repaired(t, g, overgraze, func(*seat[pasture]) {})
		assert.ErrorIs(t, s.Err(), rollback.ErrSerialization)
		assert.ErrorContains(t, s.Err(), "sheep.Sprite")

		repaired(t, g, overgraze, func(s *seat[pasture]) {
			for i := range s.state.Flock {
				s.state.Flock[i].Sprite = &sprite{6 + i}
			}
		}).isRight(t, 250)
	})
}

func TestASnapshotInPlaceKeepsALocalFieldBehindAPointer(t *testing.T) {
	type hero struct {
		X      int
		Camera *sprite `rollback:"-"`
	}
	type stage struct{ Heroes [2]*hero }
	g := title[stage]{
		inPlace: true,
		fresh:   func() *stage { return &stage{[2]*hero{{Camera: &sprite{1}}, {Camera: &sprite{2}}}} },
		step:    func(s *stage, _ rollback.Frame, inputs [2]uint8) { s.Heroes[0].X += int(inputs[0]) },
	}
	s := repaired(t, g, func(s *stage) { s.Heroes[1].X++ }, func(*seat[stage]) {})
	s.isRight(t, 250)
	assert.Equal(t, []*sprite{{1}, {2}}, []*sprite{s.state.Heroes[0].Camera, s.state.Heroes[1].Camera})
}

func TestASharedFieldOfAnObjectThatTheJoinerNeverHadIsAttachedOrNamed(t *testing.T) {
	type herd struct{ Flock []sheep }
	inBothModes(t, title[herd]{
		fresh: func() *herd { return new(herd) },
		step: func(h *herd, f rollback.Frame, _ [2]uint8) {
			if f == 10 {
				h.Flock = []sheep{{Sprite: &sprite{3}}}
			}
			for i, s := range h.Flock {
				h.Flock[i].Wool += s.Sprite.size
			}
		},
	}, func(t *testing.T, g title[herd]) {
		rejoined := func(afterTick func(*herd)) *seat[herd] {
			v := newVenue[herd](t)
			v.start("0", g, g.builder().WithSeatToken(tokenOf(0)))
			s := v.start("1", g, g.builder().WithSeatToken(tokenOf(1)))
			v.run(second)
			s = restart(v, s, "1", g.builder().WithSeatToken(tokenOf(1)))
			for range 4 * second {
				v.run(1)
				afterTick(s.state)
			}
			return s
		}
		s := rejoined(func(*herd) {})
		assert.ErrorIs(t, s.Err(), rollback.ErrSerialization)
		assert.ErrorContains(t, s.Err(), "sheep.Sprite")

		rejoined(func(h *herd) {
			for i := range h.Flock {
				h.Flock[i].Sprite = &sprite{3}
			}
		}).isRight(t, 200)
	})
}
