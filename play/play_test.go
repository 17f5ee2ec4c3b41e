package play_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

const second = time.Second

func TestFromTheLobbyToTheRematchAtAnyRate(t *testing.T) {
	for _, hertz := range []time.Duration{30, 60, 144} {
		w := newWorld(t)
		w.period = second / hertz
		host := w.add(play.Host(game, w.options("Al")))
		assert.Equal(t, "Connecting", host.Status())
		w.reach(play.Lobby, second, host)
		assert.Equal(t, "Tell a friend: "+host.Code(), host.Status())
		assert.Nil(t, host.State())
		watcher := w.add(play.Watch(game, host.Code(), w.options("Cy")))
		guest := w.add(play.Join(game, " "+strings.ToLower(host.Code()), w.options("Al")))
		all := []*match{host, guest, watcher}

		var seeds []uint64
		for range 2 {
			w.reach(play.Playing, 3*second, all...)
			began := w.now
			w.run(3 * second)
			assert.Empty(t, host.Status())
			assert.Equal(t, "Al (2)", host.Players()[1].Name)
			assert.True(t, guest.Players()[1].Local)
			assert.InDelta(t, 75*time.Millisecond, host.Players()[1].Ping, float64(45*time.Millisecond))

			w.reach(play.Finished, 10*second, all...)
			assert.InDelta(t, raceFrames/60, w.now.Sub(began).Seconds(), 0.9, "%d Hz", hertz)
			for _, m := range all {
				assert.Equal(t, rollback.Agreed, resultOf(m).Outcome)
				assert.Equal(t, resultOf(host), resultOf(m))
				assert.Equal(t, host.State(), m.State())
				assert.Equal(t, "The match is over", m.Status())
				assert.False(t, slices.ContainsFunc(m.Events(), func(e play.Event) bool { return e.Kind == play.EventOut }), "nobody has stopped")
			}
			seeds = append(seeds, host.State().Seed)

			guest.Rematch()
			w.run(second)
			assert.Equal(t, "Waiting for Al", guest.Status())
			assert.Equal(t, "The match is over. Al (2) would play again", host.Status())
			host.Rematch()
		}
		assert.NotEqual(t, seeds[0], seeds[1])
	}
}

func TestACrashedGameGetsItsSeatBack(t *testing.T) {
	for name, enter := range map[string]func(w *world, code, name string) *match{
		"by a code": func(w *world, code, name string) *match {
			if name == "Al" {
				return w.add(play.Host(game, w.options(name)))
			}
			return w.add(play.Join(game, code, w.options(name)))
		},
		"by quick match": func(w *world, _, name string) *match { return w.add(play.Quick(game, w.options(name))) },
	} {
		t.Run(name, func(t *testing.T) {
			w, names := newWorld(t), []string{"Al", "Bo"}
			players := []*match{enter(w, "", "Al")}
			w.reach(play.Lobby, second, players...)
			code := players[0].Code()
			players = append(players, enter(w, code, "Bo"))
			w.reach(play.Playing, 4*second, players...)
			for i, name := range names {
				players[i].Close()
				w.run(3 * second)
				assert.Regexp(t, "^(Waiting for "+name+`, 1\d s|`+name+" lost the connection)$", players[1-i].Status())
				players[i] = enter(w, code, name)
				w.reach(play.Playing, 3*second, players...)
				w.run(second / 2)
				assert.Empty(t, players[1-i].Status())
			}
			w.reach(play.Finished, 15*second, players...)
			assert.Equal(t, rollback.Agreed, resultOf(players[0]).Outcome)
			assert.Equal(t, resultOf(players[0]), resultOf(players[1]))
		})
	}
}

func TestAPlayerWhoLeavesOrDoesNotReturnForfeits(t *testing.T) {
	for _, quit := range []func(*match){(*match).Leave, (*match).Close} {
		w := newWorld(t)
		host, guest := w.pair(game)
		quit(guest)
		w.reach(play.Closed, second, guest)
		assert.Equal(t, "You have left", guest.Status())
		w.reach(play.Finished, 40*second, host)
		assert.Equal(t, rollback.Forfeited, resultOf(host).Outcome)
		assert.Equal(t, []rollback.PlayerHandle{1}, resultOf(host).Absent)
		assert.Equal(t, "The match is over, by forfeit. Bo left", host.Status())

		host.Rematch()
		w.run(second)
		assert.Equal(t, "Tell a friend: "+host.Code(), host.Status())
		again := w.add(play.Join(game, host.Code(), w.options("Bo"))) // with a ticket that is stale, or none
		w.reach(play.Playing, 3*second, host, again)
	}
}

