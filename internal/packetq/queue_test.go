package packetq

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
)

func TestItKeepsTheLatestInOrder(t *testing.T) {
	const most = 11
	q, random, buf := New(most), rand.New(rand.NewPCG(1, 2)), make([]byte, 1)
	var model []byte
	for i := range 5000 {
		if random.IntN(100) < 30+i/100%2*40 {
			require.Equal(t, len(model) == most, q.Push([]byte{byte(i)}, "a"))
			model = append(model, byte(i))
			model = model[max(0, len(model)-most):]
		} else if _, _, err := q.Pop(buf); len(model) == 0 {
			require.ErrorIs(t, err, socket.ErrNoPacket)
		} else {
			require.NoError(t, err)
			require.Equal(t, model[0], buf[0])
			model = model[1:]
		}
	}
}

func TestALongPacketIsNotCut(t *testing.T) {
	q := New(1)
	q.Push([]byte("long"), "a")
	_, _, err := q.Pop(make([]byte, 3))
	require.ErrorIs(t, err, io.ErrShortBuffer)
}
