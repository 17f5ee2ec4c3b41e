package arbiter_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/socket"
)

func TestEveryMistakeInAConfigIsNamed(t *testing.T) {
	_, err := arbiter.New(nil, arbiter.Config{
		Players: 257, Tolerance: time.Minute, Spectators: 1001, BroadcastDelay: -1, SnapshotLimit: -1,
		Keys: map[rollback.PlayerHandle]rollback.SeatKey{256: {1}},
	})
	require.ErrorIs(t, err, rollback.ErrInvalidRequest)
	for _, want := range []string{"socket is nil", "players is 257", "tolerance is 1m0s", "spectators is 1001", "broadcast delay", "snapshot limit", "handle 256"} {
		assert.ErrorContains(t, err, want)
	}
}

func TestEveryMistakeInABuilderIsNamed(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2})
	sock := r.newGame().sock
	_, err := r.builder(0).WithArbiter(" ").WithFPS(500).WithLateSpectators(1).StartP2PSession(nil)
	for _, want := range []string{"address of the arbiter is empty", "FPS with an arbiter is 500", "arbiter serves the spectators", "socket is nil"} {
		assert.ErrorContains(t, err, want)
	}
	_, err = rollback.NewSessionBuilder[input, world]().WithNumPlayers(17).StartSpectatorSession("host", sock)
	assert.ErrorContains(t, err, "to 256 with WithArbiter")
}

func TestTheHostsSettingsStand(t *testing.T) {
	for want, differ := range map[string]func(*builder){
		"FPS is 30 here and 60 there":        func(b *builder) { b.WithFPS(30) },
		`game version is "2" here`:           func(b *builder) { b.WithGameVersion("2") },
		"number of players is 3 here and 2":  func(b *builder) { b.WithNumPlayers(3) },
		"(desync detection) is 0 here and 6": func(b *builder) { b.WithDesyncDetection(0) },
	} {
		r := newRig(t, arbiter.Config{Players: 2})
		b := r.builder(1)
		differ(b)
		odd := r.play(b)
		r.run(second) // it comes first
		host := r.play(r.builder(0))
		r.run(second)
		require.ErrorIs(t, odd.Err(), rollback.ErrIncompatiblePeer)
		assert.ErrorContains(t, odd.Err(), want)
		guest := r.play(r.builder(1))
		r.run(3 * second)
		r.inSync(host, guest)
	}
}

func TestTheToleranceIsTheArbitersOrElseTheHosts(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		arbiter, host, guest time.Duration
		forgiven             bool
	}{
		"the default":           {},
		"the host's":            {host: 400 * ms, forgiven: true},
		"not a guest's":         {guest: 400 * ms},
		"the arbiter's, longer": {arbiter: 400 * ms, host: 100 * ms, forgiven: true},
		"the arbiter's, less":   {arbiter: 100 * ms, host: 400 * ms},
	} {
		r := newRig(t, arbiter.Config{Players: 2, Tolerance: c.arbiter})
		host := r.play(r.builder(0).WithInputTolerance(c.host))
		guest := r.play(r.builder(1).WithInputTolerance(c.guest))
		r.run(3 * second)
		before := r.arbiter.Stats().FilledInputs
		r.net.Cut(guest.sock.LocalAddr(), address)
		r.run(second / 4)
		r.net.Heal(guest.sock.LocalAddr(), address)
		r.run(3 * second)
		assert.Equal(t, c.forgiven, r.arbiter.Stats().FilledInputs == before, name)
		assert.Zero(t, host.player.Stats().Stalls, name)
		r.inSync(host, guest)
	}
}

func TestASessionOfAMeshIsToldThatThisIsAnArbiter(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2})
	g := r.play(rollback.NewSessionBuilder[input, world]().WithClock(r.clock).AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Remote(address), 1))
	r.run(second)
	require.ErrorIs(t, g.Err(), rollback.ErrIncompatiblePeer)
	assert.ErrorContains(t, g.Err(), "playing through an arbiter is false here and true there")
}

