package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func TestAMatchStartsOnlyWithPlayersWhoHaveJustAnswered(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 2})
	p[1].SetReady(true)
	w.run(time.Second)
	p[0].story()
	p[1].frozen = true
	w.run(time.Second / 10)
	p[0].SetReady(true)
	w.run(2800 * time.Millisecond)
	assert.Equal(t, []string{`member ready: seat 0 "peer 0"`, `member disconnected: seat 1 "peer 1"`}, p[0].story())

	p[1].frozen = false
	w.run(time.Second / 2)
	assert.Equal(t, []string{`member reconnected: seat 1 "peer 1"`, "started"}, p[0].story())
}

func TestTheRollCallTakesOneRoundTrip(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 8})
	began := w.now()
	w.start(p)
	assert.LessOrEqual(t, w.now().Sub(began), 9*tick, "each of four legs takes two ticks")
}

func TestAPrivateLobbyWaitsTenMinutesForItsHost(t *testing.T) {
	for name, away := range map[string]func(w *world, host *peer, gone bool){
		"whose process sleeps": func(_ *world, host *peer, gone bool) { host.frozen = gone },
		"whose network is off": func(w *world, host *peer, gone bool) {
			w.heal(host)
			if gone {
				w.cut(host)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, server.Config{})
			host := w.create(relay.Settings{Players: 2, Code: "ROOM"})
			host.SetReady(true)
			away(w, host, true)
			w.run(25 * time.Second)
			guest := w.join("ROOM")
			guest.SetReady(true)
			w.run(9 * time.Minute)
			away(w, host, false)
			w.start([]*peer{host, guest})
			assert.Equal(t, w.room(host).Self, w.room(guest).Host)
		})
	}
}

func TestNoOtherLobbyWaitsLongForItsHost(t *testing.T) {
	w := newWorld(t, server.Config{})
	private, public := w.lobby(relay.Settings{Players: 2}), w.lobby(relay.Settings{Players: 2, Public: true})
	played := w.start(w.lobby(relay.Settings{Players: 2}))
	assert.NoError(t, played[0].ReturnToLobby())
	w.run(time.Second)
	members := func() (counts []int) {
		for _, room := range [][]*peer{private, public, played} {
			counts = append(counts, len(w.room(room[1]).Members))
		}
		return counts
	}
	private[0].frozen, public[0].frozen, played[0].frozen = true, true, true
	w.run(21 * time.Second)
	assert.Equal(t, []int{2, 1, 1}, members())
	w.run(10*time.Minute - 15*time.Second)
	assert.Equal(t, []int{1, 1, 1}, members())
}