func TestAPlayerWhoWasAwayAtTheEndLearnsTheResult(t *testing.T) {
	w := newWorld(t)
	host := w.add(play.Quick(game, w.options("Al")))
	w.reach(play.Lobby, second, host)
	assert.Equal(t, "Looking for players: 1 of 2", host.Status())
	guest := w.add(play.Quick(game, w.options("Bo")))
	w.reach(play.Playing, 4*second, host, guest)
	w.run(8 * second)
	guest.Close()
	w.reach(play.Finished, 10*second, host)

	guest = w.add(play.Quick(game, w.options("Bo")))
	w.reach(play.Finished, second, guest)
	want := resultOf(host)
	want.Away = true
	assert.Equal(t, want, resultOf(guest))
	assert.Equal(t, "The match ended while you were away", guest.Status())
	assert.Nil(t, guest.State())
	host.Rematch()
	guest.Rematch()
	w.reach(play.Playing, 4*second, host, guest)
}

func TestALobbyWithChoicesAndChat(t *testing.T) {
	w, g := newWorld(t), game
	g.Choices = true
	host := w.add(play.Host(g, w.options("Al")))
	w.reach(play.Lobby, second, host)
	guest := w.add(play.Join(g, host.Code(), w.options("Bo")))
	guest.Choose("tortoise")
	w.run(second)
	require.True(t, guest.Send("ready?"))
	guest.SetReady(true)
	w.run(second)
	assert.Equal(t, "Get ready", host.Status())
	assert.Equal(t, "Waiting for Al", guest.Status())
	assert.Equal(t, "tortoise", host.Players()[1].Choice)
	host.SetReady(true)
	w.reach(play.Playing, 3*second, host, guest)
	assert.Equal(t, []string{"", "tortoise"}, host.State().Choices)
	assert.Equal(t, "[Bo is here Bo: ready? The match starts]", fmt.Sprint(host.Events()))
}

func TestEachRefusalHasATrueStatus(t *testing.T) {
	w := newWorld(t)
	host, _ := w.pair(game)
	picky := game
	picky.Choices = true
	full := w.add(play.Host(picky, w.options("Cy")))
	w.reach(play.Lobby, second, full)
	w.reach(play.Lobby, second, w.add(play.Join(picky, full.Code(), w.options("Di"))))
	other, nowhere := game, w.options("Ed")
	other.Name = "race 2"
	nowhere.Relay = "nowhere"
	for status, m := range map[string]*match{
		"There is no room with that code":                        w.add(play.Join(game, "ZZZZ-ZZZZ", w.options("Ed"))),
		"That room is full":                                      w.add(play.Join(game, full.Code(), w.options("Ed"))),
		"That match has begun without you":                       w.add(play.Join(game, host.Code(), w.options("Ed"))),
		"The room or the server has another version of the game": w.add(play.Join(other, full.Code(), w.options("Ed"))),
		"The server does not answer":                             w.add(play.Host(game, nowhere)),
	} {
		w.reach(play.Closed, 7*second, m)
		assert.Equal(t, status, m.Status())
		assert.Error(t, m.Err())
	}
	assert.Equal(t, play.Playing, host.Phase(), "a live process keeps its ticket from the others")
}

