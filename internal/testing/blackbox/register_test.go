package blackbox_test

import (
	"container/list"
	"errors"
	"hash/fnv"
	"io"
	"math/rand"
	"sync"
	"testing"
	"text/scanner"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func inBothModes[S any](t *testing.T, g title[S], test func(t *testing.T, g title[S])) {
	t.Run("by copy", func(t *testing.T) { test(t, g) })
	g.inPlace = true
	t.Run("in place", func(t *testing.T) { test(t, g) })
}

// travels checks that a state gets through a lossy match, a late join and a
// replay's seeks, with no word from any session. It returns the states that were decoded.
func travels[S any](t *testing.T, g title[S]) (joined, sought *S) {
	v := newVenue[S](t)
	v.start("0", g, g.builder().WithLateSpectators(1))
	v.start("1", g, g.builder())
	v.run(2 * second)
	late := v.start("late", g, g.builder())
	v.run(4 * second)
	for _, s := range v.seats {
		s.isRight(t, 200)
		assert.Empty(t, s.messages())
		assert.Empty(t, eventsAt[rollback.DesyncDetectedEvent](s))
	}
	assert.Len(t, eventsAt[rollback.SnapshotLoadedEvent](late), 1)
	file := g.record(t, 200)
	whole, _ := g.open(t, file)
	require.NoError(t, whole.finish())
	return late.state, g.seeks(t, file, 170, 60, 120)
}

func TestAnUncheckedFieldIsSavedAndSentButNotCompared(t *testing.T) {
	type timings struct{ Spent, Steps int64 }
	type state struct {
		Total   int64
		Profile timings `rollback:"unchecked"`
		Steps   *int64  // into Profile
	}
	var clock int64
	g := title[state]{step: func(s *state, _ rollback.Frame, inputs [2]uint8) {
		clock++
		s.Profile.Spent += clock
		s.Profile.Steps++
		s.Total += *s.Steps * int64(inputs[0])
	}}
	g.fresh = func() *state {
		s := new(state)
		s.Steps = &s.Profile.Steps
		return s
	}
	inBothModes(t, g, func(t *testing.T, g title[state]) {
		joined, sought := travels(t, g)
		assert.Same(t, &joined.Profile.Steps, joined.Steps)
		assert.EqualValues(t, 120, sought.Profile.Steps)
	})
}

func TestAReportGivesTheLineThatExemptsAnotherPackagesField(t *testing.T) {
	type state struct{ Cursors []*scanner.Position }
	const line = `rollback.RegisterField[scanner.Position]("Offset", rollback.FieldUnchecked)`
	clock := 0
	g := title[state]{
		fresh: func() *state { return &state{[]*scanner.Position{{}}} },
		step: func(s *state, _ rollback.Frame, _ [2]uint8) {
			clock++
			s.Cursors[0].Offset = clock
		},
	}
	exemptOffset.Do(func() {
		_, err := g.syncTest(t, g.builder(), 10)
		assert.ErrorContains(t, err, line)

		v := newVenue[state](t)
		v.start("0", g, g.builder().WithDesyncDiagnosis(true))
		guest := v.start("1", g, g.builder().WithDesyncDiagnosis(true).WithSaveInPlace(true))
		v.run(4 * second)
		assert.Contains(t, eventsAt[rollback.DesyncDiagnosedEvent](guest)[0].String(), line)

		require.NoError(t, rollback.RegisterField[scanner.Position]("Offset", rollback.FieldUnchecked))
	})
	inBothModes(t, g, func(t *testing.T, g title[state]) { travels(t, g) })
}

// exemptOffset is for a test that is run twice in one process, where a registration lasts.
var exemptOffset sync.Once

func TestTypesThatTheFirstStateHoldsNeedNoRegistration(t *testing.T) {
	type token struct{ N int32 }
	type state struct {
		Dice   *rand.Rand
		Queue  *list.List
		Digest io.Writer // of a type that has no name outside its package
	}
	g := title[state]{step: func(s *state, _ rollback.Frame, inputs [2]uint8) {
		s.Queue.PushBack(&token{s.Dice.Int31n(100) + int32(inputs[0])})
		if s.Queue.Len() > 5 {
			oldest, _ := s.Queue.Remove(s.Queue.Front()).(*token)
			_, _ = s.Digest.Write([]byte{byte(oldest.N)})
		}
	}}
	g.fresh = func() *state {
		s := &state{rand.New(rand.NewSource(5)), list.New(), fnv.New64()}
		s.Queue.PushBack(&token{})
		return s
	}
	inBothModes(t, g, func(t *testing.T, g title[state]) { travels(t, g) })
}

type (
	fireball  struct{ Heat uint8 }
	frostbolt struct{ Cold uint8 }
	caster    struct{ Spells []any }
)

func casterGame(spell func(uint8) any) title[caster] {
	return title[caster]{fresh: func() *caster { return new(caster) }, step: func(c *caster, f rollback.Frame, inputs [2]uint8) {
		if f == 70 {
			c.Spells = append(c.Spells, 1, spell(inputs[0]))
		}
	}}
}

func TestATypeThatAFreshProcessLacksIsReportedAtItsFirstSave(t *testing.T) {
	inBothModes(t, casterGame(func(n uint8) any { return &fireball{n} }), func(t *testing.T, g title[caster]) {
		line := "rollback.RegisterType[*fireball]()"
		if g.inPlace {
			line = "rollback.RegisterTypeOf(new(fireball))"
		}
		recorder := rollback.NewRecorder(io.Discard, rollback.RecorderOptions{})
		for _, b := range []*rollback.SessionBuilder[uint8, caster]{
			g.builder().WithRecorder(recorder), g.builder().WithSeatToken(rollback.NewSeatToken()), g.builder().WithLateSpectators(1),
		} {
			s, err := g.syncTest(t, b, 100)
			require.NoError(t, err, "play goes on")
			reports := s.violations.Violations()
			require.Len(t, reports, 1)
			assert.EqualValues(t, 71, reports[0].Frame)
			assert.Contains(t, reports[0].Message, "caster.Spells[1] holds a *blackbox_test.fireball")
			assert.Contains(t, reports[0].Message, line)
		}
		assert.ErrorContains(t, recorder.Close(), line)

		s, err := g.syncTest(t, g.builder(), 100)
		require.NoError(t, err)
		assert.Empty(t, s.messages(), "no one else will read this state")
	})
}

func TestATypeCanBeRegisteredByExample(t *testing.T) {
	require.NoError(t, rollback.RegisterTypeOf(&caster{Spells: []any{map[string]any{"": frostbolt{}}}}))
	assert.ErrorIs(t, rollback.RegisterTypeOf(nil), rollback.ErrSerialization)
	inBothModes(t, casterGame(func(n uint8) any { return &frostbolt{n} }), func(t *testing.T, g title[caster]) { travels(t, g) })
}

type (
	breed struct {
		Speed   int32
		Evolves *breed
		Frames  []int16
		OnHit   func() // so that no copy of it can be made
	}
	pet struct {
		Kind   *breed
		Tagged *breed `rollback:"shared"`
		Speed  *int32
		Frames []int16
	}
	zoo struct {
		Pets   []pet
		Counts map[*breed]int32
		Prices map[string]int32
		Cause  error
		Score  int64
	}
)

var (
	breeds = []breed{{Speed: 1, Frames: []int16{1, 2, 3}}, {Speed: 2, Frames: []int16{4, 5}, OnHit: func() {}}}
	rare   = map[string]*breed{"dragon": {Speed: 9, Evolves: &breeds[1], Frames: []int16{6, 7}}}
	prices = map[string]int32{"hay": 3}
	errFed = errors.New("fed")

	registerZoo = sync.OnceValue(func() error {
		return errors.Join(rollback.RegisterShared("breeds", &breeds), rollback.RegisterShared("rare", rare),
			rollback.RegisterShared("prices", &prices), rollback.RegisterShared("fed", errFed))
	})
)

var zooGame = title[zoo]{
	fresh: func() *zoo { return &zoo{Counts: map[*breed]int32{}, Prices: prices} },
	step: func(z *zoo, _ rollback.Frame, inputs [2]uint8) {
		kind := []*breed{&breeds[0], &breeds[1], rare["dragon"]}[inputs[0]%3]
		z.Pets = append(z.Pets[max(len(z.Pets)-5, 0):], pet{kind, kind, &kind.Speed, kind.Frames[1:]})
		z.Counts[kind]++
		for _, p := range z.Pets {
			if p.Kind == &breeds[1] || p.Tagged == rare["dragon"] {
				z.Score += int64(*p.Speed+z.Counts[p.Kind]+z.Prices["hay"]) + int64(p.Frames[0])
			}
		}
		if errors.Is(z.Cause, errFed) {
			z.Score++
		}
		z.Cause = errFed
	},
}

func TestDefinitionsKeepTheirIdentity(t *testing.T) {
	require.NoError(t, registerZoo())
	inBothModes(t, zooGame, func(t *testing.T, g title[zoo]) {
		joined, sought := travels(t, g)
		assert.Same(t, errFed, joined.Cause)
		assert.Same(t, g.at(120).Pets[0].Kind, sought.Pets[0].Kind)
		assert.Same(t, &sought.Pets[0].Kind.Frames[1], &sought.Pets[0].Frames[0])
	})
}

func TestADifferenceNamesTheDefinitions(t *testing.T) {
	require.NoError(t, registerZoo())
	steps := 0
	g := title[pet]{fresh: func() *pet { return new(pet) }, step: func(p *pet, _ rollback.Frame, _ [2]uint8) {
		steps++
		p.Kind = []*breed{&breeds[1], rare["dragon"]}[min(steps/3, 1)]
	}}
	_, err := g.syncTest(t, g.builder(), 10)
	assert.ErrorContains(t, err, `Kind: the shared breeds[1] != the shared rare["dragon"]`)

	g.step = func(p *pet, _ rollback.Frame, _ [2]uint8) { p.Kind = new(breed) }
	_, err = g.syncTest(t, g.builder(), 10)
	assert.ErrorContains(t, err, "pet.Kind.OnHit: this is no shared definition, so it must be copied, and func() cannot")
}

func TestMistakenRegistrationsNameTheCause(t *testing.T) {
	require.NoError(t, registerZoo())
	var unfilled []breed
	for want, err := range map[string]error{
		`another shared definition, a *[]blackbox_test.breed, is named "breeds"`: rollback.RegisterShared("breeds", new(breed)),
		"is nil or empty; fill it first":                                         rollback.RegisterShared("unfilled", &unfilled),
		"is a blackbox_test.breed; give a pointer":                               rollback.RegisterShared("value", breed{}),
		"is a <nil>; give a pointer":                                             rollback.RegisterShared("nil", nil),
		"has 0 bytes; it must have 1 to 128":                                     rollback.RegisterShared("", &breeds),
		`blackbox_test.breed has no field "speed"; it has Speed, Evolves`:        rollback.RegisterField[zoo]("Pets.Kind.speed", rollback.FieldLocal),
		`"s" lies behind an interface; give RegisterFieldOf an example`:          rollback.RegisterField[zoo]("Cause.s", rollback.FieldLocal),
		"a int64 has no fields":                                                  rollback.RegisterField[zoo]("Score.X", rollback.FieldLocal),
		"it must be FieldShared, FieldLocal or FieldUnchecked":                   rollback.RegisterField[zoo]("Score", 0),
		"the example is nil":                                                     rollback.RegisterFieldOf(nil, "X", rollback.FieldLocal),
		"the function that names the roots is nil":                               rollback.RegisterRoots[zoo](nil),
		"a *int does not point to one":                                           rollback.RegisterRoots(func(*int, func(any)) {}),
	} {
		assert.ErrorIs(t, err, rollback.ErrSerialization)
		assert.ErrorContains(t, err, want)
	}
	assert.NoError(t, rollback.RegisterShared("breeds", &breeds), "again")
}