func TestSeatsAreGuardedUnlessTheArbiterIsOpen(t *testing.T) {
	tokens := [2]rollback.SeatToken{{1}, {2}}
	keys := map[rollback.PlayerHandle]rollback.SeatKey{}
	sock, err := socket.NewNetwork(1, time.Now).Listen(address)
	require.NoError(t, err)
	for handle, missing := range []base.Set{base.SetBelow(2), base.SetOf(1)} {
		_, err := arbiter.New(sock, arbiter.Config{Players: 2, Keys: keys})
		require.ErrorIs(t, err, rollback.ErrInvalidRequest)
		assert.ErrorContains(t, err, fmt.Sprintf("no key for the handles %v;", missing))
		assert.ErrorContains(t, err, "Config.Open")
		keys[rollback.PlayerHandle(handle)] = tokens[handle].Key()
	}

	_, err = arbiter.New(sock, arbiter.Config{Players: 2, Keys: keys, Spectators: 1})
	assert.ErrorContains(t, err, "no Config.MatchID")

	const id = 0x5eed0fa3a7c4
	r := newRig(t, arbiter.Config{Players: 2, Keys: keys, Spectators: 2, MatchID: id})
	stranger := r.play(r.builder(0).WithMatchID(id))
	uninvited, invited := r.watch(r.builder()), r.watch(r.builder().WithMatchID(id))
	r.run(second)
	host, guest := r.play(r.builder(0).WithMatchID(id).WithSeatToken(tokens[0])), r.play(r.builder(1).WithMatchID(id).WithSeatToken(tokens[1]))
	r.run(3 * second)
	assert.ErrorIs(t, stranger.Err(), rollback.ErrRefused)
	assert.Zero(t, uninvited.world.Frame)
	assert.Positive(t, invited.world.Frame)
	r.inSync(host, guest)
}

func TestSeatsAreGuardedByTheirTokens(t *testing.T) {
	tokens := [3]rollback.SeatToken{{1}, {2}, {3}}
	r := newRig(t, arbiter.Config{Players: 4, Open: true, Keys: map[rollback.PlayerHandle]rollback.SeatKey{0: tokens[0].Key()}})
	early := r.play(r.builder(2))
	r.run(second)
	host := r.play(r.builder(0).WithSeatToken(tokens[0]).AddPlayer(rollback.Reserved(tokens[2].Key()), 2))
	guest, plain := r.play(r.builder(1).WithSeatToken(tokens[1])), r.play(r.builder(3))
	r.run(2 * second)
	refused := []*game{early}
	for handle := range rollback.PlayerHandle(4) {
		refused = append(refused, r.play(r.builder(handle)), r.play(r.builder(handle).WithSeatToken(rollback.SeatToken{9})))
	}
	r.run(2 * second)
	for _, g := range refused {
		assert.ErrorIs(t, g.Err(), rollback.ErrRefused)
	}
	r.inSync(host, guest, plain)
	assert.Empty(t, eventsOf[rollback.DisconnectedEvent](host))

	late, again := r.play(r.builder(2).WithSeatToken(tokens[2])), r.play(r.builder(1).WithSeatToken(tokens[1]))
	r.run(3 * second)
	r.inSync(host, late, again)
	assert.ErrorContains(t, guest.Err(), "gave our seat to a newer session")
	assert.Equal(t, rollback.DisconnectRestarted, eventsOf[rollback.DisconnectedEvent](host)[0].Reason)
	assert.Len(t, eventsOf[rollback.JoinedEvent](host), 2)
}

func TestTheMatchStartsAtTheSyncTimeoutWithoutThoseWhoAreMissing(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 3})
	a, b := r.play(r.builder(1).WithSyncTimeout(5*time.Second)), r.play(r.builder(2))
	r.run(5 * second)
	assert.Equal(t, rollback.StateSynchronizing, a.CurrentState())
	r.run(15 * second)
	r.inSync(a, b)
	assert.Equal(t, []rollback.DisconnectedEvent{{Handles: []rollback.PlayerHandle{0}, LastFrame: rollback.NullFrame}}, eventsOf[rollback.DisconnectedEvent](b))
	host := r.play(r.builder(0))
	r.run(3 * second)
	r.inSync(a, b, host)
}

func TestOnlyTheHostAndTheArbiterKick(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 5})
	host, next, pair, last := r.play(r.builder(0)), r.play(r.builder(1)), r.play(r.builder(2, 3)), r.play(r.builder(4))
	r.run(second)
	assert.ErrorContains(t, next.player.DisconnectPlayer(2), "only by the host, who is player 0")
	require.NoError(t, host.player.DisconnectPlayer(3))
	assert.ErrorContains(t, host.player.DisconnectPlayer(2), "removed already")
	host.player.Leave()
	r.run(second)
	assert.ErrorIs(t, pair.Err(), rollback.ErrRefused)
	kicked := eventsOf[rollback.DisconnectedEvent](last)[0]
	assert.Equal(t, []rollback.PlayerHandle{2, 3}, kicked.Handles)
	assert.Equal(t, rollback.DisconnectKicked, kicked.Reason)

	back := r.play(r.builder(2, 3))
	assert.NoError(t, last.player.DisconnectPlayer(0), "it has left")
	require.NoError(t, next.player.DisconnectPlayer(4))
	r.run(second)
	assert.ErrorContains(t, back.Err(), "player 2 was removed")
	assert.ErrorIs(t, last.Err(), rollback.ErrRefused)

	assert.ErrorIs(t, r.arbiter.DisconnectPlayer(5), rollback.ErrInvalidPlayerHandle)
	require.NoError(t, r.arbiter.DisconnectPlayer(1))
	r.run(second)
	assert.ErrorIs(t, next.Err(), rollback.ErrRefused)
	assert.True(t, r.arbiter.Done())
}

