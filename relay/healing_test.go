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
