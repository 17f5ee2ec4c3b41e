package direct

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADescriptionIsPutTogetherInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, partSize, partSize + 1, maxParts * partSize} {
		text := strings.Repeat("0123456789", 1000)[:size]
		packets, got, whole := encodeSignals(kindOffer, 7, text), "", false
		for parts := new(assembly); !whole; {
			s, err := decodeSignal(packets[random.IntN(len(packets))])
			require.NoError(t, err)
			got, whole = parts.add(s)
		}
		assert.Equal(t, text, got)
	}
	assert.Equal(t, [][]byte{{2, 0, 0, 0, 7, 0, 1, 'v'}}, encodeSignals(kindOffer, 7, "v"))
}

func FuzzSignals(f *testing.F) {
	f.Add([]byte{2, 0, 0, 0, 7, 0, 2, 'v'}, []byte{2, 0, 0, 0, 7, 7, 8, 'v'})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var parts assembly
		for _, packet := range [][]byte{first, second} {
			if s, err := decodeSignal(packet); err == nil && s.kind <= kindAnswer {
				text, _ := parts.add(s)
				assert.LessOrEqual(t, len(text), maxParts*partSize)
			}
		}
	})
}
