package blackbox_test

import (
	"bytes"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/tools/lag"
	"github.com/rollback/rollback/socket"
)

func readTimeline(t *testing.T, timeline *rollback.Timeline) (*lag.Timeline, []byte) {
	var file bytes.Buffer
	_, err := timeline.WriteTo(&file)
	require.NoError(t, err)
	read, err := lag.Read(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	return read, file.Bytes()
}

// A laggy match is twenty seconds of three players, of whom the first has a timeline.
type laggy struct {
	latency int
	setup   setup
	// each is called before every tick.
	each func(r *rig, peers []*peer, tick int)
}

func (l laggy) play(t *testing.T) *rollback.Timeline {
	r, timeline := newRig(t, l.latency), rollback.NewTimeline(0)
	setups := []setup{only(0, all((*padBuilder).WithTimeline, timeline))}
	if l.setup != nil {
		setups = append(setups, l.setup)
	}
	peers := r.players(3, setups...)
	r.reach(rollback.StateRunning, 5*second, peers...)
	for tick := range 20 * second {
		if l.each != nil {
			l.each(r, peers, tick)
		}
		r.run(1)
	}
	return timeline
}

var outage = laggy{latency: 2, each: func(r *rig, peers []*peer, tick int) {
	switch tick % (8 * second) {
	case 3 * second:
		r.cut(peers[2], peers[:2]...)
	case 4 * second:
		r.heal(peers[2], peers[:2]...)
	}
}}

func TestATimelineNamesWhyAMatchLagged(t *testing.T) {
	long(t)
	lineOf2 := func(c socket.Conditions) func(*rig, []*peer, int) {
		return func(r *rig, peers []*peer, tick int) {
			if tick == 0 {
				r.link(peers[2], peers[0], c)
				r.link(peers[0], peers[2], c)
			}
		}
	}
	for want, match := range map[string]laggy{
		"^Nothing here explains lag":                                                                                                          {latency: 2},
		"waited .* because of player 2: nothing got through for up to 1s":                                                                     outage,
		"waited .* because of player 2: the ping was 3..ms. That is about as much":                                                            {latency: 2, each: lineOf2(socket.Conditions{Delay: ticks(10)})},
		`waited .* because of player 2: \d\d% of the packets were lost`:                                                                       {latency: 2, each: lineOf2(socket.Conditions{Delay: ticks(5), Loss: 0.5})},
		"Rollbacks of up to . frames made things jump, because of this machine's own line: the ping was 1..ms, with every other player alike": {latency: 6},
		"The input delay held each press back by 100ms":                                                                                       {latency: 2, setup: delay(6)},
		"player 1: that game manages only 5. frames a second":                                                                                 {latency: 2, each: func(_ *rig, peers []*peer, tick int) { peers[1].frozen = tick%10 == 0 }},
		"own loop fell behind by .*, outside saves, .* up to 517ms between":                                                                   {latency: 2, each: func(_ *rig, peers []*peer, tick int) { peers[0].frozen = tick%300 >= 270 }},
		"waited 18.* because of player 1: nothing got through for up to 18.9s": {latency: 2, setup: all((*padBuilder).WithReconnectWindow, time.Minute), each: func(_ *rig, peers []*peer, tick int) {
			peers[1].frozen = tick > second
		}},
	} {
		timeline, _ := readTimeline(t, match.play(t))
		assert.Regexp(t, want, timeline.Cause())
	}
}

func TestATimelineTimesTheGamesWork(t *testing.T) {
	v, timeline := newVenue[bank](t), rollback.NewTimeline(5*time.Second)
	slow := bankGame
	slow.step = func(b *bank, f rollback.Frame, inputs [2]uint8) {
		bankGame.step(b, f, inputs)
		v.now = v.now.Add(4 * time.Millisecond)
	}
	s := v.start("0", slow, bankGame.builder().WithTimeline(timeline).AddPlayer(rollback.Spectator("watcher"), 2))
	v.start("1", bankGame, bankGame.builder())
	watched := rollback.NewTimeline(0)
	v.start("watcher", bankGame, bankGame.builder().WithTimeline(watched))
	v.run(10 * second)

	read, _ := readTimeline(t, timeline)
	require.Len(t, read.Ticks, 5*second, "only the last are kept")
	assert.EqualValues(t, s.CurrentFrame(), read.Ticks[len(read.Ticks)-1].Frame)
	for i, tick := range read.Ticks[1:] {
		played := tick.Frame - read.Ticks[i].Frame
		require.EqualValues(t, 4000*(int(tick.Depth)+int(played)), tick.Spent[rollback.AdvanceFrame])
		require.Equal(t, played == 0, tick.Wait != lag.NoWait)
		require.Zero(t, read.Link(i, 0))
		require.InDelta(t, 130, read.Link(i, 1).Ping, 40)
	}
	read, _ = readTimeline(t, watched)
	assert.True(t, slices.ContainsFunc(read.Ticks, func(tick lag.Tick) bool { return tick.Wait == lag.ForInput }))
	assert.Positive(t, read.Link(len(read.Ticks)-1, 0).Ping)

	_, err := bankGame.builder().WithTimeline(timeline).StartSpectatorSession("0", nil)
	assert.ErrorContains(t, err, "the timeline belongs to another session")
	_, err = rollback.NewTimeline(0).WriteTo(io.Discard)
	assert.ErrorIs(t, err, rollback.ErrInvalidRequest)
}

func TestATimelineNamesTheWorkThatTakesTooLong(t *testing.T) {
	var now time.Time
	timeline := rollback.NewTimeline(0)
	session, err := bankGame.builder().WithNumPlayers(1).AddPlayer(rollback.Local(), 0).
		WithClock(func() time.Time { return now }).WithTimeline(timeline).StartP2PSession(nil)
	require.NoError(t, err)
	for range 5 * second { // a loop of its own, whose saves are slow
		require.NoError(t, session.AddLocalInput(0, 0))
		requests, err := session.AdvanceFrame()
		require.NoError(t, err)
		requests[0].Cell.Save(new(bank))
		timeline.Spent(rollback.SaveGameState, 18*time.Millisecond)
		now = now.Add(20 * time.Millisecond)
	}
	read, _ := readTimeline(t, timeline)
	assert.Equal(t, "This machine fell behind by 997ms, and saves took 90% of its late ticks: try SaveSparse, or a smaller state.", read.Cause())
}

func TestLossIsRecordedWhenItHappened(t *testing.T) {
	timeline, _ := readTimeline(t, outage.play(t))
	lines := timeline.Lines()
	require.Len(t, lines, 2)
	for i := range timeline.Ticks {
		// The cut lasts from the third second to the fourth.
		if at := i % (8 * second); at < 3*second-10 || at > 4*second+10 {
			require.Zero(t, lines[1].Lost[i], "tick %d", i)
		} else if at > 3*second+10 && at < 4*second-10 {
			require.Positive(t, lines[1].Lost[i], "tick %d", i)
			require.Equal(t, lines[1].Sent[i], lines[1].Lost[i], "tick %d", i)
		}
		require.Zero(t, lines[0].Lost[i])
	}
}

func TestEveryVersionOfATimelineKeepsOpening(t *testing.T) {
	const folder = "../../../testdata/timeline/"
	if _, err := os.Stat(folder + "v2.timeline"); *createGolden && err != nil {
		_, file := readTimeline(t, outage.play(t))
		require.NoError(t, os.WriteFile(folder+"v2.timeline", file, 0o666))
	}
	for name, link := range map[string]lag.Link{
		"v1.timeline": {Ping: 50, Received: 100, Pace: 100},
		"v2.timeline": {Ping: 50, Received: 1, Pace: 100, Unacked: 4},
	} {
		file, err := os.ReadFile(folder + name)
		require.NoError(t, err)
		timeline, err := lag.Read(bytes.NewReader(file))
		require.NoError(t, err)
		assert.Equal(t, lag.Header{Players: 3, FPS: 60, Window: 8, Local: base.SetOf(0)}, timeline.Header)
		assert.Len(t, timeline.Ticks, 1201)
		assert.Equal(t, link, timeline.Link(100, 2))
		assert.Contains(t, timeline.Cause(), "The game waited 2.7s because of player 2: ")
		assert.True(t, timeline.Averaged || bytes.Equal(file, timeline.Append(nil)))
	}
}
