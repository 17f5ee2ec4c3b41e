package encrypted_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/encrypted"
	"github.com/rollback/rollback/socket/sockettest"
)

var key = encrypted.Key{1, 2, 3}

type world struct {
	testing.TB
	time    time.Time
	network *socket.Network
	ends    []*end
}

// end is an encrypted socket, with what it has sent and received.
type end struct {
	*encrypted.Socket
	raw      *tap
	received []string
}

type tap struct {
	*socket.MemorySocket
	sent [][]byte
	off  bool
}

func (t *tap) SendTo(packet []byte, to socket.Addr) error {
	if !t.off {
		t.sent = append(t.sent, bytes.Clone(packet))
	}
	return t.MemorySocket.SendTo(packet, to)
}

func newWorld(t testing.TB, seed uint64, c socket.Conditions) *world {
	w := &world{TB: t}
	w.network = socket.NewNetwork(seed, w.now)
	require.NoError(t, w.network.SetConditions(c))
	return w
}

func (w *world) now() time.Time { return w.time }

func (w *world) open(addr socket.Addr, key encrypted.Key) *end {
	raw, err := w.network.Listen(addr)
	require.NoError(w, err)
	e := &end{raw: &tap{MemorySocket: raw}}
	e.Socket, err = encrypted.Wrap(e.raw, key, w.now)
	require.NoError(w, err)
	w.ends = append(w.ends, e)
	return e
}

func (w *world) run(d time.Duration, each func()) {
	buf := make([]byte, socket.MaxPacketSize)
	for range d / (10 * time.Millisecond) {
		if w.time = w.time.Add(10 * time.Millisecond); each != nil {
			each()
		}
		for _, e := range w.ends {
			for n, from, err := e.ReceiveFrom(buf); err == nil; n, from, err = e.ReceiveFrom(buf) {
				e.received = append(e.received, fmt.Sprintf("%s from %s", buf[:n], from))
			}
		}
	}
}

var badNetwork = socket.Conditions{Delay: 20 * time.Millisecond, Jitter: 60 * time.Millisecond, Loss: 0.1, Duplicate: 0.1, Corrupt: 0.05}

func TestConforms(t *testing.T) {
	w := newWorld(t, 1, badNetwork)
	require.NoError(t, sockettest.Check(sockettest.Pair{
		A: w.open("a", key), B: w.open("b", key), AddrA: "a", AddrB: "b",
		Wait: func() { w.time = w.time.Add(10 * time.Millisecond) },
	}))
}

func TestTheFirstPacketWaitsForTheLinkAndIsSecret(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{Delay: 20 * time.Millisecond})
	a, b := w.open("a", key), w.open("b", key)
	require.NoError(t, a.SendTo([]byte("attack at dawn"), "b"))
	w.run(100*time.Millisecond, nil)
	assert.Equal(t, []string{"attack at dawn from a"}, b.received)
	assert.NotContains(t, string(bytes.Join(a.raw.sent, nil)), "dawn")
	assert.NoError(t, errors.Join(a.PeerErr("b"), b.PeerErr("a")))

	a.raw.sent = nil
	w.run(10*time.Second, func() { _ = a.SendTo([]byte("x"), "b") })
	assert.Len(t, a.raw.sent, 1000, "one-way traffic needs no new handshake")
	assert.Len(t, a.raw.sent[0], 1+25)
}

func TestAWrongKeyIsNamed(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	a, b := w.open("a", key), w.open("b", encrypted.NewKey())
	w.run(time.Second, func() { _, _ = a.SendTo([]byte("x"), "b"), a.SendTo([]byte("x"), "nobody") })
	assert.Empty(t, b.received)
	assert.ErrorIs(t, a.PeerErr("b"), encrypted.ErrWrongKey)
	assert.ErrorIs(t, a.PeerErr("nobody"), encrypted.ErrNoAnswer)
}

func TestAnotherVersionIsNamed(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	a, b := w.open("a", key), w.open("b", key)
	require.NoError(t, a.SendTo([]byte("x"), "b"))
	init := a.raw.sent[0]
	for range 2 {
		require.NoError(t, b.raw.MemorySocket.SendTo([]byte{4, init[1], init[2], init[3], init[4], 1, 1}, "a"))
	}
	_, _, _ = a.ReceiveFrom(nil)
	assert.ErrorIs(t, a.PeerErr("b"), encrypted.ErrOtherVersion)
	assert.ErrorContains(t, a.PeerErr("b"), "version 1, and we speak 3")
}

