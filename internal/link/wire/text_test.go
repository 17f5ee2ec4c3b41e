package wire

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestText(t *testing.T) {
	want := Text{Seat: 3, Missed: 2, Text: "é"}
	assert.Equal(t, []byte{3, 2, 0xc3, 0xa9}, want.Append(nil))
	got, err := ParseText(want.Append(nil))
	require.NoError(t, err)
	assert.Equal(t, want, got)
	for _, body := range []string{"", "\x10\x00text", "\x00\x00\xc3", "\x00\x00\x1b[2J", "\x00\x00" + strings.Repeat("x", MaxText+1)} {
		_, err = ParseText([]byte(body))
		assert.Error(t, err, "%q", body)
	}
}
