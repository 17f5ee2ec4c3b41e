package walk_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/walk"
)

type fighter struct {
	Pos    vec
	name   string
	Target *fighter
}

type arena struct {
	Leader   *fighter
	Players  []fighter
	Scores   map[string]int
	Held     any
	Speed    float64
	Start    time.Time
	Own, Alt *vec
}

func newArena() *arena {
	a := &arena{Players: make([]fighter, 2), Scores: map[string]int{"a": 1}, Held: 1, Speed: math.NaN(), Own: &vec{}}
	a.Players[0].Target, a.Players[1].Pos.X, a.Alt = &a.Players[1], 3, a.Own
	return a
}

func TestDiffNamesTheFields(t *testing.T) {
	type d struct{ path, a, b string }
	for _, c := range []struct {
		change func(*arena)
		want   []d
	}{
		{func(a *arena) { a.Speed = -math.NaN() }, nil},
		{func(a *arena) { a.Players[1].Pos.X++ }, []d{{"Players[1].Pos.X", "3", "4"}}},
		{func(a *arena) { a.Players[0].name = "x" }, []d{{"Players[0].name", `""`, `"x"`}}},
		{func(a *arena) { a.Players = a.Players[:1] }, []d{{"Players", "len 2", "len 1"}}},
		{func(a *arena) { a.Leader = &a.Players[0] }, []d{{"Leader", "nil", "a *walk_test.fighter"}}},
		{func(a *arena) { a.Scores["a"]++ }, []d{{`Scores["a"]`, "1", "2"}}},
		{func(a *arena) { a.Scores = map[string]int{"b": 1} }, []d{{`Scores["a"]`, "1", "absent"}, {`Scores["b"]`, "absent", "1"}}},
		{func(a *arena) { a.Held = 2 }, []d{{"Held", "1", "2"}}},
		{func(a *arena) { a.Held = int8(1) }, []d{{"Held", "int(1)", "int8(1)"}}},
		{func(a *arena) { a.Speed = math.Copysign(0, -1) }, []d{{"Speed", "NaN", "-0"}}},
		{func(a *arena) { a.Start = a.Start.Add(time.Hour) }, []d{
			{"Start", "0001-01-01 00:00:00 +0000 UTC", "0001-01-01 01:00:00 +0000 UTC"},
		}},
		{func(a *arena) { a.Alt = &vec{} }, []d{{"Alt", "the same as Own", "its own memory"}}},
		{func(a *arena) { a.Alt = &vec{Y: 1} }, []d{{"Alt.Y", "0", "1"}}},
		{func(a *arena) { a.Alt = &a.Players[0].Pos }, []d{{"Alt", "the same as Own", "in element 0 of 2 of type walk_test.fighter"}}},
	} {
		changed := newArena()
		c.change(changed)
		got, err := mustWalker[arena](t).Diff(newArena(), changed, 10)
		require.NoError(t, err)
		var named []d
		for _, found := range got {
			named = append(named, d{found.Path, found.A, found.B})
		}
		assert.Equal(t, c.want, named)
	}
}

func TestDiffFindsEveryPlaceInLongRuns(t *testing.T) {
	type state struct {
		Memory [1000]byte
		Held   [2]any
	}
	a, b := state{Held: [2]any{1, 1}}, state{Held: [2]any{2, 2}}
	b.Memory[256], b.Memory[999] = 1, 2
	got, err := mustWalker[state](t).Diff(&a, &b, 10)
	require.NoError(t, err)
	assert.Equal(t, []walk.Difference{
		{Path: "Memory[256]", A: "0", B: "1"}, {Path: "Memory[999]", A: "0", B: "2"},
		{Path: "Held[0]", A: "1", B: "2"}, {Path: "Held[1]", A: "1", B: "2"},
	}, got)
}

func TestDiffIsBounded(t *testing.T) {
	var a, b [5]string
	for i := range b {
		b[i] = strings.Repeat("é", 1000)
	}
	for limit, want := range map[int]int{-1: 1, 0: 1, 3: 3, 9: 5} {
		got, err := mustWalker[[5]string](t).Diff(&a, &b, limit)
		require.NoError(t, err)
		require.Len(t, got, want)
		assert.Regexp(t, `^"é{10,20}\.\.\.é{10,20}"$`, got[0].B)
	}
}

type enum int

// A game's String method may hide a difference, or panic on a value that a peer sent.
func (e enum) String() string { return [...]string{"idle", "idle"}[e] }

func TestDiffShowsNumbersThatStringHides(t *testing.T) {
	got, err := mustWalker[[2]enum](t).Diff(&[2]enum{0, 0}, &[2]enum{1, 7}, 10)
	require.NoError(t, err)
	assert.Equal(t, []walk.Difference{{Path: "[0]", A: "idle (0)", B: "idle (1)"}, {Path: "[1]", A: "idle (0)", B: "7"}}, got)
}
