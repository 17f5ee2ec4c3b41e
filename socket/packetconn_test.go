package socket_test

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

func adapt(t *testing.T, conn net.PacketConn, parse func(socket.Addr) (net.Addr, error)) *socket.PacketConn {
	s, err := socket.FromPacketConn(conn, parse)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func checkAdapted(t *testing.T, network, addressA, addressB string) {
	listen := func(address string) *socket.PacketConn {
		conn, err := net.ListenPacket(network, address)
		require.NoError(t, err)
		require.NoError(t, conn.SetDeadline(time.Unix(1, 0)), "which the adapter must clear")
		return adapt(t, conn, nil)
	}
	a, b := listen(addressA), listen(addressB)
	require.NoError(t, sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: a.LocalAddr(), AddrB: b.LocalAddr()}))
}

func TestAdaptedUDPConforms(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("no UDP here")
	}
	checkAdapted(t, "udp", ":0", "127.0.0.1:0")
}

func TestAdaptedUnixSocketsConform(t *testing.T) {
	if runtime.GOOS == "windows" || runtime.GOARCH == "wasm" {
		t.Skip("no Unix datagrams here")
	}
	dir, err := os.MkdirTemp("", "s") // t.TempDir can be too long for an address
	require.NoError(t, err)
	defer func() { require.NoError(t, os.RemoveAll(dir)) }()
	checkAdapted(t, "unixgram", filepath.Join(dir, "a"), filepath.Join(dir, "b"))
}

// seat is an address that holds more than its text.
type seat struct {
	name  string
	token int
}

func (seat) Network() string  { return "seat" }
func (s seat) String() string { return s.name }

type datagram struct {
	data string
	addr net.Addr
	err  error
}

// scriptedConn reads and writes only when the test lets it. The tests that use
// it run in a bubble, which fails them if a goroutine outlives Close.
type scriptedConn struct {
	net.PacketConn
	reads, writes chan datagram
	closed        chan struct{}
}

func newScriptedConn() *scriptedConn {
	return &scriptedConn{reads: make(chan datagram), writes: make(chan datagram), closed: make(chan struct{})}
}

func (c *scriptedConn) LocalAddr() net.Addr         { return seat{name: "me"} }
func (c *scriptedConn) SetDeadline(time.Time) error { return errors.ErrUnsupported }
func (c *scriptedConn) Close() error                { close(c.closed); return nil }

func (c *scriptedConn) ReadFrom(buf []byte) (int, net.Addr, error) {
	select {
	case d := <-c.reads:
		return copy(buf, d.data), d.addr, d.err
	case <-c.closed:
		return 0, nil, errors.New("closed, in its own words")
	}
}

func (c *scriptedConn) WriteTo(packet []byte, to net.Addr) (int, error) {
	select {
	case c.writes <- datagram{data: string(packet), addr: to}:
		return len(packet), nil
	case <-c.closed:
		return 0, net.ErrClosed
	}
}

func (c *scriptedConn) bring(d datagram) {
	c.reads <- d
	synctest.Wait()
}

func TestAdapterReadsOnAfterErrorsAndOddDatagrams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := newScriptedConn()
		s := adapt(t, conn, nil)
		buf := make([]byte, 4000)

		reset := errors.New("connection reset")
		conn.bring(datagram{err: reset})
		_, _, err := s.ReceiveFrom(buf)
		require.ErrorIs(t, err, reset)

		conn.bring(datagram{data: strings.Repeat("x", 1473), addr: seat{name: "p"}})
		_, _, err = s.ReceiveFrom(buf)
		require.ErrorIs(t, err, io.ErrShortBuffer)

		conn.bring(datagram{addr: seat{name: "p"}})
		conn.bring(datagram{data: "nameless"})
		assert.Equal(t, []string{"", "nameless"}, drain(t, s))
	})
}

func TestAdapterDeliversWhatCameBeforeTheConnectionEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := newScriptedConn()
		s := adapt(t, conn, nil)
		conn.bring(datagram{data: "goodbye"})
		conn.bring(datagram{err: io.EOF})
		expect(t, s, "goodbye")
		_, _, err := s.ReceiveFrom(nil)
		assert.ErrorIs(t, err, net.ErrClosed)
		assert.ErrorIs(t, s.SendTo(nil, "p"), net.ErrClosed)
	})
}

func TestAdapterWritesToTheConnectionsOwnAddresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := newScriptedConn()
		s := adapt(t, conn, nil)
		send(t, s, "p", "hello")
		to := (<-conn.writes).addr
		assert.Equal(t, "seat p", to.Network()+" "+to.String())

		conn.bring(datagram{data: "hi", addr: seat{"p", 42}})
		send(t, s, expect(t, s, "hi"), "reply")
		assert.Equal(t, datagram{data: "reply", addr: seat{"p", 42}}, <-conn.writes)
	})
}

func TestAdapterParsesAnAddressOnceAndReportsFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, parsed := newScriptedConn(), 0
		s := adapt(t, conn, func(addr socket.Addr) (net.Addr, error) {
			parsed++
			if addr != "P" {
				return nil, errors.New("no such seat")
			}
			return seat{"p", 7}, nil
		})
		resolved, err := s.Resolve("P")
		require.NoError(t, err)
		assert.Equal(t, socket.Addr("p"), resolved)
		for _, to := range []socket.Addr{"P", "p"} {
			send(t, s, to, "x")
			assert.Equal(t, seat{"p", 7}, (<-conn.writes).addr)
		}
		assert.Equal(t, 1, parsed)

		send(t, s, "q", "lost")
		synctest.Wait()
		require.ErrorContains(t, s.SendTo([]byte("kept"), "p"), `send to "q" failed: no such seat`)
		assert.Equal(t, "kept", (<-conn.writes).data)
	})
}

func TestAdapterQueuesAreBoundedAndAStuckWriteBlocksNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := newScriptedConn()
		s := adapt(t, conn, nil)
		send(t, s, "p", "stuck in WriteTo")
		synctest.Wait()
		for range 4096 {
			send(t, s, "p", "queued")
			conn.reads <- datagram{data: "unread"}
		}
		require.ErrorContains(t, s.SendTo(nil, "p"), "buffer is full")
		conn.bring(datagram{data: "dropped"})
		assert.Len(t, drain(t, s), 4096)
		require.NoError(t, s.Close())
		require.ErrorIs(t, s.Close(), net.ErrClosed)
	})
}

func TestAdapterSendsItsLastPacketsBeforeClosing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := newScriptedConn()
		s := adapt(t, conn, nil)
		send(t, s, "p", "ack", "goodbye")
		go func() { _ = s.Close() }()
		synctest.Wait()
		assert.Equal(t, "ack", (<-conn.writes).data)
		assert.Equal(t, "goodbye", (<-conn.writes).data)
	})
}

type brokenConn struct {
	*scriptedConn
	tries atomic.Int64
}

func (c *brokenConn) ReadFrom([]byte) (int, net.Addr, error) {
	c.tries.Add(1)
	return 0, nil, errors.New("broken")
}

func TestAdapterDoesNotSpinOnAConnectionThatAlwaysFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := &brokenConn{scriptedConn: newScriptedConn()}
		adapt(t, conn, nil)
		time.Sleep(time.Second)
		assert.InDelta(t, 250, conn.tries.Load(), 100)
	})
}

func TestAdapterNeedsAConnection(t *testing.T) {
	_, err := socket.FromPacketConn(nil, nil)
	require.ErrorContains(t, err, "not nil")
}
