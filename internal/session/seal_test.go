package session_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

func TestOnlyThePeerOpensASealedTextAndOnlyOnce(t *testing.T) {
	a, b, c := session.NewSealer(&[32]byte{1}), session.NewSealer(&[32]byte{2}), session.NewSealer(&[32]byte{3})
	var toB, fromA session.Seal
	sealed, err := a.Seal(nil, &toB, b.Public(), []byte("good game"))
	require.NoError(t, err)
	assert.NotContains(t, string(sealed), "good")

	_, err = c.Open(new(session.Seal), a.Public(), sealed)
	assert.Error(t, err, "a third party")
	_, err = a.Open(&toB, b.Public(), sealed)
	assert.Error(t, err, "sent back")
	for i := range sealed {
		changed := append([]byte{}, sealed...)
		changed[i] ^= 2
		_, err = b.Open(&fromA, a.Public(), changed)
		assert.Error(t, err, "byte %d is changed", i)
	}
	plain, err := b.Open(&fromA, a.Public(), sealed)
	require.NoError(t, err)
	assert.Equal(t, "good game", string(plain))
	_, err = b.Open(&fromA, a.Public(), sealed)
	assert.Error(t, err, "played again")

	again, err := a.Seal(nil, new(session.Seal), b.Public(), []byte("good game"))
	require.NoError(t, err)
	assert.NotEqual(t, sealed, again, "a new link to the same peer uses no nonce twice")
	_, err = a.Seal(nil, new(session.Seal), wire.TextKey{}, nil)
	assert.Error(t, err)
}
