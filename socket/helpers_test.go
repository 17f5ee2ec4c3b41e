package socket_test

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
)

const ms = time.Millisecond

// world is a network with sockets "a" and "b", on a virtual clock.
type world struct {
	*socket.Network
	now  time.Time
	a, b *socket.MemorySocket
}

func newWorld(t testing.TB, seed uint64, c socket.Conditions) *world {
	w := &world{}
	w.Network = socket.NewNetwork(seed, func() time.Time { return w.now })
	require.NoError(t, w.SetConditions(c))
	w.a, w.b = w.listen(t, "a"), w.listen(t, "b")
	return w
}

func (w *world) listen(t testing.TB, addr socket.Addr) *socket.MemorySocket {
	s, err := w.Listen(addr)
	require.NoError(t, err)
	return s
}

func (w *world) advance(d time.Duration) { w.now = w.now.Add(d) }

func send(t testing.TB, s socket.NonBlockingSocket, to socket.Addr, packets ...string) {
	t.Helper()
	for _, p := range packets {
		require.NoError(t, s.SendTo([]byte(p), to))
	}
}

// drain returns the packets that are waiting.
func drain(t testing.TB, s socket.NonBlockingSocket) (packets []string) {
	var buf [1500]byte
	for {
		n, _, err := s.ReceiveFrom(buf[:])
		if errors.Is(err, socket.ErrNoPacket) {
			return packets
		}
		require.NoError(t, err)
		packets = append(packets, string(buf[:n]))
	}
}

// await polls until the result is something other than ErrNoPacket.
func await(s socket.NonBlockingSocket, buf []byte) (n int, from socket.Addr, err error) {
	for start := time.Now(); ; runtime.Gosched() {
		n, from, err = s.ReceiveFrom(buf)
		if !errors.Is(err, socket.ErrNoPacket) || time.Since(start) > time.Minute {
			return n, from, err
		}
	}
}

// expect waits for the next packet, checks it and returns its sender.
func expect(t testing.TB, s socket.NonBlockingSocket, packet string) socket.Addr {
	t.Helper()
	buf := make([]byte, 1500)
	n, from, err := await(s, buf)
	require.NoError(t, err)
	require.Equal(t, packet, string(buf[:n]))
	return from
}

// allocations counts them over many calls of f. AllocsPerRun alone rounds down,
// which would hide one in every other call.
func allocations(f func()) float64 {
	batch := func() {
		for range 100 {
			f()
		}
	}
	return testing.AllocsPerRun(20, batch)
}
