package blackbox_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// These are for tests about kinds of state, each of which has a game of its own.

// A title is a game whose input is one byte.
type title[S any] struct {
	fresh   func() *S
	step    func(state *S, f rollback.Frame, inputs [2]uint8)
	inPlace bool
	version string
}

func press(h rollback.PlayerHandle, f rollback.Frame) uint8 { return uint8(scramble(h, f/4)) }

func (g title[S]) advance(state *S, r rollback.Request[uint8, S]) {
	g.step(state, r.Frame, [2]uint8{r.Inputs[0].Input, r.Inputs[1].Input})
}

func (g title[S]) builder() *rollback.SessionBuilder[uint8, S] {
	return rollback.NewSessionBuilder[uint8, S]().WithSaveInPlace(g.inPlace).WithGameVersion(g.version)
}

func (g title[S]) withVersion(version string) title[S] {
	g.version = version
	return g
}

// at is the state of a frame, worked out with no session.
func (g title[S]) at(f rollback.Frame) *S {
	state := g.fresh()
	for i := range f {
		g.step(state, i, [2]uint8{press(0, i), press(1, i)})
	}
	return state
}

func sumOf[S any](t testing.TB, state *S) uint64 {
	t.Helper()
	sum, err := rollback.Checksum(state)
	require.NoError(t, err)
	return sum
}

// A seat is one session of a title.
type seat[S any] struct {
	rollback.Session[uint8, S]
	game       title[S]
	sock       *socket.MemorySocket
	state      *S
	sums       map[rollback.Frame]uint64 // of the newest simulation of each frame's start
	events     []rollback.Event
	violations rollback.CollectingObserver
}

func (g title[S]) newSeat() *seat[S] {
	return &seat[S]{game: g, state: g.fresh(), sums: map[rollback.Frame]uint64{}}
}

func (s *seat[S]) tick() error {
	input := func(h rollback.PlayerHandle) uint8 { return press(h, s.CurrentFrame()) }
	err := rollback.Tick(s.Session, s.state, input, func(state *S, r rollback.Request[uint8, S]) {
		s.game.advance(state, r)
		s.sums[r.Frame+1], _ = rollback.Checksum(state) // 0 if it has none
	})
	s.events = append(s.events, s.Events()...)
	return err
}

// isRight checks the last confirmed frame against a run that never loads.
func (s *seat[S]) isRight(t testing.TB, atLeast rollback.Frame) {
	t.Helper()
	require.NoError(t, s.Err())
	f := s.ConfirmedFrame() + 1
	require.GreaterOrEqual(t, f, atLeast)
	require.Equal(t, sumOf(t, s.game.at(f)), s.sums[f], "frame %d", f)
}

func (s *seat[S]) messages() (all []string) {
	for _, v := range s.violations.Violations() {
		all = append(all, v.Message)
	}
	return all
}

// syncTest plays so many frames, and returns the first error.
func (g title[S]) syncTest(t testing.TB, b *rollback.SessionBuilder[uint8, S], frames int) (*seat[S], error) {
	s := g.newSeat()
	session, err := b.WithViolationObserver(&s.violations).StartSyncTestSession()
	require.NoError(t, err)
	s.Session = session
	for i := 0; i < frames && err == nil; i++ {
		err = s.tick()
	}
	if err != nil {
		return s, err
	}
	return s, session.Close()
}

func (g title[S]) record(t testing.TB, frames int) []byte {
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{KeyframeInterval: 50})
	_, err := g.syncTest(t, g.builder().WithRecorder(recorder), frames)
	require.NoError(t, err)
	require.NoError(t, recorder.Close())
	return file.Bytes()
}

func (g title[S]) open(t testing.TB, file []byte) (*seat[S], *rollback.ReplaySession[uint8, S]) {
	session, err := g.builder().StartReplaySession(bytes.NewReader(file))
	require.NoError(t, err)
	s := g.newSeat()
	s.Session = session
	return s, session
}

// finish plays a replay to its end.
func (s *seat[S]) finish() error {
	for s.CurrentState() != rollback.StateEnded {
		_ = s.tick() // Err has it
	}
	return s.Err()
}

// seeks checks a replay's state at each of frames in turn.
func (g title[S]) seeks(t testing.TB, file []byte, frames ...rollback.Frame) *S {
	t.Helper()
	s, session := g.open(t, file)
	for _, f := range frames {
		require.NoError(t, session.Seek(f))
		for session.Seeking() {
			require.NoError(t, s.tick())
		}
		require.Equal(t, sumOf(t, g.at(f)), sumOf(t, s.state), "frame %d", f)
	}
	require.NoError(t, session.Close())
	return s.state
}

// A venue is a lossy network on virtual time.
type venue[S any] struct {
	t     testing.TB
	now   time.Time
	net   *socket.Network
	seats []*seat[S]
}

func newVenue[S any](t testing.TB) *venue[S] {
	v := &venue[S]{t: t}
	v.net = socket.NewNetwork(3, v.clock)
	require.NoError(t, v.net.SetConditions(socket.Conditions{Delay: 50 * time.Millisecond, Loss: 0.1}))
	return v
}

func (v *venue[S]) clock() time.Time { return v.now }

// start starts player 0 at "0" or player 1 at "1". Any other address watches "0".
func (v *venue[S]) start(addr socket.Addr, g title[S], b *rollback.SessionBuilder[uint8, S]) *seat[S] {
	s := g.newSeat()
	sock, err := v.net.Listen(addr)
	require.NoError(v.t, err)
	s.sock = sock
	b.WithClock(v.clock).WithViolationObserver(&s.violations)
	switch addr {
	case "0":
		s.Session, err = b.AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Remote("1"), 1).StartP2PSession(sock)
	case "1":
		s.Session, err = b.AddPlayer(rollback.Remote("0"), 0).AddPlayer(rollback.Local(), 1).StartP2PSession(sock)
	default:
		s.Session, err = b.StartSpectatorSession("0", sock)
	}
	require.NoError(v.t, err)
	v.seats = append(v.seats, s)
	return s
}

// crash stops a session without a word, and frees its address.
func (v *venue[S]) crash(s *seat[S]) {
	v.seats = slices.DeleteFunc(v.seats, func(other *seat[S]) bool { return other == s })
	require.NoError(v.t, s.sock.Close())
}

func (v *venue[S]) run(ticks int) {
	for range ticks {
		v.now = v.now.Add(tickTime)
		for _, s := range v.seats {
			if err := s.tick(); s.CurrentState() != rollback.StateEnded {
				require.NoError(v.t, err)
			}
		}
	}
}

func eventsAt[E rollback.Event, S any](s *seat[S]) (found []E) {
	for _, event := range s.events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}
