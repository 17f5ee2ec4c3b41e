package rollbacktest_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"text/scanner"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/failure"
	"github.com/rollback/rollback/rollbacktest"
)

func inPlace[S any](b *rollback.SessionBuilder[bool, S]) { b.WithSaveInPlace(true) }

// checkAll runs every check, on a golden file and a replay that it makes first.
func checkAll[S any](t *testing.T, g rollbacktest.Game[bool, S], options ...rollbacktest.Option) (golden rollbacktest.Option) {
	golden = rollbacktest.GoldenFile(filepath.Join(t.TempDir(), "game.golden"))
	options = append(options, golden, rollbacktest.Frames(100), rollbacktest.Runs(2), rollbacktest.Spectators(1))
	t.Setenv("ROLLBACKTEST_UPDATE", "1")
	rollbacktest.Golden(t, g, options...)
	t.Setenv("ROLLBACKTEST_UPDATE", "")
	rollbacktest.Check(t, g, options...)

	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{})
	recorded, configure := g, g.Configure
	var once sync.Once
	recorded.Configure = func(b *rollback.SessionBuilder[bool, S]) {
		once.Do(func() { b.WithRecorder(recorder) })
		if configure != nil {
			configure(b)
		}
	}
	rollbacktest.Match(t, recorded, rollbacktest.Frames(130))
	require.NoError(t, recorder.Close())
	path := filepath.Join(t.TempDir(), "match.replay")
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
	rollbacktest.SyncTest(t, g, rollbacktest.Replay(path))
	return golden
}

type (
	tower struct {
		Timers []func()
		Threat map[*creep]int
		Score  int
	}
	creep        struct{ Health int }
	towerRequest = rollback.Request[bool, tower]
)

func towerWith(spawn func(*tower) *creep, bury func(*creep)) rollbacktest.Game[bool, tower] {
	step := func(w *tower, r towerRequest) {
		if r.Inputs[0].Input {
			c := spawn(w)
			c.Health = int(r.Frame)
			w.Threat[c] = 1
			w.Timers = append(w.Timers, func() {
				w.Score += c.Health
				delete(w.Threat, c)
				bury(c)
			})
		}
		if len(w.Timers) > 3 {
			w.Timers[0]()
			w.Timers = w.Timers[1:]
		}
	}
	return rollbacktest.Game[bool, tower]{New: func() *tower { return &tower{Threat: map[*creep]int{}} }, Step: step, Configure: inPlace[tower]}
}

func newCreep(*tower) *creep { return new(creep) }

func TestEveryCheckSavesInPlaceIfConfigureSaysSo(t *testing.T) {
	g := towerWith(newCreep, func(*creep) {})
	golden := checkAll(t, g)
	changed := towerWith(func(w *tower) *creep { w.Score++; return new(creep) }, func(*creep) {})
	assert.Contains(t, failure.Of(t, func(t testing.TB) { rollbacktest.Golden(t, changed, golden, rollbacktest.Frames(100)) }), "Score: 0 recorded, 1 here")
	assert.Contains(t, syncFailure(t, g, rollbacktest.Snapshots()), "cannot be put into a snapshot")

	g.Configure = nil
	assert.Contains(t, syncFailure(t, g), "WithSaveInPlace(true)")
}

func TestMemoryThatTwoSessionsChange(t *testing.T) {
	var free []*creep
	pooled := towerWith(func(*tower) (c *creep) {
		if len(free) == 0 {
			return new(creep)
		}
		c, free = free[len(free)-1], free[:len(free)-1]
		return c
	}, func(c *creep) { free = append(free, c) })
	assert.Regexp(t, "two sessions both change the memory of (a rollbacktest_test.creep|tower.Threat)", syncFailure(t, pooled))

	type state struct {
		Score int
		Stats *struct{ Steps int } `rollback:"unchecked"`
	}
	stats := new(struct{ Steps int })
	counted := rollbacktest.Game[bool, state]{
		New: func() *state { return &state{Stats: stats} }, Step: func(s *state, _ rollback.Request[bool, state]) { s.Stats.Steps++ }, Configure: inPlace[state],
	}
	assert.Regexp(t, "(?s)two sessions both change the memory of state.Stats, .*RegisterShared", syncFailure(t, counted))
}

