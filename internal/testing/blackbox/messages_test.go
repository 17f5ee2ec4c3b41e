package blackbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

func (p *peer) heard(from rollback.PlayerHandle) (texts []string) {
	for _, e := range eventsOf[rollback.MessageEvent](p) {
		if slices.Contains(e.Handles, from) {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

func TestMessagesArriveOnceAndInOrderWhateverTheMatchDoes(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 2)
		r.conditions(socket.Conditions{Delay: 30 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.1, Duplicate: 0.1})
		ps := r.players(3, mode, waitsTenSeconds, watchedBy(3))
		r.spectator("watcher", ps[0], mode, waitsTenSeconds)
		var sent []string
		say := func(text string) {
			sent = append(sent, text)
			require.NoError(t, ps[1].p2p.Send(text))
		}
		say("before the handshake")
		r.play(second, r.peers...)

		r.cut(ps[2], ps[:2]...)
		r.reach(rollback.StatePaused, 4*second, ps...)
		for i := range 10 {
			say(fmt.Sprint("paused ", i, strings.Repeat("é", 250)))
			r.run(second / 4)
		}
		r.until("the texts", 3*second, func() bool { return len(ps[0].heard(1)) == len(sent) })
		require.Equal(t, rollback.StatePaused, ps[0].CurrentState())
		r.heal(ps[2], ps[:2]...)
		r.play(second, r.peers...)
		r.sound(r.peers...)

		say("gg")
		ps[1].p2p.Leave()
		assert.ErrorIs(t, ps[1].p2p.Send("more"), rollback.ErrInvalidRequest)
		r.run(6 * second)
		for _, p := range r.peers {
			assert.Equal(t, sent, p.heard(1), p.addr)
		}
		assert.ErrorIs(t, ps[1].p2p.Send("more"), rollback.ErrSessionEnded)
		assert.Equal(t, `peer1 (handles [1]) says "before the handshake"`, eventsOf[rollback.MessageEvent](ps[0])[0].String())
	})
}

func TestMessagesAreLimitedAndWaitForAGameThatDoesNotAsk(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2)
	r.play(20, ps...)
	for _, bad := range []string{"a\nb", "\x1b[2J", "\xff", "\u202e", strings.Repeat("x", 513)} {
		assert.ErrorIs(t, ps[0].p2p.Send(bad), rollback.ErrInvalidRequest)
	}
	for range 16 {
		require.NoError(t, ps[0].p2p.Send("early"))
	}
	assert.ErrorIs(t, ps[0].p2p.Send("one more"), rollback.ErrRateLimited)

	ps[1].undrained = true
	for i := range 1024 {
		r.run(second/4 + 1)
		require.NoError(t, ps[0].p2p.Send(fmt.Sprint(i)))
	}
	ps[0].p2p.Leave()
	r.run(second)
	ps[1].undrained = false
	r.run(1)
	heard := ps[1].heard(0)
	require.Len(t, heard, 1024)
	assert.Equal(t, []string{"0", "1023"}, []string{heard[0], heard[1023]})
	assert.Len(t, eventsOf[rollback.DisconnectedEvent](ps[1]), 1)
}

func TestMessagesGoOnThroughARejoin(t *testing.T) {
	r, ps := underWay(t, 3, tokens)
	r.conditions(socket.Conditions{Delay: ticks(2), Jitter: ticks(2), Loss: 0.1})
	ps[2].crash()
	back := r.comeback(2, 3, "elsewhere", tokens)
	var sent []string
	refused := false
	for i := range 16 { // beside its snapshot
		r.run(second / 8)
		sent = append(sent, fmt.Sprint(i))
		require.NoError(t, ps[0].p2p.Send(sent[i]))
		refused = refused || rollback.IsWaiting(back.p2p.Send("early"))
	}
	r.joins(back, ps[:2]...)
	require.NoError(t, back.p2p.Send("back"))
	r.run(second)
	assert.True(t, refused)
	assert.Equal(t, sent, ps[1].heard(0))
	require.NotEmpty(t, back.heard(0))
	assert.Equal(t, sent[len(sent)-len(back.heard(0)):], back.heard(0))
	assert.Contains(t, ps[1].heard(2), "back")
}

func TestMessagesDoNotCrossTheNetworkAsTheyWereTyped(t *testing.T) {
	r, ps, watcher := watched(t, 2)
	const secret = "meet me behind the castle"
	for _, p := range ps {
		p.sock.lose = func(packet []byte, _ socket.Addr) bool {
			assert.NotContains(t, string(packet), "castle")
			return false
		}
	}
	require.NoError(t, ps[1].p2p.Send(secret))
	r.run(second)
	assert.Equal(t, []string{secret}, ps[0].heard(1))
	assert.Equal(t, []string{secret}, watcher.heard(1))
}

func TestAnOutageLosesNoMessageSilently(t *testing.T) {
	long(t)
	patient := all((*padBuilder).WithReconnectWindow, time.Hour)
	r, ps, watcher := watched(t, 2, patient)
	text := strings.Repeat("x", 512)
	fill := func() (accepted int, refusal error) {
		for refusal == nil && accepted < 2200 {
			r.run(second/4 + 1)
			refusal = ps[1].p2p.Send(text)
			if refusal == nil {
				accepted++
			}
		}
		return accepted, refusal
	}
	ps[0].polling, ps[1].polling = true, true // or the spectator would be too far behind to stay
	r.cut(watcher, ps[0])
	sent, refusal := fill()
	require.NoError(t, refusal, "a spectator holds up nobody")
	r.heal(watcher, ps[0])
	r.run(30 * second)
	require.NoError(t, ps[1].p2p.Send("last"))
	r.run(5 * second)
	missed := eventsOf[rollback.MessagesMissedEvent](watcher)
	require.Len(t, missed, 1)
	assert.Len(t, watcher.heard(1), sent+1-missed[0].Count)

	r.cut(ps[0], ps[1])
	more, refusal := fill()
	assert.ErrorIs(t, refusal, rollback.ErrRateLimited)
	r.heal(ps[0], ps[1])
	r.run(30 * second)
	assert.Len(t, ps[0].heard(1), sent+1+more)
}
