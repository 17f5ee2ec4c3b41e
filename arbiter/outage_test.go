package arbiter_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
)

func (r *rig) unplug(g *game) (plug func()) {
	r.net.Cut(g.sock.LocalAddr(), address)
	r.net.Cut(address, g.sock.LocalAddr())
	return func() {
		r.net.Heal(g.sock.LocalAddr(), address)
		r.net.Heal(address, g.sock.LocalAddr())
	}
}

func textsFrom(sender rollback.PlayerHandle, g *game) (texts []string) {
	for _, e := range eventsOf[rollback.MessageEvent](g) {
		if e.Handles[0] == sender {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

func TestEveryMessageOfALongOutageArrivesOnceAndInOrder(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2, Spectators: 1})
	games, viewer := r.fill(), r.watch(r.builder())
	r.run(second)
	plugPlayer, plugViewer := r.unplug(games[1]), r.unplug(viewer)
	var sent []string
	for i := range 135 {
		sent = append(sent, fmt.Sprint(i))
		require.NoError(t, games[0].player.Send(sent[i]))
		require.NoError(t, games[1].player.Send(sent[i]))
		r.run(16)
	}
	plugPlayer()
	plugViewer()
	r.run(3 * second)
	for _, g := range r.games {
		assert.Equal(t, sent, textsFrom(0, g))
		assert.Equal(t, sent, textsFrom(1, g))
	}
}

func TestBeyondItsBoundsASenderIsRefusedAndAReaderTold(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 3})
	games := []*game{r.play(r.builder(0)), r.play(r.builder(1)), r.play(r.builder(2).WithSyncTimeout(0))}
	r.run(second)
	plug := r.unplug(games[2])
	const each = 1100
	accepted := 0
	for range each {
		require.NoError(t, games[0].player.Send(strings.Repeat("a", 512)))
		require.NoError(t, games[1].player.Send(strings.Repeat("b", 512)))
		if err := games[2].player.Send("c"); err == nil {
			accepted++
		} else {
			require.ErrorIs(t, err, rollback.ErrRateLimited)
		}
		r.run(16)
	}
	plug()
	r.run(20 * second)
	assert.Equal(t, 1024, accepted)
	assert.Len(t, textsFrom(2, games[0]), accepted)
	missed := eventsOf[rollback.MessagesMissedEvent](games[2])
	require.NotEmpty(t, missed)
	count := len(textsFrom(0, games[2])) + len(textsFrom(1, games[2]))
	for _, e := range missed {
		count += e.Count
	}
	assert.Equal(t, 2*each, count)
}

func TestAPlayerWhoWasLongAwayRecordsEveryFrame(t *testing.T) {
	var file bytes.Buffer
	r, recorder := newRig(t, arbiter.Config{Players: 2}), rollback.NewRecorder(&file, rollback.RecorderOptions{})
	stayer, away := r.play(r.builder(0)), r.play(r.builder(1).WithSyncTimeout(0).WithRecorder(recorder))
	r.run(20 * second)
	plug := r.unplug(away)
	r.run(150 * second)
	plug()
	r.run(20 * second)
	r.inSync(stayer, away)
	require.NoError(t, away.Close())
	require.NoError(t, recorder.Close())
	session, state := r.replay(file.Bytes())
	require.NoError(t, session.Err())
	assert.Zero(t, session.Info().MissingFrames)
	assert.Equal(t, int(away.ConfirmedFrame()+1), state.Frame)
	assert.Greater(t, state.Frame, 189*second)
}

func TestADeadArbiterPausesTheSessionWithTheTrueTimeLeft(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2, Spectators: 1})
	r.fill()
	r.watch(r.builder())
	r.run(2 * second)
	for _, g := range r.games {
		r.unplug(g)
	}
	promised := map[*game][]time.Time{}
	for tick := 0; r.games[0].Err() == nil; tick++ {
		r.run(1)
		for _, g := range r.games {
			for _, e := range eventsOf[rollback.NetworkInterruptedEvent](g) {
				promised[g] = append(promised[g], r.now.Add(e.DisconnectIn))
			}
			for _, e := range eventsOf[rollback.PausedEvent](g) {
				promised[g] = append(promised[g], r.now.Add(e.Remaining))
			}
			g.events = nil
			if tick == 3*second {
				assert.Equal(t, rollback.StatePaused, g.CurrentState())
			}
		}
	}
	r.run(5)
	for _, g := range r.games {
		require.ErrorIs(t, g.Err(), rollback.ErrHostLost)
		assert.Greater(t, len(promised[g]), 50)
		for _, end := range promised[g] {
			assert.WithinDuration(t, r.now, end, 200*time.Millisecond)
		}
	}
}

func TestAPauseEndsWhenTheArbiterIsHeardAgain(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2})
	games := r.fill()
	r.run(second)
	plug := r.unplug(games[1])
	r.run(4 * second)
	plug()
	r.run(3 * second)
	r.inSync(games...)
	assert.Len(t, eventsOf[rollback.ResumedEvent](games[1]), 1)
	assert.Empty(t, eventsOf[rollback.PausedEvent](games[0]))
}

func TestAGuestTakesTheHostsTimeout(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2})
	host, guest := r.play(r.builder(0).WithDisconnectTimeout(10*time.Second)), r.play(r.builder(1))
	r.run(second)
	r.unplug(host)
	var promised time.Time
	for len(eventsOf[rollback.DisconnectedEvent](guest)) == 0 {
		r.run(1)
		if events := eventsOf[rollback.NetworkInterruptedEvent](guest); len(events) > 0 && promised.IsZero() {
			promised = r.now.Add(events[0].DisconnectIn)
		}
	}
	assert.WithinDuration(t, r.now, promised, 100*time.Millisecond)
}
