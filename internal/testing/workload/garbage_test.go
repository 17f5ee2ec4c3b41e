package workload

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// requireNoGarbage wants a whole stretch of play with no allocation at all. It
// allows a few tries, since the runtime allocates now and then by itself.
func requireNoGarbage(t *testing.T, play func() error) {
	t.Helper()
	var counts []uint64
	for range 4 {
		var err error
		count := Allocations(func() { err = play() })
		require.NoError(t, err)
		if counts = append(counts, count); count == 0 {
			return
		}
	}
	t.Fatalf("allocations in each stretch: %v", counts)
}

func TestARunningMatchMakesNoGarbage(t *testing.T) {
	adjust := func(f func(*Builder)) func(int, *Builder) { return func(_ int, b *Builder) { f(b) } }
	for name, setup := range map[string]Setup{
		"steady": Steady, "mesh": Mesh,
		"stalls under heavy loss": {Players: 3, Latency: 6, Loss: 0.3},
		"spectators":              {Players: 2, Latency: 3, Loss: 0.1, Spectators: 3},
		"sparse":                  {Players: 2, Latency: 3, Loss: 0.1, Adjust: adjust(func(b *Builder) { b.WithSaveMode(rollback.SaveSparse) })},
		"lockstep":                {Players: 2, Latency: 3, Adjust: adjust(func(b *Builder) { b.WithMaxPredictionWindow(0) })},
		"in place":                {Players: 2, Latency: 3, Loss: 0.1, Spectators: 1, Adjust: adjust(func(b *Builder) { b.WithSaveInPlace(true) })},
		"runahead, reports and a timeline": {Players: 3, Latency: 3, Loss: 0.1, Adjust: adjust(func(b *Builder) {
			b.WithRunahead(2).WithDesyncReports(t.TempDir()).WithTimeline(rollback.NewTimeline(time.Second))
		})},
		"a frame budget": {Players: 3, Latency: 3, Loss: 0.1, Adjust: adjust(func(b *Builder) { b.WithFrameBudget(HeavyBudget) })},
		"every option": {Players: 3, Latency: 3, Loss: 0.1, Adjust: adjust(func(b *Builder) {
			b.WithDesyncDetection(1).WithDesyncDiagnosis(true).WithDesyncRepair(true).WithSeatToken(rollback.NewSeatToken()).
				WithReconnectWindow(time.Minute).WithInputPredictor(rollback.PredictDefault[Input]).
				WithAutoInputDelay(0, 4, 2).WithPacing(rollback.PaceByInterval)
		})},
	} {
		t.Run(name, func(t *testing.T) {
			m, err := Start(setup)
			require.NoError(t, err)
			requireNoGarbage(t, func() error { return m.Run(1500) })
		})
	}
}

func TestSavingInPlaceMakesNoGarbageAndTakesLittleMemory(t *testing.T) {
	p, err := NewInPlace(false)
	require.NoError(t, err)
	assert.Zero(t, p.Allocations())
	memory, err := InPlaceMemory()
	require.NoError(t, err)
	assert.LessOrEqual(t, memory, 3.0)
}

func TestASyncTestMakesNoGarbage(t *testing.T) {
	session, err := rollback.NewSessionBuilder[Input, State]().WithCheckDistance(7).StartSyncTestSession()
	require.NoError(t, err)
	var state State
	pads := []Pad{NewPad(0), NewPad(1)}
	input := func(h rollback.PlayerHandle) Input { return pads[h].At(session.CurrentFrame()) }
	requireNoGarbage(t, func() (err error) {
		for i := 0; i < 1000 && err == nil; i++ {
			err = rollback.Tick(session, &state, input, (*State).Step)
		}
		return err
	})
}

func TestTickOverRealUDPMakesNoGarbage(t *testing.T) {
	if runtime.GOOS == "js" {
		t.Skip("there is no UDP")
	}
	var socks [2]*socket.UDP
	for i := range socks {
		sock, err := socket.ListenUDP("127.0.0.1:0")
		require.NoError(t, err)
		defer func() { assert.NoError(t, sock.Close()) }()
		socks[i] = sock
	}
	now := time.Unix(0, 0)
	var ticks []func() error
	var sessions []*rollback.P2PSession[Input, State]
	for i, sock := range socks {
		session, err := rollback.NewSessionBuilder[Input, State]().WithClock(func() time.Time { return now }).
			WithDisconnectTimeout(time.Hour).WithDisconnectNotifyStart(time.Hour).WithSyncTimeout(0).
			AddPlayer(rollback.Local(), rollback.PlayerHandle(i)).
			AddPlayer(rollback.Remote(socks[1-i].LocalAddr()), rollback.PlayerHandle(1-i)).StartP2PSession(sock)
		require.NoError(t, err)
		pad, state := NewPad(i), new(State)
		input := func(rollback.PlayerHandle) Input { return pad.At(session.CurrentFrame()) }
		ticks = append(ticks, func() error { return rollback.Tick(session, state, input, (*State).Step) })
		sessions = append(sessions, session)
	}
	requireNoGarbage(t, func() (err error) {
		end := sessions[0].CurrentFrame() + 1000
		for i := 0; sessions[0].CurrentFrame() < end && i < 100_000 && err == nil; i++ {
			now = now.Add(Tick)
			err = errors.Join(ticks[0](), ticks[1]())
		}
		return err
	})
	assert.Greater(t, sessions[0].LastVerifiedFrame(), rollback.Frame(900))
	assert.Positive(t, sessions[0].Stats().Rollbacks)
}

func TestSavingMakesNoGarbage(t *testing.T) {
	savings, err := Savings()
	require.NoError(t, err)
	for _, s := range savings {
		t.Run(s.Name, func(t *testing.T) { requireNoGarbage(t, func() error { s.Library(); return nil }) })
	}
}
