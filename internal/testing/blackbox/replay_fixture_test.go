package blackbox_test

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// The golden replay is of this game, so its types and rules must never change.
type (
	duelInput struct {
		Buttons uint16
		Stick   [2]int8
		Say     string
	}
	duel struct {
		Frame  int
		Hashes [2]uint64
		Chat   []string
		Lives  map[int]int
	}
	duelRequest = rollback.Request[duelInput, duel]
	duelBuilder = rollback.SessionBuilder[duelInput, duel]
	duelReplay  = rollback.ReplaySession[duelInput, duel]
)

func newDuel() duel { return duel{Lives: map[int]int{0: 3, 1: 5}} }

func duelPad(h rollback.PlayerHandle, f rollback.Frame) duelInput {
	n := (int(f) + 3*int(h)) / 7
	in := duelInput{Buttons: uint16(n*n + int(h)), Stick: [2]int8{int8(-n % 5), int8(n / 9)}}
	if int(f)%250 == 100+int(h) {
		in.Say = "gg"
	}
	return in
}

func (d *duel) step(r duelRequest) {
	d.Frame++
	for i, p := range r.Inputs {
		d.Hashes[i] = d.Hashes[i]*1099511628211 + uint64(p.Input.Buttons) + uint64(p.Input.Stick[0]-p.Input.Stick[1])
		if p.Status == rollback.InputDisconnected {
			d.Hashes[i]++
		}
		if p.Input.Say != "" {
			d.Chat = append(d.Chat, p.Input.Say)
		}
	}
}

// duelAt is the state of a frame, worked out with no session.
func duelAt(f rollback.Frame) duel {
	d := newDuel()
	for g := range f {
		d.step(duelRequest{Inputs: []rollback.PlayerInput[duelInput]{{Input: duelPad(0, g)}, {Input: duelPad(1, g)}}})
	}
	return d
}

func buildDuel() *duelBuilder {
	return rollback.NewSessionBuilder[duelInput, duel]().WithGameVersion("1.2")
}

// duelist is a session, its game and its recording.
type duelist struct {
	session  rollback.Session[duelInput, duel]
	state    duel
	step     func(*duel, duelRequest)
	file     bytes.Buffer
	recorder *rollback.Recorder
}

func newDuelist(keyInterval int) *duelist {
	d := &duelist{state: newDuel(), step: (*duel).step}
	d.recorder = rollback.NewRecorder(&d.file, rollback.RecorderOptions{KeyframeInterval: keyInterval, Metadata: []byte("map=dunes")})
	return d
}

func (d *duelist) tick(t testing.TB) {
	pad := func(h rollback.PlayerHandle) duelInput { return duelPad(h, d.session.CurrentFrame()) }
	require.NoError(t, rollback.Tick(d.session, &d.state, pad, d.step))
}

func (d *duelist) finish(t testing.TB) []byte {
	require.NoError(t, d.session.Close())
	require.NoError(t, d.recorder.Close())
	return d.file.Bytes()
}

// recordDuel records a sync test.
func recordDuel(t testing.TB, b *duelBuilder, frames, keyInterval int) []byte {
	d := newDuelist(keyInterval)
	var err error
	d.session, err = b.WithRecorder(d.recorder).StartSyncTestSession()
	require.NoError(t, err)
	for range frames {
		d.tick(t)
	}
	return d.finish(t)
}

func openDuel(t testing.TB, source io.Reader) *duelReplay {
	s, err := buildDuel().StartReplaySession(source)
	require.NoError(t, err)
	return s
}

// playDuel plays to the end, and returns the last state and Err.
func playDuel(s *duelReplay, step func(*duel, duelRequest)) (d duel, err error) {
	for err == nil && s.CurrentState() != rollback.StateEnded {
		err = rollback.Tick(s, &d, nil, step)
	}
	return d, s.Err()
}

// duelNet is a lossy network on virtual time.
type duelNet struct {
	t   *testing.T
	now time.Time
	net *socket.Network
}

func newDuelNet(t *testing.T) *duelNet {
	n := &duelNet{t: t}
	n.net = socket.NewNetwork(7, n.clock)
	require.NoError(t, n.net.SetConditions(socket.Conditions{Delay: 40 * time.Millisecond, Loss: 0.05}))
	return n
}

func (n *duelNet) clock() time.Time { return n.now }

// start starts player 0 at "a" or player 1 at "b". Any other address watches "a".
func (n *duelNet) start(addr socket.Addr, b *duelBuilder) *duelist {
	d := newDuelist(100)
	sock, err := n.net.Listen(addr)
	require.NoError(n.t, err)
	switch b.WithClock(n.clock).WithRecorder(d.recorder); addr {
	case "a":
		d.session, err = b.AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Remote("b"), 1).StartP2PSession(sock)
	case "b", "b again":
		d.session, err = b.AddPlayer(rollback.Remote("a"), 0).AddPlayer(rollback.Local(), 1).StartP2PSession(sock)
	default:
		d.session, err = b.StartSpectatorSession("a", sock)
	}
	require.NoError(n.t, err)
	return d
}

func (n *duelNet) run(ticks int, all ...*duelist) {
	for range ticks {
		n.now = n.now.Add(time.Second / 60)
		for _, d := range all {
			d.tick(n.t)
		}
	}
}
