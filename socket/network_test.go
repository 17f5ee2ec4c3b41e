package socket_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

// nasty has every impairment but corruption, which the contract rules out.
var nasty = socket.Conditions{
	Delay: 20 * ms, Jitter: 30 * ms, Loss: 0.3, BurstLoss: 0.02, Duplicate: 0.1, Reorder: 0.1, Bandwidth: 1 << 20,
}

func TestMemorySocketsConform(t *testing.T) {
	for _, c := range []socket.Conditions{{}, nasty} {
		w := newWorld(t, 1, c)
		require.NoError(t, sockettest.Check(sockettest.Pair{
			A: w.a, B: w.b, AddrA: "a", AddrB: "b", Wait: func() { w.advance(ms) },
		}))
	}
}

func TestPacketsAreReadableExactlyAfterTheDelayInOrder(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{Delay: 50 * ms})
	c := w.listen(t, "c")
	send(t, w.a, "b", "1")
	send(t, c, "b", "2")
	send(t, w.a, "b", "3")
	w.advance(1)
	send(t, w.a, "b", "4")

	w.advance(50*ms - 2)
	assert.Empty(t, drain(t, w.b))
	w.advance(1)
	assert.Equal(t, []string{"1", "2", "3"}, drain(t, w.b))
	w.advance(1)
	assert.Equal(t, []string{"4"}, drain(t, w.b))
}

func TestALinkOverridesTheNetworkInOneDirection(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	send(t, w.a, "b", "before")
	require.NoError(t, w.SetLink("a", "b", socket.Conditions{}))
	require.NoError(t, w.SetConditions(socket.Conditions{Loss: 1}))
	send(t, w.a, "b", "own")
	send(t, w.b, "a", "common")
	w.ResetLink("a", "b")
	send(t, w.a, "b", "common")
	assert.Equal(t, []string{"before", "own"}, drain(t, w.b))
	assert.Empty(t, drain(t, w.a))
}

func TestACutStopsOneDirectionUntilHealed(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	require.NoError(t, w.SetLink("a", "b", socket.Conditions{Delay: ms}))
	send(t, w.a, "b", "in flight")
	w.Cut("a", "b")
	send(t, w.a, "b", "lost")
	send(t, w.b, "a", "back")
	w.Heal("a", "b")
	send(t, w.a, "b", "healed")

	assert.Equal(t, []string{"back"}, drain(t, w.a))
	assert.Empty(t, drain(t, w.b), "the link keeps its delay")
	w.advance(ms)
	assert.Equal(t, []string{"in flight", "healed"}, drain(t, w.b))
}

func TestAnAddressIsFreeAfterCloseAndKeepsItsRules(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	_, err := w.Listen("b")
	require.ErrorContains(t, err, `"b" is in use`)

	send(t, w.a, "b", "unread")
	send(t, w.b, "a", "last words")
	w.Cut("b", "a")
	require.NoError(t, w.b.Close())
	send(t, w.a, "b", "nobody there")

	again := w.listen(t, "b")
	require.ErrorIs(t, w.b.Close(), net.ErrClosed, "and it leaves the new socket alone")
	send(t, w.a, "b", "welcome")
	send(t, again, "a", "cut")
	assert.Equal(t, []string{"welcome"}, drain(t, again))
	assert.Equal(t, []string{"last words"}, drain(t, w.a))
}

func TestNetworkMisuseIsAnError(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	_, err := w.Listen("")
	require.ErrorContains(t, err, "empty address")
	require.ErrorContains(t, w.a.SendTo(make([]byte, 1473), "b"), "more than 1472 bytes")

	var zero socket.Network
	zero.Cut("a", "b")
	_, err = zero.Listen("a")
	require.ErrorContains(t, err, "NewNetwork")
}

func TestMemorySocketCarriesRoomForHeadersButNeverTruncates(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	long := strings.Repeat("x", 1472)
	send(t, w.a, "b", long, "", long)
	n, _, err := w.b.ReceiveFrom(make([]byte, 1471))
	require.ErrorIs(t, err, io.ErrShortBuffer)
	assert.Zero(t, n)
	assert.Equal(t, []string{"", long}, drain(t, w.b))
}

func TestAnUnreadSocketHoldsABoundedNumberOfPackets(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{})
	send(t, w.a, "b", "moves the head of the ring")
	drain(t, w.b)
	var sent []string
	for i := range 5000 {
		sent = append(sent, strconv.Itoa(i))
	}
	send(t, w.a, "b", sent...)
	assert.True(t, slices.Equal(sent[:4096], drain(t, w.b)))
}

func TestStrayAddressesTakeNoMemory(t *testing.T) {
	w := newWorld(t, 1, nasty)
	var addrs []socket.Addr
	for i := range 2100 {
		addrs = append(addrs, socket.Addr(strconv.Itoa(i)))
	}
	assert.Zero(t, allocations(func() {
		_ = w.a.SendTo(nil, addrs[0])
		addrs = addrs[1:]
	}))
}

func TestNetworkAllocatesNothingInSteadyState(t *testing.T) {
	w := newWorld(t, 1, nasty)
	buf, received := make([]byte, socket.MaxPacketSize), 0
	assert.Zero(t, allocations(func() {
		_ = w.a.SendTo(buf[:1+received%len(buf)], "b")
		w.advance(16 * ms)
		for {
			if _, _, err := w.b.ReceiveFrom(buf); err != nil {
				break
			}
			received++
		}
	}))
	assert.Greater(t, received, 1000)
}

func TestNetworkIsSafeFromSeveralGoroutines(t *testing.T) {
	const senders, each = 4, 500
	n := socket.NewNetwork(1, nil)
	hub, err := n.Listen("hub")
	require.NoError(t, err)
	var wg sync.WaitGroup
	for i := range senders {
		wg.Go(func() {
			for range each {
				s, err := n.Listen(socket.Addr(fmt.Sprint(i)))
				if assert.NoError(t, err) {
					n.Cut("hub", s.LocalAddr())
					assert.NoError(t, s.SendTo([]byte("hello"), "hub"))
					assert.NoError(t, s.Close())
				}
			}
		})
	}
	for range senders * each {
		send(t, hub, expect(t, hub, "hello"), "reply")
	}
	wg.Wait()
}

// BenchmarkNetwork times one packet, sent and received, and the poll that then
// finds nothing.
func BenchmarkNetwork(b *testing.B) {
	for name, c := range map[string]socket.Conditions{
		"delay":    {Delay: 50 * ms},
		"impaired": {Delay: 50 * ms, Jitter: 30 * ms, Loss: 0.1, Duplicate: 0.1},
	} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, 1, c)
			buf := make([]byte, socket.MaxPacketSize)
			b.ReportAllocs()
			for b.Loop() {
				_ = w.a.SendTo(buf[:17], "b")
				w.advance(time.Second / 60)
				for {
					if _, _, err := w.b.ReceiveFrom(buf); err != nil {
						break
					}
				}
			}
		})
	}
}
