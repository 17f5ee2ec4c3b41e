package direct

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALinkIsUsedOnlyWhileItWorksBothWays(t *testing.T) {
	var a, b path
	now := time.Unix(1e9, 0)
	run := func(d time.Duration, aToB, bToA bool) [2]bool {
		for range d / beatInterval {
			now = now.Add(beatInterval)
			if h := a.noteSend(now); aToB {
				b.received(now, h)
			}
			if h := b.noteSend(now); bToA {
				a.received(now, h)
			}
		}
		return [2]bool{a.usable(now), b.usable(now)}
	}
	both, neither := [2]bool{true, true}, [2]bool{}
	assert.Equal(t, neither, run(time.Second, true, false))
	assert.Equal(t, neither, run(400*time.Millisecond, true, true))
	assert.Equal(t, both, run(200*time.Millisecond, true, true))
	assert.Equal(t, both, run(150*time.Millisecond, false, false), "a short gap")
	assert.Equal(t, both, run(50*time.Millisecond, true, true))
	assert.Equal(t, neither, run(250*time.Millisecond, false, true), "the sender learns of it too")
	for range 5 {
		assert.Equal(t, neither, run(400*time.Millisecond, true, true), "it comes and goes")
		run(300*time.Millisecond, false, false)
	}
	assert.Equal(t, both, run(time.Second, true, true))
}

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
