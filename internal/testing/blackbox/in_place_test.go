package blackbox_test

import (
	"bytes"
	"flag"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

// The golden replay of version 2 is of this game, so its types and rules must never change.
type (
	hive struct {
		Bees   []*bee
		Threat map[*bee]int32
		Timers []func() bool
		Honey  int64
		spare  sync.Pool
		lock   sync.Mutex
	}
	bee struct {
		Age    int32
		Sounds int `rollback:"-"`
	}
)

var hiveGame = title[hive]{inPlace: true, step: (*hive).step, fresh: func() *hive {
	return &hive{Threat: map[*bee]int32{}, spare: sync.Pool{New: func() any { return new(bee) }}}
}}

func (h *hive) step(f rollback.Frame, inputs [2]uint8) {
	h.lock.Lock()
	defer h.lock.Unlock()
	if (int(inputs[0])+int(f))%3 == 0 {
		b, _ := h.spare.Get().(*bee)
		b.Age = 0
		h.Bees = append(h.Bees, b)
		h.Timers = append(h.Timers, func() bool {
			b.Age++
			h.Threat[b] += int32(inputs[1])
			return b.Age > 10+int32(inputs[0]%8) && h.bury(b)
		})
	}
	h.Timers = slices.DeleteFunc(h.Timers, func(timer func() bool) bool { return timer() })
}

func (h *hive) bury(b *bee) bool {
	h.Honey = h.Honey*31 + int64(h.Threat[b])
	h.Bees = slices.DeleteFunc(h.Bees, func(other *bee) bool { return other == b })
	delete(h.Threat, b)
	h.spare.Put(b)
	return true
}

type hiveBuilder = rollback.SessionBuilder[uint8, hive]

func TestAStateOfClosuresPlaysInEveryKindOfSession(t *testing.T) {
	for name, mode := range map[string]func(*hiveBuilder) *hiveBuilder{
		"rollback": func(b *hiveBuilder) *hiveBuilder { return b },
		"sparse":   func(b *hiveBuilder) *hiveBuilder { return b.WithSaveMode(rollback.SaveSparse) },
		"lockstep": func(b *hiveBuilder) *hiveBuilder { return b.WithMaxPredictionWindow(0) },
	} {
		t.Run(name, func(t *testing.T) {
			v := newVenue[hive](t)
			var files [2]bytes.Buffer
			var recorders [2]*rollback.Recorder
			for i := range files {
				recorders[i] = rollback.NewRecorder(&files[i], rollback.RecorderOptions{KeyframeInterval: 70})
			}
			build := func() *hiveBuilder { return mode(hiveGame.builder().WithDesyncDetection(7).WithDesyncDiagnosis(true)) }
			v.start("0", hiveGame, build().AddPlayer(rollback.Spectator("watcher"), 2).WithRecorder(recorders[0]))
			v.start("1", hiveGame, build())
			v.start("watcher", hiveGame, build().WithRecorder(recorders[1]))
			v.run(15 * second)
			for _, s := range v.seats {
				s.isRight(t, 100)
				assert.Empty(t, eventsAt[rollback.DesyncDetectedEvent](s))
				assert.Empty(t, s.messages())
				require.NoError(t, s.Close())
			}
			for i, recorder := range recorders {
				require.NoError(t, recorder.Close())
				hiveGame.seeks(t, files[i].Bytes(), 100, 0, 71, 70, 69, 99)
			}
		})
	}
}

var createGolden = flag.Bool("create", false, "write the golden files that do not exist")

func TestReplayVersion2KeepsPlaying(t *testing.T) {
	const path = "../../../testdata/replay/v2.replay"
	if _, err := os.Stat(path); *createGolden && err != nil {
		require.NoError(t, os.WriteFile(path, hiveGame.record(t, 300), 0o666))
	}
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.EqualValues(t, 2, file[8])
	s, _ := hiveGame.open(t, file)
	require.NoError(t, s.finish())
	s.isRight(t, 300)
}

func TestAReplayWithoutKeyframesChecksTheFirstState(t *testing.T) {
	file := hiveGame.record(t, 120)
	s, _ := hiveGame.open(t, file)
	s.state.Honey = 1
	assert.ErrorIs(t, s.finish(), rollback.ErrMismatchedChecksum)
	assert.ErrorContains(t, s.Err(), "is not the recording's frame 0")

	changed := hiveGame
	changed.step = func(h *hive, f rollback.Frame, inputs [2]uint8) {
		if h.step(f, inputs); f == 70 {
			h.Honey++
		}
	}
	s, _ = changed.open(t, file)
	var mismatch *rollback.ReplayMismatchError
	require.ErrorAs(t, s.finish(), &mismatch)
	assert.Equal(t, []rollback.Frame{100, 60, rollback.NullFrame}, []rollback.Frame{mismatch.Frame, mismatch.LastVerified, mismatch.Keyframe})
}

func TestAReplayWithoutKeyframesCanBeCopiedAcrossASeek(t *testing.T) {
	var copied bytes.Buffer
	recorder := rollback.NewRecorder(&copied, rollback.RecorderOptions{})
	session, err := hiveGame.builder().WithRecorder(recorder).StartReplaySession(bytes.NewReader(hiveGame.record(t, 120)))
	require.NoError(t, err)
	s := hiveGame.newSeat()
	s.Session = session
	require.NoError(t, s.finish())
	require.NoError(t, session.Seek(20))
	require.NoError(t, s.finish())
	require.NoError(t, recorder.Close())
	hiveGame.seeks(t, copied.Bytes(), 120, 5)
}

// fickle can be encoded at some frames and not at others.
type fickle struct {
	Total int64
	Held  any
}

func fickleGame(holdsFunc func(rollback.Frame) bool) title[fickle] {
	step := func(s *fickle, f rollback.Frame, inputs [2]uint8) {
		s.Total = s.Total*31 + int64(inputs[0]) + int64(inputs[1])
		s.Held = nil
		if holdsFunc(f + 1) {
			s.Held = func() { s.Total++ }
		}
	}
	return title[fickle]{inPlace: true, step: step, fresh: func() *fickle {
		s := new(fickle)
		step(s, -1, [2]uint8{})
		return s
	}}
}

func TestAReplayHasKeyframesWhereItCan(t *testing.T) {
	for _, odd := range []rollback.Frame{0, 1} {
		g := fickleGame(func(f rollback.Frame) bool { return f/100%2 == odd })
		file := g.record(t, 400)
		g.seeks(t, file, 390, 10, 250, 149, 150, 0, 400, 320)
		g.seeks(t, file, 160, 0)

		g.inPlace = false
		_, err := g.builder().StartReplaySession(bytes.NewReader(file))
		assert.ErrorIs(t, err, rollback.ErrIncompatibleReplay)
		assert.ErrorContains(t, err, "WithSaveInPlace(true)")
	}
}

func TestADesyncWithoutSnapshotsIsNamedAndEndsTheMatch(t *testing.T) {
	wrong := hiveGame
	wrong.step = func(h *hive, f rollback.Frame, inputs [2]uint8) {
		if h.step(f, inputs); f == 59 {
			h.Honey++
		}
	}
	v := newVenue[hive](t)
	build := func() *hiveBuilder { return hiveGame.builder().WithDesyncDiagnosis(true).WithDesyncRepair(true) }
	right := v.start("0", hiveGame, build())
	other := v.start("1", wrong, build())
	v.run(8 * second)

	for _, s := range v.seats {
		diagnosed := eventsAt[rollback.DesyncDiagnosedEvent](s)
		require.NotEmpty(t, diagnosed, s.messages())
		assert.Equal(t, "Honey", diagnosed[0].Differences[0].Path)
		assert.ErrorIs(t, s.Err(), rollback.ErrMismatchedChecksum)
	}
	assert.ErrorContains(t, other.Err(), "cannot be repaired")
	assert.ErrorIs(t, other.Err(), rollback.ErrSerialization)
	assert.ErrorContains(t, right.Err(), "left before that was repaired")

	v = newVenue[hive](t)
	right = v.start("0", hiveGame, build().WithDesyncRepair(false))
	other = v.start("1", wrong, build().WithDesyncRepair(false))
	v.run(8 * second)
	right.isRight(t, 300)
	p2p, _ := other.Session.(*rollback.P2PSession[uint8, hive])
	assert.Equal(t, rollback.StateRunning, p2p.CurrentState(), "a game may ask to play on")
	assert.ErrorIs(t, p2p.RequestResync(), rollback.ErrSerialization)
}

func TestAPlainStateIsTheSameInEitherMode(t *testing.T) {
	inPlace := all((*padBuilder).WithSaveInPlace, true)
	repair := all((*padBuilder).WithDesyncRepair, true)
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 3)
		peers := r.players(3, mode, repair, sumEvery(5), lateSpectators(1), only(0, inPlace), only(2, inPlace))
		peers[2].corruptAt(50)
		r.play(40, peers[:2]...)
		r.until("the repair", 20*second, func() bool { return peers[2].snapshots > 0 })
		peers[2].afterStep = nil
		watcher := r.spectator("late", peers[0], inPlace, sumEvery(5))
		r.play(200, peers[0], peers[1], watcher)
		assert.Equal(t, rollback.SyncInSync, peers[0].health(2).Status)
		assert.Equal(t, rollback.SyncInSync, peers[0].health(1).Status)
	})
}

