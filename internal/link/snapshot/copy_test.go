package snapshot

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/pack"
)

func messagesOfState(state []byte) (messages [][]byte) {
	s := NewSender(1, 7, state)
	for ready := false; !ready; {
		ready = s.Work()
	}
	for !s.Done() {
		message, _ := s.Next(nil)
		messages = append(messages, message)
	}
	return messages
}

func copyOf(messages [][]byte, limit int) (*Copy, error) {
	c, err := NewCopy(messages[0], limit)
	for i := 1; i < len(messages) && err == nil && !c.Whole(); i++ {
		err = c.Add(messages[i])
	}
	return c, err
}

func TestACopySendsOnTheSameMessages(t *testing.T) {
	noise := make([]byte, 3*pack.BlockSize+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, state := range [][]byte{nil, noise, make([]byte, 9*pack.BlockSize), append(make([]byte, pack.BlockSize), noise...)} {
		want := messagesOfState(state)
		c, err := copyOf(want, 1<<30)
		require.NoError(t, err)
		require.True(t, c.Whole())
		require.Len(t, want, c.Messages())
		assert.EqualValues(t, 7, c.Frame())
		for i := range want {
			require.Equal(t, want[i], c.AppendMessage(nil, i))
		}
	}

	good := messagesOfState(noise)
	_, err := copyOf(good, len(noise)-1)
	assert.ErrorIs(t, err, pack.ErrTooLarge)
	crumbs := slices.Concat(good[:1], slices.Repeat([][]byte{{kindChunk, 0}}, 1000))
	for _, bad := range [][][]byte{good[1:], slices.Concat(good[:1], good[2:]), slices.Concat(good[:2], good[1:]), crumbs} {
		_, err := copyOf(bad, 1<<30)
		assert.ErrorIs(t, err, pack.ErrMalformed)
	}
}

func FuzzCopy(f *testing.F) {
	m := messagesOfState([]byte("state"))
	f.Add(m[0], m[1], m[2])
	f.Fuzz(func(t *testing.T, begin, chunk, commit []byte) {
		const limit = 100
		if c, err := copyOf([][]byte{begin, chunk, commit}, limit); err == nil && c.Whole() {
			require.LessOrEqual(t, c.Size(), limit)
			require.Equal(t, begin, c.AppendMessage(nil, 0))
			require.Len(t, c.AppendMessage(nil, c.Messages()-1), commitLen)
		}
	})
}
