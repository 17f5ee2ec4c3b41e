package parcel

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/pack"
	"github.com/rollback/rollback/internal/link/wire"
)

func packed(data []byte) *Parcel {
	var p Parcel
	NewPacker(data, 5).Work(&p, 100)
	return &p
}

func piece(p *Parcel, index int) []byte {
	return p.copy.AppendMessage(codec.AppendInt(nil, index), index)
}

func sample() []byte {
	data := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data[:20_000])
	return data
}

func TestPiecesFromTwoSourcesMakeOneParcel(t *testing.T) {
	from, to := packed(sample()), new(Parcel)
	sources := [2]Peer{{Offer: from.offer}, {Offer: from.offer}}
	stranger := Peer{Offer: packed([]byte("other")).offer}
	require.ErrorIs(t, to.Begin(from.offer, 1000), pack.ErrTooLarge)
	require.NoError(t, to.Begin(from.offer, 1<<20))
	assert.EqualValues(t, 5, to.First())
	for index := 1; index < from.copy.Held(); index++ {
		for i, peer := range []*Peer{&stranger, &sources[index%2], &sources[1-index%2]} {
			moved, err := to.Hear(peer, wire.MsgPiece, piece(from, index))
			require.NoError(t, err)
			require.Equal(t, i == 1, moved)
		}
	}
	require.True(t, to.Whole())
	data, err := NewUnpacker().Work(to.Copy(), math.MaxInt)
	require.NoError(t, err)
	assert.Equal(t, sample(), data)
}

// Whatever a peer sends, what comes out is the parcel that it offered, or nothing.
func FuzzHear(f *testing.F) {
	want := bytes.Repeat([]byte("level"), 50)
	from := packed(want)
	f.Add(from.offer, piece(from, 1), piece(from, 2), byte(2))
	f.Fuzz(func(t *testing.T, offer, first, second []byte, kind byte) {
		var to Parcel
		var peer Peer
		if _, err := to.Hear(&peer, wire.MsgOffer, offer); err != nil || to.Begin(peer.Offer, 1<<20) != nil {
			return
		}
		_, _ = to.Hear(&peer, wire.MsgOffer+wire.MessageKind(kind%4), first)
		_, _ = to.Hear(&peer, wire.MsgPiece, second)
		require.LessOrEqual(t, to.Sent(&peer), 1.0)
		if data, _ := NewUnpacker().Work(to.Copy(), math.MaxInt); data != nil && from.Matches(&peer) {
			require.Equal(t, want, data)
		}
	})
}
