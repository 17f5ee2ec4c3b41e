package blackbox_test

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

func TestHandshakeReportsItsProgress(t *testing.T) {
	r := newRig(t, 2)
	ps := r.seat([]int{0, 1, 1})
	r.play(5, ps...)
	a, count := ps[0], 0
	require.NotEmpty(t, eventsOf[rollback.SynchronizingEvent](a))
	for _, e := range eventsOf[rollback.SynchronizingEvent](a) {
		assert.Greater(t, e.Count, count)
		count = e.Count
		assert.Equal(t, rollback.SynchronizingEvent{Addr: "peer1", Handles: handles(1, 2), Count: count, Total: 5}, e)
	}
	assert.Equal(t, rollback.SynchronizedEvent{Addr: "peer1", Handles: handles(1, 2)}, a.events[len(a.events)-1])
	assert.Empty(t, a.Events(), "Events drains")
}

func TestSilenceIsAnnouncedThenTimesOut(t *testing.T) {
	r := newRig(t, 1)
	ps := r.players(2)
	a := ps[0]
	r.play(30, ps...)
	r.cut(a, ps[1])
	r.run(28)
	assert.Empty(t, eventsOf[rollback.NetworkInterruptedEvent](a))
	e := await[rollback.NetworkInterruptedEvent](a, 5)
	assert.Equal(t, handles(1), e.Handles)
	assert.InDelta(t, 1.5, e.DisconnectIn.Seconds(), 0.05)
	r.heal(a, ps[1])
	assert.Equal(t, rollback.NetworkResumedEvent{Addr: "peer1", Handles: handles(1)}, await[rollback.NetworkResumedEvent](a, 15))

	r.play(30, ps...)
	ps[1].crash()
	r.run(2*second - 2)
	assert.Empty(t, a.lost())
	assert.Equal(t, rollback.DisconnectedEvent{
		Addr: "peer1", Handles: handles(1), LastFrame: ps[1].CurrentFrame() - 1, Reason: rollback.DisconnectTimedOut,
	}, await[rollback.DisconnectedEvent](a, 6))
	assert.Len(t, eventsOf[rollback.NetworkInterruptedEvent](a), 2)
	r.play(30, a)
	assert.EqualValues(t, 60, a.p2p.LastVerifiedFrame(), "we may be the ones who are cut off")
}

func TestALateNoticeLeavesTheTimeoutAlone(t *testing.T) {
	_, ps := underWay(t, 2, all((*padBuilder).WithDisconnectNotifyStart, 1500*time.Millisecond))
	ps[1].crash()
	assert.InDelta(t, 0.5, await[rollback.NetworkInterruptedEvent](ps[0], 95).DisconnectIn.Seconds(), 0.05)
	await[rollback.DisconnectedEvent](ps[0], 32)
}

func TestUndrainedEventsAreBoundedAndKeepWhatMatters(t *testing.T) {
	r := newRig(t, 1)
	ps := r.players(3, sumEvery(10), all((*padBuilder).WithDisconnectNotifyStart, 50*time.Millisecond))
	a := ps[0]
	a.undrained = true
	ps[1].corruptAt(5)
	r.play(30, ps...)
	require.NoError(t, ps[2].Close())
	for range 300 {
		r.cut(a, ps[1])
		r.run(6)
		r.heal(a, ps[1])
		r.run(3)
	}
	require.Greater(t, len(ps[1].events), 500)
	a.events = a.Events()
	assert.LessOrEqual(t, len(a.events), 128)
	assert.Equal(t, handles(2), a.lost())
	assert.Len(t, eventsOf[rollback.DesyncDetectedEvent](a), 1)
}