func TestWhatACellCannotDoInPlace(t *testing.T) {
	for want, misuse := range map[string]func(*testing.T, *rollback.GameStateCell[hive], *hive){
		"SaveFunc cannot be used": func(_ *testing.T, cell *rollback.GameStateCell[hive], _ *hive) {
			cell.SaveFunc(func(*hive) {})
		},
		"loaded into the variable that it was saved from": func(t *testing.T, cell *rollback.GameStateCell[hive], h *hive) {
			cell.Save(h)
			assert.Nil(t, cell.Data())
			assert.False(t, cell.Load(new(hive)))
		},
	} {
		session, err := hiveGame.builder().WithNumPlayers(1).StartSyncTestSession()
		require.NoError(t, err)
		require.NoError(t, session.AddLocalInput(0, 0))
		requests, err := session.AdvanceFrame()
		require.NoError(t, err)
		misuse(t, requests[0].Cell, hiveGame.fresh())
		_, err = session.AdvanceFrame()
		assert.ErrorIs(t, err, rollback.ErrSerialization)
		assert.ErrorContains(t, err, want)
	}
}

func TestASyncTestExposesAVariableThatOnlyAClosureHolds(t *testing.T) {
	type counter struct {
		Next func() int
		Last int
	}
	g := title[counter]{inPlace: true, step: func(c *counter, _ rollback.Frame, _ [2]uint8) { c.Last = c.Next() }}
	g.fresh = func() *counter {
		n := 0
		return &counter{Next: func() int { n++; return n }}
	}
	_, err := g.syncTest(t, g.builder(), 10)
	assert.ErrorContains(t, err, "Last: 1 != 3")
}
