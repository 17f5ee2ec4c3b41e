package wire

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// MaxText bounds the bytes of a player's text.
const MaxText = 512

// Text returns a MsgText. Only a spectator goes by its seat: a player knows who sent it.
func Text(from base.Handle, text string) []byte {
	return append([]byte{byte(MsgText), byte(from)}, text...)
}

// ParseText decodes the body of a MsgText, in a match that can have so many seats.
func ParseText(body []byte, seats int) (from base.Handle, text string, err error) {
	r := codec.NewReader(body)
	from = base.Handle(r.Int(seats - 1))
	text = string(r.Rest())
	if len(text) > MaxText || !base.IsText(text) {
		r.Fail()
	}
	return from, text, r.Err()
}