func TestARecordingChangesNothing(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	a, b := w.open("a", key), w.open("b", key)
	require.NoError(t, a.SendTo([]byte("once"), "b"))
	w.run(time.Second, nil)
	for _, datagram := range a.raw.sent {
		require.NoError(t, a.raw.MemorySocket.SendTo(datagram, "b"))
	}
	w.run(time.Second, nil)
	require.NoError(t, b.SendTo([]byte("still here"), "a"))
	w.run(20*time.Millisecond, nil)
	assert.Equal(t, []string{"once from a"}, b.received)
	assert.Equal(t, []string{"still here from b"}, a.received)
}

func TestAMirrorIsNoPeer(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	a := w.open("a", key)
	mirror, err := w.network.Listen("mirror")
	require.NoError(t, err)
	buf := make([]byte, 2048)
	w.run(2*time.Second, func() {
		_ = a.SendTo([]byte("x"), "mirror")
		for n, _, err := mirror.ReceiveFrom(buf); err == nil; n, _, err = mirror.ReceiveFrom(buf) {
			_ = mirror.SendTo(buf[:n], "a")
		}
	})
	assert.Empty(t, a.received)
}

func TestLinksFormWhenBothDialAndAfterARestart(t *testing.T) {
	for seed := range uint64(30) {
		w := newWorld(t, seed, badNetwork)
		a, b := w.open("a", key), w.open("b", key)
		serial := 0
		talk := func() {
			serial++
			_ = a.SendTo(fmt.Append(nil, serial), "b")
			if seed%2 == 0 || len(b.received) > 0 { // or else b only answers
				_ = b.SendTo(fmt.Append(nil, serial), "a")
			}
		}
		for range 3 {
			w.run(5*time.Second, talk)
			a.received, b.received = nil, b.received[:min(1, len(b.received))]
			w.run(time.Second, talk)
			for _, got := range [][]string{a.received, b.received} {
				require.Greater(t, len(got), 65, "seed %d", seed)
				once := map[string]bool{}
				for _, text := range got {
					require.False(t, once[text], "seed %d: %s came twice", seed, text)
					once[text] = true
				}
			}
			require.NoError(t, b.Close())
			b = w.open("b", key)
		}
	}
}

func TestPlayMakesNoGarbage(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	a, b := w.open("a", key), w.open("b", key)
	w.run(time.Second, func() { _ = a.SendTo([]byte("x"), "b") })
	a.raw.off = true
	buf := make([]byte, 40)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		_ = a.SendTo(buf, "b")
		if _, _, err := b.ReceiveFrom(buf); err != nil {
			t.Fatal(err)
		}
	}))
}

func TestKeys(t *testing.T) {
	parsed, err := encrypted.ParseKey(" " + key.Secret() + "\r\n")
	require.NoError(t, err)
	assert.Equal(t, key, parsed)
	_, err = encrypted.ParseKey("hunter2")
	assert.ErrorContains(t, err, "shared-secret-")
	assert.Equal(t, "(a shared key) (a shared key)", fmt.Sprintf("%v %#v", key, key))
	_, err = encrypted.Wrap(&tap{}, encrypted.Key{}, nil)
	assert.ErrorContains(t, err, "all zero")
}

// Nothing that a peer without the key sends is delivered, and no answer to it is longer.
func FuzzReceive(f *testing.F) {
	w := newWorld(f, 1, socket.Conditions{})
	a, b := w.open("a", key), w.open("b", key)
	w.run(100*time.Millisecond, func() { _ = a.SendTo([]byte("x"), "b") })
	for _, datagram := range append(a.raw.sent[:3], b.raw.sent...) {
		f.Add(datagram)
	}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		w := newWorld(t, 1, socket.Conditions{})
		a, b := w.open("a", key), w.open("b", key)
		_ = a.raw.SendTo(datagram, "b")
		w.run(10*time.Millisecond, nil)
		require.Empty(t, b.received)
		require.LessOrEqual(t, len(bytes.Join(b.raw.sent, nil)), len(datagram))
	})
}
