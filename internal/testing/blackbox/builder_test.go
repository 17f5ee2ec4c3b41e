package blackbox_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

func TestBuilderDefaults(t *testing.T) {
	r := newRig(t, 1)
	s, err := newBuilder().AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Remote("b"), 1).StartP2PSession(r.listen("a"))
	require.NoError(t, err)
	frames, err := s.InputDelay(0)
	require.NoError(t, err)
	assert.Zero(t, frames)
	assert.Equal(t, 2, s.NumPlayers())
	assert.Equal(t, 8, s.MaxPrediction())
	assert.Equal(t, 60, s.DesyncDetection())
	assert.Equal(t, time.Second/60, s.TickInterval())
	assert.Equal(t, rollback.StateSynchronizing, s.CurrentState())
	assert.Equal(t, rollback.Frame(0), s.CurrentFrame())
	assert.Equal(t, rollback.NullFrame, s.ConfirmedFrame())
	assert.Equal(t, rollback.NullFrame, s.LastVerifiedFrame())
	assert.Zero(t, s.NumSpectators())
	assert.NoError(t, s.Err())

	_, err = newBuilder().WithInputDelay(116).StartSyncTestSession()
	assert.NoError(t, err)
	_, err = newBuilder().WithInputDelay(117).StartSyncTestSession()
	assert.ErrorContains(t, err, "128")
}

func TestPredictors(t *testing.T) {
	double := func(last pad) pad { return pad{Buttons: 2 * last.Buttons} }
	for want, with := range map[uint16]setup{
		1: delay(0),
		0: all((*padBuilder).WithInputPredictor, rollback.PredictDefault[pad]),
		2: all((*padBuilder).WithInputPredictor, double),
	} {
		r, ps := byHand(t, 2, with)
		r.script = pressingFrom(firstPresses{1: 0})
		ps[1].turns(1)
		ps[0].turns(2)
		assert.Equal(t, rollback.PlayerInput[pad]{Input: pad{Buttons: want}, Status: rollback.InputPredicted}, ps[0].played[1].inputs[1])
	}
}

func TestExplicitOptionsOverrideAPresetInAnyOrder(t *testing.T) {
	for preset, want := range map[rollback.Preset]int{
		rollback.PresetDefault: 8, rollback.PresetLAN: 6, rollback.PresetInternet: 8, rollback.PresetHighLatency: 12,
	} {
		with := all((*padBuilder).WithPreset, preset)
		for _, order := range [][]setup{{with, delay(0)}, {delay(0), with}} {
			s := newRig(t, 0).player(0, 2, order...).p2p
			frames, _ := s.InputDelay(0)
			assert.Zero(t, frames, preset)
			assert.Equal(t, want, s.MaxPrediction(), preset)
		}
	}
}

func TestBuilderMistakesNameTheValueAndWhatIsAllowed(t *testing.T) {
	type b = padBuilder
	add := func(p rollback.PlayerType, h rollback.PlayerHandle) setup {
		return func(_ int, b *padBuilder) { b.AddPlayer(p, h) }
	}
	for _, c := range []struct {
		mistake setup
		words   string
	}{
		{all((*b).WithNumPlayers, 0), "players|0|1 to 16"},
		{all((*b).WithNumPlayers, 17), "players|17|1 to 16"},
		{all((*b).WithNumPlayers, -3), "players|-3"},
		{all((*b).WithNumPlayers, math.MaxInt), "players|1 to 16"},
		{all((*b).WithNumPlayers, 3), "player 2|missing"},
		{window(-1), "window|-1|0 to 128"},
		{window(math.MaxInt), "window|0 to 128"},
		{delay(-2), "delay|-2|0 to 128"},
		{sumEvery(-5), "interval|-5"},
		{timeout(-time.Second), "timeout|-1s"},
		{all((*b).WithFPS, 0), "FPS|0"},
		{all((*b).WithSaveMode, 9), "save mode|9"},
		{all((*b).WithPacing, 9), "pacing|9"},
		{all((*b).WithPreset, 99), "preset|99"},
		{all((*b).WithReconnectExpiry, 9), "expiry|9"},
		{all((*b).WithDisconnectNotifyStart, -time.Second), "notify|-1s"},
		{all((*b).WithDisconnectNotifyStart, 3*time.Second), "notify|3s|2s"},
		{func(_ int, b *b) { b.WithDisconnectNotifyStart(3 * time.Second).WithDisconnectTimeout(time.Second) }, "notify|3s|1s"},
		{all((*b).WithReconnectWindow, -time.Second), "reconnect window|-1s"},
		{all((*b).WithSyncTimeout, -time.Second), "sync timeout|-1s"},
		{all((*b).WithInputQueueLength, 11), "queue|11|12"},
		{all((*b).WithInputQueueLength, 4097), "queue|4097|4096"},
		{all((*b).WithInputPredictor, nil), "predictor|nil"},
		{all((*b).WithClock, nil), "clock|nil"},
		{all((*b).WithMaxFramesBehind, -1), "behind|-1"},
		{all((*b).WithCatchupSpeed, 0), "speed|0"},
		{all((*b).WithGameVersion, strings.Repeat("v", 129)), "version|129|128"},
		{all((*b).WithLateSpectators, 257), "spectators|257|256"},
		{all((*b).WithInputTolerance, 250), "tolerance|250ns|1ms"},
		{all((*b).WithInputTolerance, time.Minute), "tolerance|1m|500ms"},
		{all((*b).WithBroadcastDelay, time.Hour), "broadcast|1h|10m"},
		{all((*b).WithSnapshotLimit, 0), "snapshot limit|0"},
		{all((*b).WithSnapshotRate, -1), "snapshot rate|-1"},
		{all((*b).WithSeatToken, rollback.SeatToken{}), "token|NewSeatToken"},
		{func(_ int, b *b) { b.WithDesyncRepair(true).WithDesyncDetection(0) }, "repair|detection"},
		{func(_ int, b *b) { b.WithAutoInputDelay(5, 2, 1) }, "automatic|2|5"},
		{add(rollback.Local(), 1), "handle 1|twice"},
		{add(rollback.Local(), 2), "handle 2|0 to 1"},
		{add(rollback.Remote("c"), -1), "handle -1|0 to 1"},
		{add(rollback.Spectator("c"), -1), "handle -1|2"},
		{add(rollback.Spectator(" "), 2), "handle 2|empty"},
		{add(rollback.Spectator(addrOf(1)), 2), "peer1|spectator 2"},
		{add(rollback.PlayerType{}, 2), "handle 2|Local"},
	} {
		r := newRig(t, 0)
		s, err := r.builder(0, oneEach(2), c.mistake).StartP2PSession(r.listen("a"))
		assert.Nil(t, s, c.words)
		assert.ErrorIs(t, err, rollback.ErrInvalidRequest, c.words)
		for word := range strings.SplitSeq(c.words, "|") {
			assert.ErrorContains(t, err, word)
		}
		// The other kinds of session need not mind, but must not panic.
		_, _ = r.builder(0, oneEach(2), c.mistake).StartSpectatorSession("host", r.listen("b"))
		_, _ = r.builder(0, nil, all((*b).WithNumPlayers, 2), c.mistake).StartSyncTestSession()
	}
}

