package udpbatch

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listen(t *testing.T, ip net.IP) *net.UDPConn {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: ip})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	require.NoError(t, conn.SetReadBuffer(1<<20))
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	return conn
}

func TestABacklogIsEchoedInOrder(t *testing.T) {
	const count = 250
	loopback := net.IPv4(127, 0, 0, 1)
	for name, bind := range map[string]net.IP{"IPv4": loopback, "both families": nil} {
		t.Run(name, func(t *testing.T) {
			server, client := listen(t, bind), listen(t, loopback)
			c, err := New(server, 8)
			require.NoError(t, err)
			defer func() { assert.NoError(t, c.Close()) }()
			assert.False(t, c.Behind())
			assert.False(t, c.Waiting())
			none, err := c.Read()
			require.NoError(t, err)
			assert.Zero(t, none, "and it does not wait")
			assert.Zero(t, testing.AllocsPerRun(10, func() { c.Behind() }))
			for i := range count + 1 {
				_, err := client.WriteToUDP([]byte{byte(i)}, &net.UDPAddr{IP: loopback, Port: server.LocalAddr().(*net.UDPAddr).Port})
				require.NoError(t, err)
			}
			require.Eventually(t, c.Behind, time.Minute, time.Millisecond)

			assert.True(t, c.Waiting())

			buf := make([]byte, 8)
			_, sender, err := server.ReadFromUDPAddrPort(buf)
			require.NoError(t, err)
			c.Queue(buf, netip.AddrPortFrom(sender.Addr(), 0)) // which the system refuses
			for read := 0; read < count; {
				n, err := c.Read()
				require.NoError(t, err)
				for i := range n {
					datagram, from := c.Datagram(i)
					require.Equal(t, sender, from, "or a link would seem to move")
					c.Queue(datagram, from)
				}
				read += n
			}
			assert.Equal(t, 1, c.Flush())
			for i := range count {
				n, err := client.Read(buf)
				require.NoError(t, err)
				require.Equal(t, []byte{byte(i + 1)}, buf[:n])
			}
		})
	}
}
