package blackbox_test

import (
	"bytes"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/socket"
)

// Any settings, with any types and for any kind of session, either give an error that names
// every mistake, or a session that plays.
func TestEveryOptionIsHonouredRefusedOrHarmless(t *testing.T) {
	type plain struct{ Sum int }
	type scripted struct {
		Sum   int
		OnHit func()
	}
	type mailed struct {
		Sum   int
		Inbox chan int
	}
	type aimed struct{ Target *int }
	t.Run("copied", func(t *testing.T) { tryOptions[uint8, plain](t, false, "") })
	t.Run("in place", func(t *testing.T) { tryOptions[uint8, scripted](t, true, "") })
	t.Run("a func, copied", func(t *testing.T) { tryOptions[uint8, scripted](t, false, "OnHit") })
	t.Run("a channel", func(t *testing.T) { tryOptions[uint8, mailed](t, true, "Inbox") })
	t.Run("a pointer in the input", func(t *testing.T) { tryOptions[aimed, plain](t, false, "Target") })
	t.Run("too large an input", func(t *testing.T) { tryOptions[[1025]byte, plain](t, false, "1025") })
}

func TestThatTestKnowsEveryOption(t *testing.T) {
	tried := []string{"WithSaveInPlace", "StartP2PSession", "StartSpectatorSession", "StartSyncTestSession", "StartReplaySession"}
	for _, s := range slices.Concat(goodSettings[int, int](""), badSettings[int, int]()) {
		tried = append(tried, s.method)
	}
	for method := range reflect.TypeFor[*rollback.SessionBuilder[int, int]]().Methods() {
		assert.Contains(t, tried, method.Name)
	}
}

// tryOptions takes the word by which the types are refused, or "" if they are good.
func tryOptions[I, S any](t *testing.T, inPlace bool, typeMistake string) {
	good, bad := goodSettings[I, S](t.TempDir()), badSettings[I, S]()
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := &optionMatch[I, S]{t: t, inPlace: inPlace, kind: 1 << (seed % uint64(bits.Len8(uint8(anyKind))))}
		m.network = socket.NewNetwork(seed, m.clock)
		m.shared = someOf(random, good, random.IntN(len(good)))
		if random.IntN(2) == 0 {
			m.own = someOf(random, bad, 1+random.IntN(3))
		}
		var mistakes []string
		for _, s := range slices.Concat(m.shared, m.own) {
			overridden := slices.ContainsFunc(m.own, func(o setting[I, S]) bool { return o.method == s.method && o.words != s.words })
			if s.refusedBy&m.kind != 0 && !overridden {
				mistakes = append(mistakes, s.words)
			}
		}
		if typeMistake != "" {
			mistakes = append(mistakes, typeMistake)
		}
		m.name = fmt.Sprintf("seed %d, kind %06b", seed, m.kind)
		if len(mistakes) > 0 {
			m.expectRefusal(mistakes)
		} else {
			m.expectPlay()
		}
		for _, recorder := range m.recorders {
			require.NoError(t, recorder.Close(), m.name)
		}
	}
}

// someOf returns up to so many settings, each of another method.
func someOf[I, S any](random *rand.Rand, all []setting[I, S], count int) (some []setting[I, S]) {
	for _, i := range random.Perm(len(all))[:count] {
		if !slices.ContainsFunc(some, func(s setting[I, S]) bool { return s.method == all[i].method }) {
			some = append(some, all[i])
		}
	}
	return some
}

// optionMatch is a session of one kind, and the others that it needs. They all get the shared
// settings, as from one function of a game's.
type optionMatch[I, S any] struct {
	t           *testing.T
	name        string
	kind        sessionKind
	inPlace     bool
	shared, own []setting[I, S]

	now       time.Time
	network   *socket.Network
	recorders []*rollback.Recorder
}

func (m *optionMatch[I, S]) clock() time.Time { return m.now }

func (m *optionMatch[I, S]) listen(addr socket.Addr) socket.NonBlockingSocket {
	sock, err := m.network.Listen(addr)
	require.NoError(m.t, err)
	return sock
}