func TestBuilderReportsAllMistakesAtOnce(t *testing.T) {
	_, err := newBuilder().WithFPS(-7).WithInputDelay(999).AddPlayer(rollback.Remote("b"), 5).StartP2PSession(nil)
	assert.ErrorIs(t, err, rollback.ErrInvalidPlayerHandle)
	for _, word := range []string{"-7", "999", "handle 5", "player 0", "player 1", "local"} {
		assert.ErrorContains(t, err, word)
	}
}

func TestBuilderRefusesAMissingSocket(t *testing.T) {
	for _, sock := range []socket.NonBlockingSocket{nil, (*socket.UDP)(nil)} {
		_, err := newRig(t, 0).builder(0, oneEach(2)).StartP2PSession(sock)
		assert.ErrorContains(t, err, "socket is nil")
		_, err = newBuilder().StartSpectatorSession("host", sock)
		assert.ErrorContains(t, err, "socket is nil")
	}
}

// caseless is a socket whose addresses have several spellings.
type caseless struct{ *tap }

var errUnspeakable = errors.New("no such peer")

func (caseless) Resolve(addr socket.Addr) (socket.Addr, error) {
	if addr == "?" {
		return "", errUnspeakable
	}
	return socket.Addr(strings.ToLower(string(addr))), nil
}

func TestBuilderResolvesAddresses(t *testing.T) {
	sock := caseless{newRig(t, 0).listen("a")}
	s, err := newBuilder().WithNumPlayers(3).AddPlayer(rollback.Local(), 0).
		AddPlayer(rollback.Remote("B"), 1).AddPlayer(rollback.Remote("b"), 2).StartP2PSession(sock)
	require.NoError(t, err)
	assert.Equal(t, handles(1, 2), s.HandlesByAddress("B"))
	assert.Equal(t, handles(1, 2), s.HandlesByAddress("b"))
	assert.Empty(t, s.HandlesByAddress("c"))
	_, err = newBuilder().StartSpectatorSession("?", sock)
	assert.ErrorIs(t, err, errUnspeakable)
}

func TestBuilderIsIndependentOfItsSessions(t *testing.T) {
	r := newRig(t, 1)
	b := r.builder(0, oneEach(2))
	a := r.startOn(r.listen(addrOf(0)), b)
	_, err := b.WithFPS(30).AddPlayer(rollback.Spectator("c"), 2).StartP2PSession(r.listen("other"))
	require.NoError(t, err)
	r.play(10, a, r.player(1, 2))
	assert.Zero(t, a.p2p.NumSpectators())
}

func startError[I, S any]() error {
	_, err := rollback.NewSessionBuilder[I, S]().StartSyncTestSession()
	return err
}

func TestTypesThatCannotBeWalkedAreRefusedWithTheirPath(t *testing.T) {
	type inner struct{ Callback func() }
	type skipped struct {
		Cache int `rollback:"-"`
	}
	for path, err := range map[string]error{
		"Callback": startError[int, struct{ Units []inner }](),
		"Inbox":    startError[int, struct{ Inbox chan int }](),
		"ByUnit":   startError[int, struct{ ByUnit map[*int]int }](),
		"Cache":    startError[int, struct{ Units []skipped }](),
		"Target":   startError[struct{ Target *int }, int](),
		"1025":     startError[[1025]byte, int](),
	} {
		assert.ErrorIs(t, err, rollback.ErrSerialization, path)
		assert.ErrorContains(t, err, path)
	}
	assert.NoError(t, startError[[1024]byte, int]())
	assert.NoError(t, startError[struct{}, struct{}]())
}

func TestValueThatCannotBeWalkedIsRefusedByTheNextAdvance(t *testing.T) {
	type state struct{ Script any }
	s, err := rollback.NewSessionBuilder[int, state]().WithNumPlayers(1).AddPlayer(rollback.Local(), 0).StartP2PSession(nil)
	require.NoError(t, err)
	live := state{Script: func() {}}
	tick := func() error {
		return rollback.Tick(s, &live, func(rollback.PlayerHandle) int { return 0 }, func(*state, rollback.Request[int, state]) {})
	}
	require.NoError(t, tick())
	err = tick()
	assert.ErrorIs(t, err, rollback.ErrSerialization)
	assert.ErrorContains(t, err, "Script")
}
