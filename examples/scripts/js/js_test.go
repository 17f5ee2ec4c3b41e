package js_test

import (
	"bytes"
	"sync"
	"testing"

	"github.com/dop251/goja"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/rollbacktest"
)

const rules = `
class Unit {
  #memory = 0;
  constructor(id) { this.id = id; this.health = 20 + id % 7; this.brain = this.think(); this.brain.next(); }
  *think() { for (;;) this.#memory = (this.#memory * 31 + (yield this.#memory)) % 1009; }
}
const counter = (n => () => ++n)(0);
const names = new Map(), seen = new Set(), heat = new Float64Array(8);
let units = [], log = "", total = 0, made = 0;

function step(a, b) {
  if (units.length < 6) {
    const unit = new Unit(made = counter());
    names.set(unit, "u" + made);
    units.push(unit);
    Promise.resolve(made).then(n => { total += n; });
  }
  units = units.filter((unit, i) => {
    const thought = unit.brain.next(a + 2 * b + i).value;
    total = (total + thought) % 1000003;
    heat[thought % 8] += 0.5;
    seen.has(thought) ? seen.delete(thought) : seen.add(thought);
    unit["k" + thought % 5] = thought;
    try {
      if ((unit.health -= thought % 3) <= 0) throw unit;
    } catch (dead) {
      log = (log + names.get(dead) + JSON.stringify(Object.keys(dead).slice(3))).slice(-60).replace(/u(\d)/g, "v$1");
      names.delete(dead);
      return false;
    }
    return true;
  }).sort((x, y) => x.health - y.health || x.id - y.id);
  report(total + seen.size + heat[total % 8] * 2, made, log);
}`

type world struct {
	VM          *goja.Runtime `rollback:"unchecked"`
	step        goja.Callable
	Total, Made int64
	Log, Fault  string
}

type (
	builder = rollback.SessionBuilder[uint8, world]
	request = rollback.Request[uint8, world]
)

func newWorld() *world {
	w := &world{VM: goja.New()}
	w.note(w.VM.Set("report", func(total, made int64, log string) {
		w.Total = total
		w.Made = made
		w.Log = log
	}))
	_, err := w.VM.RunString(rules)
	w.note(err)
	w.step, _ = goja.AssertFunction(w.VM.Get("step"))
	return w
}

func (w *world) note(err error) {
	if err != nil && w.Fault == "" {
		w.Fault = err.Error()
	}
}

func (w *world) advance(r request) {
	_, err := w.step(nil, w.VM.ToValue(r.Inputs[0].Input), w.VM.ToValue(r.Inputs[1].Input))
	w.note(err)
}

func gameOf(configure func(*builder)) rollbacktest.Game[uint8, world] {
	return rollbacktest.Game[uint8, world]{
		New: newWorld, Step: (*world).advance,
		Configure: func(b *builder) { configure(b.WithSaveInPlace(true)) },
	}
}

func TestALossyMatchEqualsAStraightRun(t *testing.T) {
	for name, configure := range map[string]func(*builder){
		"rollback": func(*builder) {},
		"sparse":   func(b *builder) { b.WithSaveMode(rollback.SaveSparse) },
		"lockstep": func(b *builder) { b.WithMaxPredictionWindow(0) },
	} {
		t.Run(name, func(t *testing.T) {
			result := rollbacktest.Match(t, gameOf(configure), rollbacktest.Frames(300), rollbacktest.Spectators(1))
			assert.Empty(t, result.State.Fault)
			assert.Greater(t, result.State.Made, int64(20))
			assert.Contains(t, result.State.Log, "v")
			assert.Equal(t, name == "lockstep", result.Stats[0].Rollbacks == 0)
		})
	}
}

// Under the race detector, this shows that two runtimes share nothing through the saver.
func TestSyncTestsOnTwoGoroutines(t *testing.T) {
	var wg sync.WaitGroup
	for seed := range uint64(2) {
		wg.Go(func() {
			t.Run("", func(t *testing.T) {
				rollbacktest.SyncTest(t, gameOf(func(*builder) {}), rollbacktest.Frames(100), rollbacktest.Runs(1), rollbacktest.Seed(seed))
			})
		})
	}
	wg.Wait()
}

func TestAReplaySeeksBackwards(t *testing.T) {
	var file bytes.Buffer
	newBuilder := func() *builder { return rollback.NewSessionBuilder[uint8, world]().WithSaveInPlace(true) }
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{KeyframeInterval: 50})
	session, err := newBuilder().WithRecorder(recorder).StartSyncTestSession()
	require.NoError(t, err)
	w, totals := newWorld(), []int64{0}
	input := func(h rollback.PlayerHandle) uint8 { return uint8(session.CurrentFrame()/7) + uint8(h) }
	for range 200 {
		require.NoError(t, rollback.Tick(session, w, input, (*world).advance))
		totals = append(totals, w.Total)
	}
	require.NoError(t, session.Close())
	require.NoError(t, recorder.Close())

	replay, err := newBuilder().StartReplaySession(&file)
	require.NoError(t, err)
	w = newWorld()
	for _, f := range []rollback.Frame{200, 3, 120, 0, 199} {
		require.NoError(t, replay.Seek(f))
		for replay.Seeking() {
			require.NoError(t, rollback.Tick(replay, w, nil, (*world).advance))
		}
		assert.Equal(t, totals[f], w.Total, f)
	}
	assert.NoError(t, replay.Close())
}
