package encrypted

import (
	"fmt"
	"log/slog"

	"github.com/rollback/rollback/internal/relay/keytext"
	"github.com/rollback/rollback/internal/relay/secure"
)

// Key is the secret that all peers of a match share. It must be 32 random bytes,
// as from [NewKey] or a matchmaker, and never a password: an eavesdropper can
// test guesses at leisure.
type Key [32]byte

// NewKey returns a random key.
func NewKey() Key { return secure.System.Key() }

// String hides the key from logs.
func (Key) String() string { return "(a shared key)" }

// GoString returns the same as String.
func (k Key) GoString() string { return k.String() }

// LogValue returns the same as String.
func (k Key) LogValue() slog.Value { return slog.StringValue(k.String()) }

// Secret returns the key as a line of text, to hand to the other players.
func (k Key) Secret() string { return keytext.SharedKey.Format(k[:]) }

// ParseKey undoes [Key.Secret]. It catches a mistyped key.
func ParseKey(text string) (Key, error) {
	key, err := keytext.SharedKey.ParseKey([]byte(text))
	if err != nil {
		return Key{}, fmt.Errorf("encrypted: the key: %w", err)
	}
	return key, nil
}
