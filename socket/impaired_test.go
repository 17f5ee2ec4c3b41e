package socket_test

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

func impair(t *testing.T, s socket.NonBlockingSocket, c socket.Conditions, seed uint64) *socket.Impaired {
	impaired, err := socket.Impair(s, c, seed)
	require.NoError(t, err)
	return impaired
}

func TestImpairedSocketsConform(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, socket.Conditions{})
		require.NoError(t, sockettest.Check(sockettest.Pair{
			A: impair(t, w.a, nasty, 1), B: impair(t, w.b, nasty, 2), AddrA: "a", AddrB: "b",
		}))
	})
}

func TestImpairedUDPConformsAndPassesResolveThrough(t *testing.T) {
	a, b := listenUDP(t, ":0"), listenUDP(t, ":0")
	c := socket.Conditions{Jitter: 2 * ms, Loss: 0.1, Duplicate: 0.1}
	require.NoError(t, sockettest.Check(sockettest.Pair{
		A: impair(t, a, c, 1), B: impair(t, b, c, 2), AddrA: a.LocalAddr(), AddrB: b.LocalAddr(),
	}))
}

func TestADelayedPacketLeavesInTheFirstCallAfterItIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, socket.Conditions{})
		a := impair(t, w.a, socket.Conditions{Delay: 50 * ms}, 1)
		send(t, a, "b", "1")
		time.Sleep(50*ms - 1)
		send(t, a, "b", "2")
		send(t, w.b, "a", "incoming")
		assert.Equal(t, []string{"incoming"}, drain(t, a))
		assert.Empty(t, drain(t, w.b))

		time.Sleep(time.Nanosecond)
		drain(t, a)
		assert.Equal(t, []string{"1"}, drain(t, w.b))
		time.Sleep(50 * ms)
		send(t, a, "b", "3")
		assert.Equal(t, []string{"2"}, drain(t, w.b))
	})
}

func TestImpairmentsChangeWhileRunningAndHeldPacketsAreNotForgotten(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	a := impair(t, w.a, socket.Conditions{Delay: time.Hour}, 1)
	send(t, a, "b", "held")
	require.NoError(t, a.SetConditions(socket.Conditions{Loss: 1}))
	send(t, a, "b", "lost")
	require.NoError(t, a.SetConditions(socket.Conditions{}))
	send(t, a, "b", "prompt")
	require.NoError(t, a.Flush())
	assert.Equal(t, []string{"prompt", "held"}, drain(t, w.b))

	require.NoError(t, a.SetConditions(socket.Conditions{Delay: time.Hour}))
	send(t, a, "b", "goodbye")
	require.NoError(t, a.Close())
	assert.Equal(t, []string{"goodbye"}, drain(t, w.b))
	assert.ErrorIs(t, w.a.Close(), net.ErrClosed)
	assert.ErrorIs(t, a.Flush(), net.ErrClosed)
}

func TestImpairedReportsThatTheWrappedSocketIsClosed(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	a := impair(t, w.a, socket.Conditions{Delay: time.Hour}, 1)
	require.NoError(t, w.a.Close())
	_, _, err := a.ReceiveFrom(nil)
	assert.ErrorIs(t, err, net.ErrClosed)
	assert.ErrorIs(t, a.SendTo(nil, "b"), net.ErrClosed)
}

func TestImpairedMisuseIsAnError(t *testing.T) {
	_, err := socket.Impair(nil, socket.Conditions{}, 1)
	require.ErrorContains(t, err, "not nil")
	a := impair(t, newWorld(t, 1, socket.Conditions{}).a, socket.Conditions{}, 1)
	require.ErrorContains(t, a.SendTo(make([]byte, 1473), "b"), "more than 1472 bytes")
}

func TestImpairedAllocatesNothingInSteadyState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, socket.Conditions{})
		a := impair(t, w.a, nasty, 1)
		buf, received := make([]byte, 17), 0
		assert.Zero(t, allocations(func() {
			_ = a.SendTo(buf, "b")
			time.Sleep(16 * ms)
			_, _, _ = a.ReceiveFrom(buf)
			if _, _, err := w.b.ReceiveFrom(buf); err == nil {
				received++
			}
		}))
		assert.Greater(t, received, 1000)
	})
}