func TestTroubleWithTheTicketLosesNothing(t *testing.T) {
	w := newWorld(t)
	host, guest := w.pair(game)
	guest.Close()
	tickets, err := filepath.Glob(filepath.Join(w.dir, "*-1.ticket"))
	require.NoError(t, err)
	require.Len(t, tickets, 1)

	// Another room's code, and a relay that cannot be reached, leave it alone.
	w.reach(play.Closed, second, w.add(play.Join(game, "ZZZZ-ZZZZ", w.options("Bo"))))
	whole, err := os.ReadFile(tickets[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(tickets[0], whole[:40], 0o600))
	lost := w.add(play.Host(game, w.options("Bo")))
	w.reach(play.Lobby, second, lost)
	assert.Contains(t, lost.Status(), "the ticket of an earlier match cannot be read")
	lost.Close()
	damaged, err := os.ReadFile(tickets[0])
	require.NoError(t, err)
	assert.Equal(t, whole[:40], damaged)

	require.NoError(t, os.WriteFile(tickets[0], append([]byte("\ufeff"), bytes.ReplaceAll(whole, []byte("\n"), []byte("\r\n"))...), 0o600))
	w.reach(play.Playing, 3*second, w.add(play.Join(game, host.Code(), w.options("Bo"))), host)

	options := w.options("Cy")
	options.Dir = filepath.Join(tickets[0], "under a file")
	careless := w.add(play.Host(game, options))
	w.reach(play.Lobby, second, careless)
	assert.Regexp(t, `^Tell a friend: \S+ \(a crash would lose your seat, since its ticket cannot be saved: `, careless.Status())
	assert.Error(t, careless.Warning())
}

func TestADeadRelayIsNamed(t *testing.T) {
	w := newWorld(t)
	host, _ := w.pair(game)
	w.net.Cut("relay", "Al1")
	w.run(4 * second)
	assert.Equal(t, "The server does not answer; still trying", host.Status())
	w.net.Heal("relay", "Al1")
	w.reach(play.Finished, 20*second, host)
	assert.Equal(t, rollback.Agreed, resultOf(host).Outcome)
}

type file struct{ bytes.Buffer }

func (*file) Close() error { return nil }

func TestAnOfflineMatchAndItsReplay(t *testing.T) {
	w, recording := newWorld(t), &file{}
	options := play.Options{Name: "Al", Clock: w.clock, Record: func() (io.WriteCloser, error) { return recording, nil }}
	m := w.add(play.Offline(game, options))
	w.reach(play.Finished, 11*second, m)
	want, state := resultOf(m), *m.State()
	assert.Equal(t, rollback.Agreed, want.Outcome)
	assert.Equal(t, [8]int{raceFrames + 1, 2 * (raceFrames + 1)}, state.Distance)
	m.Close()
	require.NoError(t, m.Warning())

	replay := w.add(play.Replay(game, recording, play.Options{Clock: w.clock}))
	w.reach(play.Finished, 11*second, replay)
	assert.Equal(t, want.Checksum, resultOf(replay).Checksum)
	assert.Equal(t, state, *replay.State())
	assert.Equal(t, "Player 2", replay.Players()[1].Name)
}

func TestMistakesAreNamedAtOnce(t *testing.T) {
	_, err := play.Host(play.Game[uint8, race]{}, play.Options{})
	assert.ErrorContains(t, err, "needs Name, New and Step")
	_, err = play.Join(game, "K7PM-2QXA", play.Options{})
	assert.ErrorContains(t, err, "needs Options.Relay")
	_, err = play.Quick(game, play.Options{})
	assert.ErrorContains(t, err, "need Options.Relay")
	_, err = play.Join(game, "K7PM-2QXA@127.0.0.1:9/relay-public-12", play.Options{})
	assert.ErrorIs(t, err, relay.ErrInvalidRequest)
	_, err = play.Nearby(context.Background(), game, play.Options{})
	assert.ErrorContains(t, err, "needs Options.LAN")

	type scripted struct{ OnHit func() }
	g := play.Game[uint8, scripted]{Name: "s", New: func(play.Setup) *scripted { return &scripted{} }, Step: func(*scripted, rollback.Request[uint8, scripted]) {}}
	_, err = play.Offline(g, play.Options{})
	assert.ErrorContains(t, err, "set Game.InPlace")
}

func TestAHostIsItsOwnRelay(t *testing.T) {
	options := play.Options{Listen: "127.0.0.1:0", Dir: t.TempDir()}
	host, err := play.Host(game, options)
	require.NoError(t, err)
	defer host.Close()
	until := func(phase play.Phase, running ...*match) {
		t.Helper()
		for end := time.Now().Add(20 * second); slices.ContainsFunc(running, func(m *match) bool { return m.Phase() != phase }); time.Sleep(5 * time.Millisecond) {
			require.True(t, time.Now().Before(end), running[0].Status())
			for _, m := range running {
				m.Update(pedal)
			}
		}
	}
	until(play.Lobby, host)
	pasted := "“" + host.Code()[:40] + "\r\n" + host.Code()[40:] + "” "
	guest, err := play.Join(game, pasted, options)
	require.NoError(t, err)
	defer guest.Close()
	until(play.Playing, host, guest)

	seed := host.State().Seed
	host.Close()
	until(play.Closed, guest)
	guest.AwaitDisk()
	guest.Update(pedal)
	assert.Regexp(t, "^The host's game has stopped, and the room is gone. The match is saved", guest.Status())
	guest.Close()

	host, err = play.Host(game, options)
	require.NoError(t, err)
	defer host.Close()
	require.True(t, host.GoOn())
	until(play.Lobby, host)
	guest, err = play.Join(game, host.Code(), options)
	require.NoError(t, err)
	defer guest.Close()
	until(play.Playing, host, guest)
	assert.Equal(t, seed, guest.State().Seed)
	locks, err := filepath.Glob(filepath.Join(options.Dir, "*-0.ticket.lock"))
	require.NoError(t, err)
	assert.Len(t, locks, 1, "the tickets of all such hosts share one bounded set of files")
}

func TestAFrameBetweenTwoAutosavesAllocatesNothing(t *testing.T) {
	w := newWorld(t)
	host, guest := w.pair(game)
	w.run(3*second + second/4)
	host.AwaitDisk()
	guest.AwaitDisk()
	assert.Zero(t, testing.AllocsPerRun(150, func() {
		w.run(w.period / 2)
		_, _, _ = host.Status(), host.Events(), host.Players()
		_, _ = host.Stats(), host.Room()
	}))
	assert.Equal(t, play.Playing, host.Phase())
	assert.Len(t, w.files("*.save"), 2)
}

func TestAPlayerWhoseSeatHasExpiredIsToldTheResultAndGetsANewSeat(t *testing.T) {
	w := newWorld(t)
	host, guest := w.pair(game)
	w.run(2 * second)
	guest.Close()
	w.reach(play.Finished, time.Minute, host)
	w.run(time.Minute)

	guest = w.add(play.Quick(game, w.options("Bo")))
	w.reach(play.Lobby, second, guest)
	var told []rollback.Result
	for _, e := range guest.Events() {
		if missed, ok := errors.AsType[*relay.MissedResultError](e.Err); ok {
			told = append(told, missed.Result)
		}
	}
	want := resultOf(host)
	want.Away = true
	assert.Equal(t, []rollback.Result{want}, told)
}
