package server

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/secure"
)

func TestARelayThatFellBehindAnswersEverything(t *testing.T) {
	const count = 350
	s, err := Listen("127.0.0.1:0", Config{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	conn, err := net.DialUDP("udp", nil, s.udp.LocalAddr().(*net.UDPAddr))
	require.NoError(t, err)
	defer func() { assert.NoError(t, conn.Close()) }()
	require.NoError(t, conn.SetReadBuffer(1<<20))
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))

	dialer, err := secure.NewDialer(secure.RelayClient(), 1, nil, secure.System)
	require.NoError(t, err)
	init := dialer.Poll(0)
	s.ifOpen(func() { // holds the relay up
		for range count {
			_, err := conn.Write(init)
			require.NoError(t, err)
		}
	})
	for buf, i := make([]byte, secure.MaxDatagram), 0; i < count; i++ {
		n, err := conn.Read(buf)
		require.NoError(t, err)
		kind, _ := secure.Peek(buf[:n])
		require.Equal(t, secure.KindRetry, kind)
	}
}
