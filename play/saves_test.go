package play_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay/server"
)

func levelOf(size int) []byte {
	level := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(level) // it never fails
	return level
}

// withAndWithoutArbiter gives each test a world, and what opens a room there.
func withAndWithoutArbiter(t *testing.T, test func(t *testing.T, w *world, host func(string) play.Options)) {
	for _, arbiter := range []bool{false, true} {
		t.Run(fmt.Sprint("arbiter ", arbiter), func(t *testing.T) {
			w := newWorld(t)
			w.diskKeepsUp = true
			test(t, w, func(name string) play.Options {
				options := w.options(name)
				options.Room.Arbiter = arbiter
				return options
			})
		})
	}
}

// saved has a match saved, and returns the event that says how that went.
func (w *world) saved(m *match, file string) play.Event {
	m.Events()
	m.Save(file)
	w.run(w.period)
	events := m.Events()
	i := slices.IndexFunc(events, func(e play.Event) bool { return e.Kind == play.EventSaved })
	require.GreaterOrEqual(w.t, i, 0)
	return events[i]
}

func (w *world) files(pattern string) []string {
	files, err := filepath.Glob(filepath.Join(w.dir, pattern))
	require.NoError(w.t, err)
	return slices.DeleteFunc(files, func(name string) bool { return filepath.Ext(name) == ".lock" })
}

func TestTheHostsLevelReachesEveryoneWithProgress(t *testing.T) {
	withAndWithoutArbiter(t, func(t *testing.T, w *world, hosting func(string) play.Options) {
		level, options, recording := levelOf(1<<20), hosting("Al"), new(file)
		options.Content = level
		host := w.add(play.Host(game, options))
		w.reach(play.Lobby, second, host)
		options = w.options("Bo")
		options.Content = []byte("only the host's counts")
		options.Record = func() (io.WriteCloser, error) { return recording, nil }
		guest := w.add(play.Join(game, host.Code(), options))
		w.reach(play.Loading, second, guest)
		var shown []string
		for end := w.now.Add(30 * second); guest.Phase() == play.Loading && w.now.Before(end); w.run(w.period) {
			require.Nil(t, guest.State())
			require.Regexp(t, `^Loading(: \d+%)?$`, guest.Status())
			shown = append(shown, guest.Status())
		}
		assert.Greater(t, len(slices.Compact(shown)), 5, "a bar would move")
		watcher := w.add(play.Watch(game, host.Code(), w.options("Cy")))
		w.reach(play.Finished, 30*second, host, guest, watcher)
		assert.Equal(t, rollback.Agreed, resultOf(host).Outcome)
		for _, m := range []*match{host, guest, watcher} {
			assert.Equal(t, xxhash.Sum64(level), m.State().Level)
		}
		want := *guest.State()
		guest.Close()
		replay := w.add(play.Replay(game, recording, play.Options{Clock: w.clock}))
		w.reach(play.Finished, 11*second, replay)
		assert.Equal(t, want, *replay.State())

		host.Rematch()
		guest = w.add(play.Join(game, host.Code(), w.options("Bo")))
		w.reach(play.Playing, 30*second, host, guest)
		assert.Equal(t, xxhash.Sum64(level), guest.State().Level, "a rematch keeps it")
		require.True(t, host.StartWith([]byte("the next level"), ""))
		w.reach(play.Finished, 30*second, host, guest)
		host.Rematch()
		guest.Rematch()
		w.reach(play.Playing, 5*second, host, guest)
		assert.Equal(t, xxhash.Sum64String("the next level"), guest.State().Level)
	})
}

func TestOtherAndFewerPlayersGoOnFromAGuestsSave(t *testing.T) {
	withAndWithoutArbiter(t, func(t *testing.T, w *world, hosting func(string) play.Options) {
		save, options := filepath.Join(t.TempDir(), "race.save"), hosting("Al")
		options.Room.Players, options.Content = 3, []byte("hills")
		first := []*match{w.add(play.Host(game, options))}
		w.reach(play.Lobby, second, first...)
		for _, name := range []string{"Bo", "Cy"} {
			first = append(first, w.add(play.Join(game, first[0].Code(), w.options(name))))
			w.run(second / 2)
		}
		w.reach(play.Playing, 5*second, first...)
		w.run(5 * second)
		require.NoError(t, w.saved(first[2], save).Err)
		was := *first[2].State()
		assert.Error(t, w.saved(first[2], filepath.Join(save, "under a file")).Err)
		assert.ErrorContains(t, first[2].Warning(), "not saved")
		for _, m := range first {
			m.Leave()
			m.Close()
		}

		host := w.add(play.Host(game, hosting("Di")))
		w.reach(play.Lobby, second, host)
		options = w.options("Ed")
		options.StartFrom = save
		guest := w.add(play.Join(game, host.Code(), options))
		w.reach(play.Playing, 5*second, host, guest)
		assert.InDelta(t, was.Distance[2], host.State().Distance[2], 3*12, "the first state that is shown is the saved one")
		w.reach(play.Finished, 6*second, host, guest)
		assert.Equal(t, rollback.Agreed, resultOf(host).Outcome)
		assert.EqualValues(t, raceFrames, resultOf(host).Frame)
		end := host.State()
		assert.Equal(t, []any{was.Seed, was.Names, was.Level}, []any{end.Seed, end.Names, end.Level})
		assert.Equal(t, "Ed", host.Players()[1].Name)

		host.Rematch()
		guest.Rematch()
		w.reach(play.Playing, 5*second, host, guest)
		assert.Equal(t, []any{[]string{"Di", "Ed"}, was.Level}, []any{host.State().Names, host.State().Level}, "a rematch is a new match")
	})
}

