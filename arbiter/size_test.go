package arbiter_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
)

func TestTheHighestHandlesTalkPauseAreKickedAndFinish(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 256, Spectators: 1})
	r.first.Last = 7 * second
	crowd := r.builder()
	for handle := range rollback.PlayerHandle(254) {
		crowd.AddPlayer(rollback.Local(), handle).
			WithProfile(handle, strings.Repeat("n", rollback.MaxArrivalName), make([]byte, rollback.MaxArrivalData))
	}
	host, kicked := r.play(crowd), r.play(r.builder(254))
	last, viewer := r.play(r.builder(255).WithTimeline(rollback.NewTimeline(time.Second))), r.watch(r.builder())
	r.run(3 * second)
	stats, err := host.player.NetworkStats(255)
	require.NoError(t, err)
	assert.InDelta(t, 32*time.Millisecond, stats.Ping, float64(20*time.Millisecond))

	require.NoError(t, last.player.Send("gg"))
	require.NoError(t, last.PauseMatch())
	require.NoError(t, host.player.DisconnectPlayer(254))
	r.run(second)
	assert.ErrorIs(t, kicked.Err(), rollback.ErrRefused)
	for _, g := range []*game{host, viewer} {
		assert.Equal(t, []rollback.MessageEvent{{Handles: []rollback.PlayerHandle{255}, Text: "gg"}}, eventsOf[rollback.MessageEvent](g))
		require.Len(t, eventsOf[rollback.MatchPausedEvent](g), 1)
		assert.Equal(t, []rollback.PlayerHandle{255}, eventsOf[rollback.MatchPausedEvent](g)[0].Handles)
	}

	require.NoError(t, host.ResumeMatch())
	r.run(6 * second)
	want, decided := r.arbiter.Result()
	require.True(t, decided)
	assert.Equal(t, rollback.Agreed, want.Outcome)
	assert.Equal(t, []rollback.PlayerHandle{254}, want.Absent)
	for _, g := range []*game{host, last, viewer} {
		got, _ := g.Result()
		assert.Equal(t, want, got)
	}
}