func TestEventsPrintWhoTheyAreAbout(t *testing.T) {
	const at = "somewhere"
	for _, e := range []rollback.Event{
		rollback.SynchronizingEvent{Addr: at}, rollback.SynchronizedEvent{Addr: at}, rollback.NetworkInterruptedEvent{Addr: at},
		rollback.NetworkResumedEvent{Addr: at}, rollback.DisconnectedEvent{Addr: at}, rollback.DesyncDetectedEvent{Addr: at},
		rollback.DesyncDiagnosedEvent{Addr: at}, rollback.DesyncResolvedEvent{Addr: at}, rollback.PausedEvent{Addr: at},
		rollback.StalledEvent{Addr: at}, rollback.StallEndedEvent{Addr: at},
		rollback.JoinedEvent{Addr: at},
	} {
		assert.Contains(t, e.String(), at)
		assert.NotContains(t, e.String(), "%!")
	}
	assert.Equal(t, "wait 1 frame for a slower peer", rollback.WaitRecommendationEvent{SkipFrames: 1}.String())
	assert.Equal(t, "wait 2 frames for a slower peer", rollback.WaitRecommendationEvent{SkipFrames: 2}.String())
}

func TestViolationsReachTheObserverAndTheLogger(t *testing.T) {
	var log bytes.Buffer
	r := newRig(t, 1)
	ps := r.players(2, only(0, all((*padBuilder).WithLogger, slog.New(slog.NewTextHandler(&log, nil)))))
	r.play(20, ps...)
	assert.Empty(t, log.String())
	forge(ps[1], ps[0], []byte{1, 0xff})
	r.run(1)
	assert.True(t, ps[0].violations.HasViolation(rollback.ViolationNetworkProtocol))
	assert.False(t, ps[0].violations.HasViolation(rollback.ViolationInternalError))
	v := ps[0].violations.Violations()[0]
	assert.Contains(t, v.Message, "peer1")
	assert.Regexp(t, `\.go:\d+$`, v.Location)
	assert.InDelta(t, int(ps[0].CurrentFrame()), int(v.Frame), 1)
	assert.Contains(t, v.String(), v.Message)
	assert.Contains(t, log.String(), "peer1")
}

func TestNetworkStats(t *testing.T) {
	r := newRig(t, 3)
	ps := r.players(2, watchedBy(2))
	watcher := r.spectator("watcher", ps[0])
	each := func(want error) {
		t.Helper()
		assert.ErrorIs(t, errorOf(ps[0].p2p.NetworkStats(1)), want)
		assert.ErrorIs(t, errorOf(ps[0].p2p.NetworkStats(2)), want)
		assert.ErrorIs(t, errorOf(watcher.watch.NetworkStats()), want)
	}
	each(rollback.ErrNotSynchronized)
	r.run(50)
	each(rollback.ErrNotEnoughData)
	r.run(40)
	each(nil)

	r.link(ps[1], ps[0], socket.Conditions{Delay: ticks(3), Loss: 0.25})
	r.run(5 * second)
	before := ps[0].sock.bytesTo["peer1"]
	r.run(5 * second)
	stats, _ := ps[0].p2p.NetworkStats(1)
	theirs, _ := ps[1].p2p.NetworkStats(0)
	assert.InDelta(t, 0.25, stats.Loss, 0.1)
	assert.Zero(t, theirs.Loss)
	assert.InDelta(t, 7, stats.SendQueue, 3)
	assert.InEpsilon(t, (ps[0].sock.bytesTo["peer1"]-before)/5, stats.BytesSentPerSecond, 0.2)
	assert.InEpsilon(t, stats.BytesSentPerSecond, theirs.BytesReceivedPerSecond, 0.2)
}

func TestFramesAheadHasOppositeSignsAtTheTwoEnds(t *testing.T) {
	r := newRig(t, 1)
	ps := r.players(2, unpaced)
	r.play(10, ps...)
	ps[1].polling = true
	r.until("one is ahead", 10, func() bool { return ps[0].CurrentFrame()-ps[1].CurrentFrame() == 4 })
	ps[1].polling = false
	r.run(3 * second)
	require.EqualValues(t, 4, ps[0].CurrentFrame()-ps[1].CurrentFrame())
	assert.Equal(t, 4, ps[0].p2p.FramesAhead())
	assert.Equal(t, -4, ps[1].p2p.FramesAhead())
	stats, err := ps[0].p2p.NetworkStats(1)
	require.NoError(t, err)
	assert.Equal(t, [2]int{-4, 4}, [2]int{stats.LocalFramesBehind, stats.RemoteFramesBehind})
}
