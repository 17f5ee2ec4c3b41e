//go:build !js

package server

import (
	"errors"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNoDatagramIsTooLongToReadOnWindows(t *testing.T) {
	var failures atomic.Int64
	read, whole := readFrom, make([]byte, 1<<16)
	defer func() { readFrom = read }()
	readFrom = func(conn *net.UDPConn, buf []byte) (int, netip.AddrPort, error) {
		n, from, err := read(conn, whole)
		if err == nil && n > len(buf) {
			failures.Add(1)
			err = errors.New("wsarecvfrom: the message was larger than the buffer")
		}
		return copy(buf, whole[:max(n, 0)]), from, err
	}
	s, err := Listen("127.0.0.1:0", Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Close()) }()
	conn, err := net.Dial("udp", s.Addr())
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close()) }()

	for i, size := range []int{1233, 1234, 1500, 9000} {
		_, err = conn.Write(make([]byte, size))
		require.NoError(t, err)
		require.Eventually(t, func() bool { return failures.Load() > 0 || s.Stats().Dropped.Malformed > uint64(i) }, time.Minute, time.Millisecond)
		require.Zero(t, failures.Load(), "a run of such errors would pass for a broken socket")
	}
}