func TestASaveThatWillNotDoIsRefusedAtOnce(t *testing.T) {
	w, save := newWorld(t), filepath.Join(t.TempDir(), "race.save")
	w.diskKeepsUp = true
	setups, g := []play.Setup{}, game
	g.New = func(s play.Setup) *race {
		setups = append(setups, s)
		return game.New(s)
	}
	alone := w.add(play.Offline(g, play.Options{Name: "Al", Content: []byte("hills"), Clock: w.clock}))
	w.run(second)
	require.NoError(t, w.saved(alone, save).Err)
	again := w.add(play.Offline(g, play.Options{StartFrom: save, Clock: w.clock}))
	w.reach(play.Finished, 10*second, alone, again)
	assert.Equal(t, alone.State(), again.State())
	assert.Equal(t, setups[0], setups[len(setups)-1])

	whole, err := os.ReadFile(save)
	require.NoError(t, err)
	whole[len(whole)/2] ^= 1
	require.NoError(t, os.WriteFile(save+".bad", whole, 0o600))
	newer, larger := game, game
	newer.Name, larger.Players = "race 2", 3
	for want, c := range map[string]struct {
		game play.Game[uint8, race]
		file string
	}{
		"another version": {newer, save}, "more seats than the saved": {larger, save}, "damaged": {game, save + ".bad"}, "race.save.none": {game, save + ".none"},
	} {
		options := w.options("Al")
		options.StartFrom = c.file
		_, err := play.Host(c.game, options)
		assert.Contains(t, play.Explain(err), want)
	}
	_, err = play.Offline(game, play.Options{Content: make([]byte, rollback.MaxContent+1)})
	assert.ErrorContains(t, err, "the size of the content")
	assert.False(t, alone.StartWith(nil, save+".bad"))
}

// marathon outlasts the log that an arbiter keeps, by which players who have all restarted could still come back.
var marathon = play.Game[uint8, race]{Name: "marathon 1", New: game.New, Step: func(r *race, request rollback.Request[uint8, race]) {
	r.Distance[0] += int(request.Inputs[0].Input)
	if request.Frame == 160*60 {
		request.Finish()
	}
}}

// start returns a host with a level and its guest, near the end of a marathon.
func (w *world) start(options play.Options) (host, guest *match) {
	options.Content = levelOf(100 << 10)
	host = w.add(play.Host(marathon, options))
	w.reach(play.Lobby, second, host)
	guest = w.add(play.Join(marathon, host.Code(), w.options("Bo")))
	w.reach(play.Playing, 10*second, host, guest)
	w.run(154 * second)
	return host, guest
}

// wentOn checks that a match has gone on from a state at most so many frames before another, and plays it to its end.
func (w *world) wentOn(was race, lost int, host, guest *match) {
	w.t.Helper()
	w.reach(play.Playing, 10*second, host, guest)
	assert.InDelta(w.t, was.Distance[0], guest.State().Distance[0], float64(lost))
	assert.Equal(w.t, []uint64{was.Seed, was.Level}, []uint64{guest.State().Seed, guest.State().Level})
	w.reach(play.Finished, 15*second, host, guest)
	assert.Equal(w.t, rollback.Agreed, resultOf(host).Outcome)
	_, unfinished := host.Unfinished()
	assert.False(w.t, unfinished)
	host.Close()
	guest.Close()
	assert.Empty(w.t, w.files("*.save*"), "a match that has ended leaves no autosave")
}

// crash ends a process with no last word, and leaves its folder as it is just now.
func (w *world) crash(matches ...*match) {
	copied := w.t.TempDir()
	require.NoError(w.t, os.CopyFS(copied, os.DirFS(w.dir)))
	w.dir = copied
	w.running = slices.DeleteFunc(w.running, func(m *match) bool { return slices.Contains(matches, m) })
}

func TestWhenEveryoneHasRestartedTheMatchGoesOnFromItsLastSeconds(t *testing.T) {
	withAndWithoutArbiter(t, func(t *testing.T, w *world, hosting func(string) play.Options) {
		host, guest := w.start(hosting("Al"))
		was, code := *host.State(), host.Code()
		assert.Len(t, w.files("*.save.*"), 2, "each has its level, once")
		w.crash(host, guest)
		// Two copies on one machine take the tickets in any order.
		host, guest = w.add(play.Rejoin(marathon, code, w.options("Al"))), w.add(play.Rejoin(marathon, code, w.options("Bo")))
		w.reach(play.Finished, 90*second, host, guest)
		if guest.Players()[0].Local {
			host, guest = guest, host
		}
		assert.Regexp(t, "^The match was abandoned.* It is saved, and you can go on with it$", host.Status())
		assert.NotContains(t, guest.Status(), "saved")
		require.True(t, host.GoOn())
		w.run(second)
		assert.Contains(t, host.Status(), "The match will go on from a save")
		require.True(t, guest.GoOn())
		w.wentOn(was, 3*60, host, guest)
	})
}

