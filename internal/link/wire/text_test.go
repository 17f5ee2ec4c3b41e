package wire

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
)

func TestText(t *testing.T) {
	message := Text(3, "é")
	assert.Equal(t, []byte{7, 3, 0xc3, 0xa9}, message)
	seat, text, err := ParseText(message[1:], base.MaxSeats)
	require.NoError(t, err)
	assert.EqualValues(t, 3, seat)
	assert.Equal(t, "é", text)
	for _, body := range []string{"", "\x10text", "\x00\xc3", "\x00\x1b[2J", "\x00" + strings.Repeat("x", MaxText+1)} {
		_, _, err = ParseText([]byte(body), base.MaxSeats)
		assert.Error(t, err, "%q", body)
	}
}
