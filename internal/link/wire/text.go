package wire

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// MaxText bounds the bytes of a player's text.
const MaxText = 512

// TextKey is the public key with which a session's texts are sealed.
type TextKey [32]byte

// Message returns a MsgTextKey.
func (k TextKey) Message(asks bool) []byte {
	return append([]byte{byte(MsgTextKey), bit(asks)}, k[:]...)
}

// ParseTextKey decodes the body of a MsgTextKey.
func ParseTextKey(body []byte) (k TextKey, asks bool, err error) {
	r := codec.NewReader(body)
	asks = r.Bool()
	copy(k[:], r.Bytes(len(k)))
	return k, asks, r.Err()
}

// Text is what a MsgText holds under its seal: a byte of Seat, Missed as a uvarint, and the text.
type Text struct {
	// Seat is the sender's. Only a spectator goes by it: a player knows who sent it.
	Seat base.Handle
	// Missed counts that seat's texts just before this one that the link had no room for.
	Missed int
	Text   string
}

// Append appends the encoding of t.
func (t Text) Append(b []byte) []byte {
	return append(codec.AppendInt(append(b, byte(t.Seat)), t.Missed), t.Text...)
}

// ParseText decodes what Text.Append wrote.
func ParseText(b []byte) (Text, error) {
	r := codec.NewReader(b)
	t := Text{Seat: r.Seat(), Missed: r.Count(), Text: string(r.Rest())}
	if len(t.Text) > MaxText || !base.IsText(t.Text) {
		r.Fail()
	}
	return t, r.Err()
}
