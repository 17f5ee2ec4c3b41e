package socket_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

func listenUDP(t testing.TB, address string) *socket.UDP {
	t.Helper()
	if runtime.GOARCH == "wasm" {
		t.Skip("no UDP here")
	}
	if strings.HasPrefix(address, "[") {
		conn, err := net.ListenPacket("udp6", "[::1]:0")
		if err != nil {
			t.Skip("no IPv6 here: ", err)
		}
		require.NoError(t, conn.Close())
	}
	s, err := socket.ListenUDP(address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func port(s *socket.UDP) uint16 { return netip.MustParseAddrPort(string(s.LocalAddr())).Port() }

func TestUDPSocketsConformGivenEachOthersLocalAddr(t *testing.T) {
	for _, bind := range [][2]string{
		{":0", ":0"}, {"127.0.0.1:0", " localhost:0 "}, {"[::1]:0", "[::1]:0"},
		{":0", "127.0.0.1:0"}, {":0", "[::1]:0"}, {"0.0.0.0:0", "[::]:0"},
	} {
		t.Run(bind[0]+" and "+bind[1], func(t *testing.T) {
			a, b := listenUDP(t, bind[0]), listenUDP(t, bind[1])
			require.NoError(t, sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: a.LocalAddr(), AddrB: b.LocalAddr()}))
		})
	}
}

func TestLinkLocalPeersConform(t *testing.T) {
	listenUDP(t, "[::1]:0")
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, iface := range interfaces {
		addrs, _ := iface.Addrs()
		if iface.Flags&net.FlagLoopback == 0 || !strings.Contains(fmt.Sprint(addrs), "fe80::1/") {
			continue
		}
		a, b := listenUDP(t, "[::]:0"), listenUDP(t, "[fe80::1%"+iface.Name+"]:0")
		byIndex := socket.Addr(fmt.Sprintf("[fe80::1%%%d]:%d", iface.Index, port(a)))
		requireNoGarbage(t, b, a, byIndex)
		require.NoError(t, sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: byIndex, AddrB: b.LocalAddr()}))
		return
	}
	t.Skip("the loopback interface does not have the address fe80::1")
}

func TestAPeerConnectsHoweverItIsTyped(t *testing.T) {
	for _, bind := range []string{":0", "127.0.0.1:0"} {
		for _, format := range []string{
			"127.0.0.1:%d", "localhost:%d", "[::ffff:127.0.0.1]:%d", " \t127.0.0.1:%d\r\n", ":%d", "0.0.0.0:%d", "[::]:%d",
		} {
			a, b := listenUDP(t, bind), listenUDP(t, bind)
			typed := socket.Addr(fmt.Sprintf(format, port(b)))
			send(t, a, typed, "unresolved")
			send(t, b, expect(t, b, "unresolved"), "reply")
			resolved, err := a.Resolve(typed)
			require.NoError(t, err)
			assert.Equal(t, resolved, expect(t, a, "reply"), typed)
		}
	}
}

func TestListenUDPSaysWhatIsWrong(t *testing.T) {
	taken := string(listenUDP(t, "127.0.0.1:0").LocalAddr())
	for address, want := range map[string]string{
		"7000": "host:port", "": "host:port", ":70000": "up to 65535", taken: "bind",
	} {
		_, err := socket.ListenUDP(address)
		assert.ErrorContains(t, err, fmt.Sprintf("cannot listen on %q", address))
		assert.ErrorContains(t, err, want)
	}
}

func TestListenUDPSaysSoWhereThereIsNoUDP(t *testing.T) {
	if runtime.GOARCH != "wasm" {
		t.Skip("this platform has UDP")
	}
	_, err := socket.ListenUDP(":0")
	require.ErrorIs(t, err, errors.ErrUnsupported)
	require.ErrorContains(t, err, "has no UDP")
}

func TestOversizedAndEmptyDatagramsDoNotStopReading(t *testing.T) {
	a, b := listenUDP(t, "127.0.0.1:0"), listenUDP(t, "127.0.0.1:0")
	buf := make([]byte, socket.MaxPacketSize)
	for _, size := range []int{len(buf) + 1, 8000} {
		send(t, a, b.LocalAddr(), strings.Repeat("x", size), "", "next")
		n, _, err := await(b, buf)
		require.ErrorIs(t, err, io.ErrShortBuffer)
		assert.Zero(t, n)
		assert.Equal(t, a.LocalAddr(), expect(t, b, ""))
		expect(t, b, "next")
	}
	require.ErrorContains(t, a.SendTo(make([]byte, 70000), b.LocalAddr()), "send to "+string(b.LocalAddr()))
}

func TestAnICMPErrorDoesNotStopReading(t *testing.T) {
	a, b, gone := listenUDP(t, "127.0.0.1:0"), listenUDP(t, "127.0.0.1:0"), listenUDP(t, "127.0.0.1:0")
	require.NoError(t, gone.Close())
	send(t, a, gone.LocalAddr(), "", "")
	send(t, b, a.LocalAddr(), "still here")
	expect(t, a, "still here")
}

func TestUDPCanBeClosedWhileInUse(t *testing.T) {
	s := listenUDP(t, "127.0.0.1:0")
	var started, done sync.WaitGroup
	started.Add(3)
	for _, call := range []func() error{
		func() error { return s.SendTo([]byte("x"), s.LocalAddr()) },
		func() error { _, _, err := s.ReceiveFrom(make([]byte, 1)); return err },
		func() error { _, err := s.Resolve(s.LocalAddr()); return err },
	} {
		done.Go(func() {
			_ = call()
			started.Done()
			for !errors.Is(call(), net.ErrClosed) {
				runtime.Gosched()
			}
		})
	}
	started.Wait()
	require.NoError(t, s.Close())
	done.Wait()
	require.ErrorIs(t, s.Close(), net.ErrClosed)
}

func requireNoGarbage(t *testing.T, a, b *socket.UDP, addrB socket.Addr) {
	buf := make([]byte, 17)
	var failed error
	require.Zero(t, allocations(func() {
		err1 := a.SendTo(buf, addrB)
		_, from, err2 := await(b, buf)
		err3 := b.SendTo(buf, from)
		_, _, err4 := await(a, buf)
		_, _, _ = a.ReceiveFrom(buf)
		if failed == nil {
			failed = errors.Join(err1, err2, err3, err4)
		}
	}))
	require.NoError(t, failed)
}

func TestUDPAllocatesNothingInSteadyState(t *testing.T) {
	for _, bind := range []string{":0", "127.0.0.1:0", "[::1]:0"} {
		t.Run(bind, func(t *testing.T) {
			a, b := listenUDP(t, bind), listenUDP(t, bind)
			requireNoGarbage(t, a, b, b.LocalAddr())
			resolved, err := a.Resolve(b.LocalAddr())
			require.NoError(t, err)
			requireNoGarbage(t, a, b, resolved)
		})
	}
}

func BenchmarkUDP(b *testing.B) {
	from, to := listenUDP(b, "127.0.0.1:0"), listenUDP(b, "127.0.0.1:0")
	addr, buf := to.LocalAddr(), make([]byte, 17)
	b.Run("packet", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_ = from.SendTo(buf, addr)
			_, _, _ = await(to, buf)
		}
	})
	b.Run("idle", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _, _ = to.ReceiveFrom(buf)
		}
	})
}
