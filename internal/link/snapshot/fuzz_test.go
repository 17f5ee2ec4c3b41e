package snapshot

import (
	"crypto/sha256"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/pack"
)

const fuzzLimit = 3 * pack.BlockSize

// FuzzReceiver reads its input as messages, each after a byte that gives its length.
func FuzzReceiver(f *testing.F) {
	for _, raw := range [][]byte{nil, []byte("tiny"), entities(300), make([]byte, pack.BlockSize+5)} {
		var script []byte
		for _, msg := range messages(1, 2, raw) {
			script = append(append(script, byte(len(msg))), msg...)
		}
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		r := NewReceiver(fuzzLimit)
		var announced []byte
		for len(script) > 0 {
			msg := script[1:min(1+int(script[0]), len(script))]
			script = script[1+len(msg):]
			if len(msg) == beginLen && msg[0] == kindBegin {
				announced = msg[beginLen-sha256.Size:]
			}
			s, err := r.Handle(msg)
			if s != nil {
				require.NoError(t, err)
				sum := sha256.Sum256(s.Data)
				require.Equal(t, announced, sum[:])
			}
			if r.transfer != nil {
				require.LessOrEqual(t, cap(r.transfer.state.Restored()), fuzzLimit)
			}
		}
	})
}
