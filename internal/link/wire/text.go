package wire

import "github.com/rollback/rollback/internal/core/base"

// MaxText bounds the bytes of a player's text.
const MaxText = 512

// Text returns a MsgText. Only a spectator goes by its seat: a player knows who sent it.
func Text(from base.Seat, text string) []byte {
	return append([]byte{byte(MsgText), byte(from)}, text...)
}

// ParseText decodes the body of a MsgText.
func ParseText(body []byte) (from base.Seat, text string, err error) {
	r := NewReader(body)
	from = r.Seat()
	text = string(r.Rest())
	if len(text) > MaxText || !base.IsText(text) {
		r.Fail()
	}
	return from, text, r.Err()
}