func TestEveryWaitForTheArbiterEndsWithAReason(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 1, Spectators: 1})
	lost := r.play(r.builder(0).WithArbiter("nobody").WithSyncTimeout(time.Second))
	cut, viewer := r.play(r.builder(0).WithSyncTimeout(5*time.Second)), r.watch(r.builder())
	r.run(2 * second)
	assert.ErrorIs(t, lost.Err(), rollback.ErrSyncTimeout)
	assert.ErrorContains(t, lost.Err(), "the arbiter at nobody never answered")
	r.net.Cut(address, cut.sock.LocalAddr())
	r.net.Cut(cut.sock.LocalAddr(), address)
	r.run(6 * second)
	assert.ErrorIs(t, cut.Err(), rollback.ErrHostLost)
	assert.False(t, r.arbiter.Done())
	r.run(55 * second)
	assert.ErrorIs(t, viewer.Err(), rollback.ErrMatchGone)
	assert.True(t, r.arbiter.Done())

	r = newRig(t, arbiter.Config{Players: 2})
	games := r.fill()
	r.run(second)
	require.NoError(t, r.arbiter.Close())
	r.run(5)
	assert.ErrorIs(t, games[1].Err(), rollback.ErrMatchGone)
}

func TestAClosedSocketEndsTheArbiter(t *testing.T) {
	sock, err := socket.ListenUDP("127.0.0.1:0")
	require.NoError(t, err)
	a, err := arbiter.New(sock, arbiter.Config{Players: 2, Open: true})
	require.NoError(t, err)
	require.NoError(t, sock.Close())
	a.Poll()
	assert.True(t, a.Done())
	assert.ErrorIs(t, a.Err(), rollback.ErrSocket)
}

func TestMessagesReachPlayersAndSpectators(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 20, Spectators: 1})
	games := append(r.fill(), r.watch(r.builder()))
	assert.ErrorIs(t, games[19].player.Send("early"), rollback.ErrNotSynchronized)
	r.run(second)
	require.NoError(t, games[19].player.Send("gg"))
	r.run(second)
	for _, g := range games {
		assert.Equal(t, []rollback.MessageEvent{{Handles: []rollback.PlayerHandle{19}, Text: "gg"}}, eventsOf[rollback.MessageEvent](g))
	}
}

func TestARecordingOfTheLargestRoomPlaysBack(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 256})
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{})
	host := r.play(r.builder(0).WithRecorder(recorder))
	var rest []rollback.PlayerHandle
	for handle := range rollback.PlayerHandle(255) {
		rest = append(rest, handle+1)
	}
	crowd := r.play(r.builder(rest...))
	r.run(second)
	host.frozen = true
	r.run(3 * second)
	host.frozen = false
	r.run(2 * second)
	r.inSync(host, crowd)
	end := host.ConfirmedFrame()
	require.NoError(t, host.Close())
	require.NoError(t, recorder.Close())

	s, err := rollback.NewSessionBuilder[input, world]().StartReplaySession(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	var w world
	for err == nil {
		err = rollback.Tick(s, &w, nil, (*world).step)
	}
	require.NoError(t, s.Err())
	assert.EqualValues(t, end+1, w.Frame)
}

func TestASpectatorRewindsAndReturns(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2, Spectators: 1})
	r.fill()
	r.run(20 * second)
	g := r.watch(r.builder().WithRewind(10 * time.Second))
	r.run(5 * second)
	past := g.world
	r.run(2 * second)
	require.NoError(t, g.viewer.Pause())
	require.NoError(t, g.viewer.Seek(rollback.Frame(past.Frame)))
	r.run(second)
	assert.Equal(t, past, g.world)
	g.viewer.ReturnToLive()
	r.run(2 * second)
	assert.True(t, g.viewer.Live())
	assert.Equal(t, rollback.SyncInSync, g.viewer.SyncHealth().Status)
	assert.InDelta(t, int(r.arbiter.Stats().ConfirmedFrame), g.world.Frame, 15)
}

func TestASpectatorThatGoesWrongIsRepaired(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2, Spectators: 1})
	r.fill()
	g := r.watch(r.builder().WithDesyncRepair(true))
	r.run(2 * second)
	g.world.Fired[0]++
	r.run(4 * second)
	assert.Len(t, eventsOf[rollback.DesyncResolvedEvent](g), 1)
	assert.Zero(t, g.world.Fired[0])
}

