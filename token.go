package rollback

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"log/slog"
	"strings"

	"github.com/rollback/rollback/internal/relay/keytext"
	"github.com/rollback/rollback/internal/session"
)

// SeatToken is the secret that proves a player's right to a seat. It is never
// sent: peers learn its [SeatKey] in the handshake, and a session that comes
// back signs a challenge. Keep it where a restarted game can find it, and make
// a new one for each match.
type SeatToken [32]byte

// NewSeatToken returns a random token.
func NewSeatToken() (t SeatToken) {
	_, _ = rand.Read(t[:]) // documented never to fail
	return t
}

// Key returns the token's public half.
func (t SeatToken) Key() SeatKey { return SeatKey(session.KeyOf((*[32]byte)(&t))) }

// String hides the secret, so that it does not end up in a log.
func (SeatToken) String() string { return "SeatToken(secret)" }

// GoString returns the same as String.
func (t SeatToken) GoString() string { return t.String() }

// LogValue hides the secret from [log/slog].
func (t SeatToken) LogValue() slog.Value { return slog.StringValue(t.String()) }

// MarshalText returns the secret as 64 hexadecimal digits.
func (t SeatToken) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, t[:]), nil }

// UnmarshalText reads what MarshalText wrote, ignoring space around it.
func (t *SeatToken) UnmarshalText(text []byte) error {
	return parseHex("seat token", (*[32]byte)(t), text)
}

// SeatKey is the public half of a [SeatToken]. It is all that other peers need
// to keep a [Reserved] seat.
type SeatKey [32]byte

// String returns the key as 64 hexadecimal digits.
func (k SeatKey) String() string { return hex.EncodeToString(k[:]) }

// MarshalText returns the same as String.
func (k SeatKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads what MarshalText wrote, ignoring space around it.
func (k *SeatKey) UnmarshalText(text []byte) error { return parseHex("seat key", (*[32]byte)(k), text) }

func parseHex(what string, into *[32]byte, text []byte) error {
	digits := strings.TrimSpace(keytext.Decode(text))
	parsed, err := hex.DecodeString(digits)
	if err != nil || len(parsed) != len(into) {
		return fmt.Errorf("%w: a %s is %d hexadecimal digits, and these %d bytes are not", ErrInvalidRequest, what, 2*len(into), len(digits))
	}
	*into = [32]byte(parsed)
	return nil
}