func TestAVariableThatOnlyAClosureHolds(t *testing.T) {
	type state struct {
		Next func() int
		Last int
	}
	g := rollbacktest.Game[bool, state]{Step: func(s *state, _ rollback.Request[bool, state]) { s.Last = s.Next() }, Configure: inPlace[state]}
	g.New = func() *state {
		n := 0
		return &state{Next: func() int { n++; return n }}
	}
	assert.Regexp(t, "(?s)Last: .*only a closure captures", syncFailure(t, g))
}

func TestTheReportGivesTheLineThatExemptsAField(t *testing.T) {
	type state struct{ At scanner.Position }
	steps := 0
	text := syncFailure(t, rollbacktest.Game[bool, state]{Step: func(s *state, _ rollback.Request[bool, state]) {
		steps++
		s.At.Column = steps
	}})
	assert.Contains(t, text, "\n    "+`rollback.RegisterField[scanner.Position]("Column", rollback.FieldUnchecked)`+"\n")
}

type (
	kind struct{ Armour int }
	lair struct {
		Boss       *kind
		Age, Score int
	}
)

// lairGame compares a definition once, at a frame.
func lairGame(kinds []kind, at rollback.Frame) rollbacktest.Game[bool, lair] {
	return rollbacktest.Game[bool, lair]{
		New: func() *lair { return &lair{Boss: &kinds[1]} },
		Step: func(l *lair, r rollback.Request[bool, lair]) {
			l.Age++
			if r.Frame == at && l.Boss == &kinds[1] {
				l.Score++
			}
		},
	}
}

// logged keeps what a passing check says.
type logged struct {
	testing.TB
	text string
}

func (l *logged) Logf(format string, args ...any) { l.text += fmt.Sprintf(format, args...) }

var registeredKinds = []kind{{1}, {2}}

func TestADefinitionThatALoadCopies(t *testing.T) {
	const advice = `lair.Boss points to memory that every state shares.*rollback.RegisterShared\(`
	kinds := []kind{{1}, {2}}
	for _, at := range []rollback.Frame{40, 1300} {
		assert.Regexp(t, fmt.Sprintf("(?s)step of frame %d:\n    Score: 1 without, 0 after a load.*%s", at, advice), syncFailure(t, lairGame(kinds, at)))
	}

	never := &logged{TB: t}
	rollbacktest.SyncTest(never, lairGame(kinds, -1), rollbacktest.Runs(1))
	assert.Regexp(t, "(?s)"+advice+".*no difference in 6000 frames", never.text)

	require.NoError(t, rollback.RegisterShared("kinds", registeredKinds))
	quiet := &logged{TB: t}
	rollbacktest.SyncTest(quiet, lairGame(registeredKinds, 40), rollbacktest.Runs(1), rollbacktest.Snapshots())
	assert.Empty(t, quiet.text)
}

// A console keeps its memory where no save can see it, and serializes that itself.
type (
	console struct {
		Image  []byte
		Cycles int     // differs between peers, and is not in the game's checksum
		core   [2]byte `rollback:"-"`
	}
	consoleRequest = rollback.Request[bool, console]
)

func consoleGame(kept int) rollbacktest.Game[bool, console] {
	cycles := 0
	return rollbacktest.Game[bool, console]{
		Step: func(c *console, r consoleRequest) {
			if r.Inputs[0].Input {
				c.core[0]++
			}
			c.core[1] += c.core[0]
		},
		Save: func(c *console, r consoleRequest) {
			cycles++
			r.Cell.SaveFunc(func(dst *console) { *dst = console{Image: append(dst.Image[:0], c.core[:]...), Cycles: cycles} })
			r.Cell.SetChecksum(uint64(c.core[0])<<8 | uint64(c.core[1]))
		},
		Load: func(c *console, r consoleRequest) { copy(c.core[:kept], r.Cell.Data().Image) },
	}
}

func TestAGameThatSavesItself(t *testing.T) {
	checkAll(t, consoleGame(2), rollbacktest.Snapshots())

	forgetful := consoleGame(1)
	assert.Regexp(t, `(?s)a rollback does not restore everything.*Image\[1\]`, syncFailure(t, forgetful))
	assert.Regexp(t, `(?s)desynced in a match.*Image\[1\]`, failure.Of(t, func(t testing.TB) { rollbacktest.Match(t, forgetful) }))

	forgetful.Save = func(*console, consoleRequest) {}
	assert.Contains(t, syncFailure(t, forgetful), "Game.Save called neither Save nor SaveFunc")
}