func TestRequestResyncGetsAnotherPlayersState(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2})
	a, b := r.play(r.builder(0).WithDesyncDetection(0)), r.play(r.builder(1).WithDesyncDetection(0))
	r.run(second)
	b.world.Fired[0] = 7
	for range 20 { // past its rollbacks
		r.run(1)
		b.world.Fired[0] = 7
	}
	require.NoError(t, a.player.RequestResync())
	r.run(second)
	assert.Equal(t, 7, a.world.Fired[0])
}

func TestInPlaceOfAStateOverTheLimitComesTheWholeLog(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2, Spectators: 1, SnapshotLimit: 4})
	games := r.fill()
	r.run(130 * second)
	late := r.watch(r.builder())
	r.run(10 * second)
	require.NoError(t, late.Err())
	assert.Empty(t, eventsOf[rollback.SnapshotLoadedEvent](late))
	assert.InDelta(t, games[0].world.Frame, late.world.Frame, second)
	r.inSync(games...)
}

func TestACommandThatWasAcceptedBeforeLeavingIsPlayed(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 2})
	stayer := r.play(r.builder(0).WithInputPredictor(rollback.PredictDefault[input]))
	leaver := r.play(r.builder(1).WithInputPredictor(rollback.PredictDefault[input]))
	r.run(second)
	require.NoError(t, leaver.AddLocalInput(1, input{Fire: true}))
	leaver.player.Leave()
	r.run(second)
	assert.Equal(t, 1, stayer.world.Fired[1])
}

func TestRunaheadATimelineAndAReportWorkTogether(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 3})
	timeline, dir := rollback.NewTimeline(0), t.TempDir()
	var games []*game
	for handle := range rollback.PlayerHandle(3) {
		b := r.builder(handle).WithDesyncRepair(true).WithDesyncDiagnosis(true).WithRunahead(2)
		if handle == 2 {
			b.WithTimeline(timeline).WithDesyncReports(dir).WithRunahead(0)
		}
		games = append(games, r.play(b))
	}
	r.run(2 * second)
	for range 20 { // past its rollbacks
		r.run(1)
		games[2].world.Fired[3] = 1
	}
	r.run(4 * second)
	r.inSync(games...)
	assert.Len(t, eventsOf[rollback.DesyncDiagnosedEvent](games[2]), 1)
	require.NoError(t, games[2].Close())
	reports, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, reports, 1)
	size, err := timeline.WriteTo(io.Discard)
	require.NoError(t, err)
	assert.Greater(t, size, int64(1000))
}

// Records then need several packets, and so do the log's batches and its ledger.
func TestTheLargestCommandsOfSeveralLocalPlayersAllArrive(t *testing.T) {
	const players, seats, bursts = 64, 2, 3
	r := newRig(t, arbiter.Config{Players: players})
	require.NoError(t, r.net.SetConditions(socket.Conditions{Delay: 16 * time.Millisecond, Loss: 0.05}))
	var sessions [seats]*rollback.P2PSession[[]byte, int]
	var totals, given [seats]int
	for seat := range sessions {
		b := rollback.NewSessionBuilder[[]byte, int]().WithArbiter(address).WithNumPlayers(players).WithClock(r.clock).
			WithInputPredictor(rollback.PredictDefault[[]byte])
		for handle := range rollback.PlayerHandle(players / seats) {
			b.AddPlayer(rollback.Local(), handle*seats+rollback.PlayerHandle(seat))
		}
		var err error
		sessions[seat], err = b.StartP2PSession(r.newGame().sock)
		require.NoError(t, err)
	}
	r.games = nil
	command := bytes.Repeat([]byte{0xab}, 1000)
	step := func(total *int, r rollback.Request[[]byte, int]) {
		for _, in := range r.Inputs {
			*total += bytes.Count(in.Input, command)
		}
	}
	for range 15 * second {
		r.run(1)
		for seat, s := range sessions {
			read := func(rollback.PlayerHandle) []byte {
				if given[seat] == bursts*players/seats {
					return nil
				}
				given[seat]++
				return command
			}
			require.NoError(t, rollback.Tick(s, &totals[seat], read, step))
		}
	}
	assert.Equal(t, [seats]int{bursts * players, bursts * players}, totals)
	assert.Greater(t, sessions[0].LastVerifiedFrame(), rollback.Frame(12*second))
}

func TestNobodyAllocatesInAFrame(t *testing.T) {
	r := newRig(t, arbiter.Config{Players: 8, Spectators: 2})
	games := r.fill()
	r.watch(r.builder())
	r.run(300 * second) // by when every log has wrapped
	const frames = 60 * second
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.run(frames)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.Mallocs-before.Mallocs, uint64(frames/100), "at ten ends together")
	r.inSync(games...)
	assert.Zero(t, r.arbiter.Stats().FilledInputs)
}
