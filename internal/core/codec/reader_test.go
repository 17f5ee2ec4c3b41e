package codec

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/core/base"
)

func TestHandlesAreTheUvarintOfTheirBitsHoweverMany(t *testing.T) {
	for _, bits := range []uint64{0, 1, 0x80, 0x4001, 1 << 63, 1<<64 - 1} {
		assert.Equal(t, binary.AppendUvarint(nil, bits), AppendHandles(nil, base.Words{bits}.Set()))
	}
	for highest := range base.MaxPlayers {
		set := base.SetOf(highest).Union(base.SetOf(highest / 3))
		encoded := AppendHandles(nil, set)
		r := NewReader(encoded)
		assert.Equal(t, set, r.Handles(highest+1))
		assert.True(t, r.Err() == nil && r.Len() == 0)
		for _, bad := range []struct {
			bytes   []byte
			players int
		}{{encoded, highest}, {encoded[:len(encoded)-1], base.MaxPlayers}} {
			r = NewReader(bad.bytes)
			assert.Zero(t, r.Handles(bad.players))
			assert.Error(t, r.Err())
		}
	}
}
