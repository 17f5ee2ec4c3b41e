package play_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/play"
)

func TestFriendsPauseAndOneRestartsMeanwhile(t *testing.T) {
	withAndWithoutArbiter(t, func(t *testing.T, w *world, options func(string) play.Options) {
		host := w.add(play.Host(game, options("Al")))
		w.reach(play.Lobby, time.Second, host)
		bo := func() play.Options {
			options := w.options("Bo")
			options.Dir = filepath.Join(w.dir, "Bo")
			return options
		}
		guest := w.add(play.Join(game, host.Code(), bo()))
		w.reach(play.Playing, 3*time.Second, host, guest)
		viewer := w.add(play.Watch(game, host.Code(), w.options("Cy")))
		w.reach(play.Playing, 3*time.Second, viewer)
		host.Pause()
		w.reach(play.Paused, time.Second, host, guest, viewer)
		was := *host.State()
		assert.Equal(t, "Paused by Al", viewer.Status())
		assert.Contains(t, fmt.Sprint(guest.Events()), "Al paused the match")
		viewer.Resume()
		assert.Contains(t, fmt.Sprint(viewer.Events()), "Only a player can pause or resume")

		w.crash(guest)
		w.run(3 * time.Second)
		guest = w.add(play.Join(game, host.Code(), bo()))
		w.run(time.Minute)
		for _, m := range []*match{host, guest, viewer} {
			assert.Equal(t, "Paused by Al", m.Status())
			require.Equal(t, was, *m.State())
		}
		assert.NotContains(t, fmt.Sprint(host.Events()), "goes on")
		guest.Resume()
		w.reach(play.Playing, time.Second, host, guest, viewer)
		assert.Contains(t, fmt.Sprint(host.Events()), "Bo resumed the match")
		w.reach(play.Finished, 15*time.Second, host, guest)
		assert.True(t, resultOf(guest).Outcome.Trusted())
	})
}

func TestStrangersHaveThreeShortPauses(t *testing.T) {
	w := newWorld(t)
	al, bo := w.add(play.Quick(game, w.options("Al"))), w.add(play.Quick(game, w.options("Bo")))
	for range 3 {
		w.reach(play.Playing, 31*time.Second, al, bo)
		bo.Pause()
		w.reach(play.Paused, time.Second, al, bo)
		assert.Equal(t, "Paused by Bo, 30 s", al.Status())
	}
	al.Resume()
	w.reach(play.Playing, time.Second, al, bo)
	bo.Pause()
	assert.Contains(t, fmt.Sprint(bo.Events()), "You have no pause left for now")
}

func TestAnOfflineMatchPauses(t *testing.T) {
	w := newWorld(t)
	m := w.add(play.Offline(game, play.Options{Clock: w.clock, Dir: w.dir}))
	for range 20 {
		w.reach(play.Playing, time.Second, m)
		m.Pause()
		w.reach(play.Paused, time.Second, m)
		was := *m.State()
		w.run(time.Minute)
		require.Equal(t, was, *m.State())
		m.Resume()
	}
}