func TestWhenTheRelayDiesTheMatchGoesOnInANewRoom(t *testing.T) {
	withAndWithoutArbiter(t, func(t *testing.T, w *world, hosting func(string) play.Options) {
		host, guest := w.start(hosting("Al"))
		w.run(second)
		was := *host.State()
		w.restartRelay(server.Config{})
		w.reach(play.Closed, 30*second, host, guest)
		assert.Equal(t, "The server has stopped, and the room is gone. The match is saved, and can go on in a new room", guest.Status())
		host.Close()
		guest.Close()

		// A level that no longer matches is never played.
		levels := w.files("*.save.*")
		for _, name := range levels {
			require.NoError(t, os.Rename(name, name+"~"))
			require.NoError(t, os.WriteFile(name, []byte("another"), 0o600))
		}
		host = w.add(play.Host(marathon, hosting("Al")))
		assert.False(t, host.GoOn())
		assert.ErrorIs(t, host.Events()[0].Err, rollback.ErrReplayDamaged)
		for _, name := range levels {
			require.NoError(t, os.Rename(name+"~", name))
		}

		w.reach(play.Lobby, second, host)
		assert.Equal(t, "Tell a friend: "+host.Code()+". You can also go on with an unfinished match", host.Status())
		require.True(t, host.GoOn())
		w.wentOn(was, 20, host, w.add(play.Join(marathon, host.Code(), w.options("Bo"))))
	})
}

func TestAnAutosaveThatFailsSparesTheOneBeforeAndTheMatch(t *testing.T) {
	w, broken := newWorld(t), true
	w.diskKeepsUp = true
	g := game
	g.Configure = func(b *rollback.SessionBuilder[uint8, race]) { b.WithSnapshotLimit(4 << 10) }
	g.Step = func(r *race, request rollback.Request[uint8, race]) {
		game.Step(r, request)
		if request.Frame == 250 && broken {
			r.Choices = make([]string, 10<<10)
		}
	}
	host, guest := w.pair(g)
	w.run(7 * second)
	assert.ErrorContains(t, host.Warning(), "not autosaved")
	assert.Empty(t, host.Status())
	w.crash(host, guest)
	for _, ticket := range w.files("*.ticket") {
		require.NoError(t, os.Remove(ticket))
	}

	broken = false
	host = w.add(play.Host(g, w.options("Al")))
	savedAt, unfinished := host.Unfinished()
	require.True(t, unfinished)
	assert.NotEqual(t, time.Time{}, savedAt)
	require.True(t, host.GoOn())
	w.reach(play.Lobby, second, host)
	guest = w.add(play.Join(g, host.Code(), w.options("Bo")))
	w.reach(play.Playing, 5*second, guest)
	assert.InDelta(t, 3*60, guest.State().Distance[0], 20)
	w.run(4 * second)
	guest.Leave()
	host.Leave()
	w.reach(play.Closed, 6*second, host, guest)
	host.Close()
	guest.Close()
	assert.Empty(t, w.files("*.save*"), "one who leaves has given it up")
}

func TestALevelOf64MiBIsFetchedAgainAfterACrashAndAutosavedOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and the smaller levels take the same path")
	}
	level := levelOf(rollback.MaxContent)
	withAndWithoutArbiter(t, func(t *testing.T, w *world, hosting func(string) play.Options) {
		options := hosting("Al")
		options.Content = level
		host := w.add(play.Host(marathon, options))
		w.reach(play.Lobby, second, host)
		options = w.options("Bo")
		guest := w.add(play.Join(marathon, host.Code(), options))
		began := w.now
		w.run(40 * second)
		assert.Regexp(t, `^Loading: \d\d%$`, host.Status())
		w.reach(play.Playing, 3*time.Minute, host, guest)
		t.Logf("it took %v", w.now.Sub(began))
		assert.Equal(t, xxhash.Sum64(level), guest.State().Level)
		w.run(4 * second)
		written := func() time.Time {
			info, err := os.Stat(w.files("*-0.save.*")[0])
			require.NoError(t, err)
			return info.ModTime()
		}
		first := written()
		w.run(7 * second)
		assert.Equal(t, first, written())

		guest.Close()
		guest = w.add(play.Join(marathon, host.Code(), w.options("Bo")))
		w.run(40 * second)
		assert.Regexp(t, `^Loading: \d\d%$`, guest.Status())
		assert.Regexp(t, `^(Waiting for Bo to load|Bo is loading): \d\d%$`, host.Status())
		w.reach(play.Playing, 90*second, guest)
		assert.Equal(t, xxhash.Sum64(level), guest.State().Level)
	})
}