// builder leaves out the settings that a supporting session of this kind would refuse.
func (m *optionMatch[I, S]) builder(kind sessionKind, handle int, supporting bool) *rollback.SessionBuilder[I, S] {
	b := rollback.NewSessionBuilder[I, S]().WithClock(m.clock).WithSaveInPlace(m.inPlace)
	if kind&networked != 0 {
		b.AddPlayer(rollback.Local(), rollback.PlayerHandle(handle)).AddPlayer(rollback.Remote(addrOf(1-handle)), rollback.PlayerHandle(1-handle))
	}
	if kind&(starPlayer|starSpectator) != 0 {
		b.WithArbiter("arbiter")
	}
	if m.kind == meshSpectator && handle == 0 {
		b.AddPlayer(rollback.Spectator("spectator"), 2)
	}
	for _, s := range m.shared {
		switch {
		case s.apply == nil:
			m.recorders = append(m.recorders, rollback.NewRecorder(io.Discard, rollback.RecorderOptions{}))
			b.WithRecorder(m.recorders[len(m.recorders)-1])
		case !supporting || s.refusedBy&kind == 0:
			s.apply(b)
		}
	}
	return b
}

func (m *optionMatch[I, S]) start(replay []byte) (rollback.Session[I, S], error) {
	b := m.builder(m.kind, 0, false)
	for _, s := range m.own {
		s.apply(b)
	}
	switch {
	case m.kind&anyPlayer != 0:
		return b.StartP2PSession(m.listen(addrOf(0)))
	case m.kind&anySpectator != 0:
		return b.StartSpectatorSession(addrOf(0), m.listen("spectator"))
	case m.kind == syncTester:
		return b.StartSyncTestSession()
	}
	return b.StartReplaySession(bytes.NewReader(replay))
}

func (m *optionMatch[I, S]) expectRefusal(mistakes []string) {
	_, err := m.start(nil)
	for _, words := range mistakes {
		assert.ErrorContains(m.t, err, words, m.name)
	}
}

const optionFrames = 40

func (m *optionMatch[I, S]) tick(s rollback.Session[I, S], state *S) {
	err := rollback.Tick(s, state, func(rollback.PlayerHandle) (in I) { return in }, func(*S, rollback.Request[I, S]) {})
	require.NoError(m.t, err, m.name)
}

func (m *optionMatch[I, S]) record() []byte {
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{})
	s, err := m.builder(syncTester, 0, true).WithRecorder(recorder).StartSyncTestSession()
	require.NoError(m.t, err, m.name)
	state := new(S)
	for range 2 * optionFrames {
		m.tick(s, state)
	}
	require.NoError(m.t, s.Close())
	require.NoError(m.t, recorder.Close())
	return file.Bytes()
}

// others starts the players that the session needs, and returns a function that polls any arbiter.
func (m *optionMatch[I, S]) others() (sessions []rollback.Session[I, S], poll func()) {
	kind, poll := meshPlayer, func() {}
	if m.kind&(starPlayer|starSpectator) != 0 {
		a, err := arbiter.New(m.listen("arbiter"), arbiter.Config{Players: 2, Open: true, Spectators: 1, Clock: m.clock})
		require.NoError(m.t, err)
		kind, poll = starPlayer, a.Poll
	}
	for handle := range 2 {
		if m.kind&anySpectator != 0 || m.kind&anyPlayer != 0 && handle == 1 {
			s, err := m.builder(kind, handle, true).StartP2PSession(m.listen(addrOf(handle)))
			require.NoError(m.t, err, m.name)
			sessions = append(sessions, s)
		}
	}
	return sessions, poll
}

func (m *optionMatch[I, S]) expectPlay() {
	var replay []byte
	if m.kind == replayViewer {
		replay = m.record()
	}
	s, err := m.start(replay)
	require.NoError(m.t, err, m.name)
	sessions, poll := m.others()
	sessions = append(sessions, s)
	states := make([]S, len(sessions))
	for ticks := 0; s.ConfirmedFrame() < optionFrames; ticks++ {
		require.Less(m.t, ticks, 600, "%s is %v at frame %d", m.name, s.CurrentState(), s.CurrentFrame())
		m.now = m.now.Add(time.Second / 60)
		poll()
		for i, each := range sessions {
			m.tick(each, &states[i])
		}
	}
	for _, each := range sessions {
		require.NoError(m.t, each.Close(), m.name)
	}
}
