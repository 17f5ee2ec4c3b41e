package server

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/rollback/rollback/internal/relay/keytext"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/relay"
)

// Key is a relay's secret key. It prints as its public key. The zero value
// means no key.
type Key struct{ secret [secure.KeySize]byte }

// NewKey returns a random key.
func NewKey() Key { return Key{secure.System.Key()} }

// Public returns the key that clients pin.
func (k Key) Public() relay.PublicKey {
	if k == (Key{}) {
		return relay.PublicKey{}
	}
	return secure.PublicKey(k.secret)
}

// String returns the public key's text.
func (k Key) String() string { return k.Public().String() }

// GoString returns the same as String.
func (k Key) GoString() string { return k.String() }

// Secret returns the text of a key file. Key has no MarshalText, so that a log
// of a Config cannot leak it.
func (k Key) Secret() string { return keytext.SecretKey.Format(k.secret[:]) }

// ParseKey undoes [Key.Secret].
func ParseKey(text string) (Key, error) {
	secret, err := keytext.SecretKey.ParseKey([]byte(text))
	if err != nil {
		return Key{}, fmt.Errorf("relay server: the key: %w", err)
	}
	return Key{secret}, nil
}

// LoadKey reads a key file.
func LoadKey(path string) (Key, error) {
	text, err := keytext.ReadFile(path)
	if err != nil {
		return Key{}, fmt.Errorf("relay server: cannot read the key: %w", err)
	}
	secret, err := keytext.SecretKey.ParseKey(text)
	if err != nil {
		return Key{}, fmt.Errorf("relay server: the key file %s: %w", path, err)
	}
	return Key{secret}, nil
}

// LoadOrCreateKey reads a key file, or if there is none writes a new key to one
// that only its owner can read. It never replaces a file, even a damaged one.
func LoadOrCreateKey(path string) (Key, error) {
	key, err := LoadKey(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key = NewKey()
	if err = keytext.CreateFile(path, key.Secret()); err != nil {
		return Key{}, fmt.Errorf("relay server: cannot create the key file: %w", err)
	}
	return key, nil
}
