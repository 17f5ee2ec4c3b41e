package socket_test

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
)

func TestAnInboxKeepsTheLatestInOrder(t *testing.T) {
	const most = 11
	in, random, buf := socket.Inbox{Limit: most}, rand.New(rand.NewPCG(1, 2)), make([]byte, 1)
	var model []byte
	for i := range 5000 {
		if random.IntN(100) < 30+i/100%2*40 {
			require.Equal(t, len(model) == most, in.Put([]byte{byte(i)}, "a"))
			model = append(model, byte(i))
			model = model[max(0, len(model)-most):]
		} else if _, _, err := in.ReceiveFrom(buf); len(model) == 0 {
			require.ErrorIs(t, err, socket.ErrNoPacket)
		} else {
			require.NoError(t, err)
			require.Equal(t, model[0], buf[0])
			model = model[1:]
		}
	}
}

func TestAnInboxIsBoundedByDefault(t *testing.T) {
	for _, limit := range []int{0, -1} {
		in := socket.Inbox{Limit: limit}
		require.True(t, in.Put(make([]byte, 1473), "a"))
		for range 1024 {
			require.False(t, in.Put(make([]byte, 1472), "a"))
		}
		require.True(t, in.Put(nil, "a"))
	}
}

func TestAnInboxDoesNotCutALongPacket(t *testing.T) {
	var in socket.Inbox
	in.Put([]byte("long"), "a")
	_, _, err := in.ReceiveFrom(make([]byte, 3))
	require.ErrorIs(t, err, io.ErrShortBuffer)
}

func TestAnInboxMakesNoGarbage(t *testing.T) {
	var in socket.Inbox
	packet, buf := make([]byte, 100), make([]byte, 100)
	require.Zero(t, testing.AllocsPerRun(100, func() {
		in.Put(packet, "a")
		_, _, _ = in.ReceiveFrom(buf)
	}))
}
