// Package keytext reads and writes the one-line texts that people copy and keep
// in files: keys and tickets.
package keytext

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxText bounds what is read, so that a wrong path costs nothing.
const maxText = 16 << 10

// Label begins a text and says what it is, so that one kind is never taken for
// another, and a secret is known for one at a glance.
type Label string

// The labels.
const (
	PublicKey Label = "relay-public-"
	SecretKey Label = "relay-secret-"
	SharedKey Label = "shared-secret-"
	Ticket    Label = "seat-ticket-"
)

var names = map[Label]string{
	PublicKey: "a relay's public key", SecretKey: "a relay's secret key", SharedKey: "a shared key", Ticket: "a ticket",
}

// Format returns the label, then the data and a CRC-32 of both in hexadecimal.
func (l Label) Format(data []byte) string {
	return fmt.Sprintf("%s%x%08x", l, data, l.sum(data))
}

func (l Label) sum(data []byte) uint32 { return crc32.ChecksumIEEE(append([]byte(l), data...)) }

// Parse undoes Format. It passes over what editors and messengers do to a text:
// case, spaces, line breaks, quotes, control characters, UTF-16, and comments from
// # on. Its errors never quote the text, which may be secret.
func (l Label) Parse(text []byte) ([]byte, error) {
	if len(text) > maxText {
		return nil, fmt.Errorf("it is too long to be %s", names[l])
	}
	cleaned := clean(text)
	digits, ok := strings.CutPrefix(cleaned, l.bare())
	if !ok {
		return nil, l.mistaken(cleaned)
	}
	if strings.Contains(digits, l.bare()) {
		return nil, fmt.Errorf("%q is there twice; keep one", l)
	}
	raw, err := hex.DecodeString(digits)
	if errors.As(err, new(hex.InvalidByteError)) {
		return nil, fmt.Errorf("only 0 to 9 and a to f may follow %q; begin any note with #", l)
	}
	n := len(raw) - crc32.Size
	if err != nil || n < 0 || binary.BigEndian.Uint32(raw[n:]) != l.sum(raw[:n]) {
		return nil, errors.New("it is cut short or mistyped: its check digits do not match")
	}
	return raw[:n], nil
}

// ParseKey is Parse for 32 bytes that are not all zero.
func (l Label) ParseKey(text []byte) (key [32]byte, err error) {
	data, err := l.Parse(text)
	if err != nil {
		return key, err
	}
	if len(data) != len(key) || [32]byte(data) == key {
		return key, errors.New("it must hold 32 bytes that are not all zero")
	}
	return [32]byte(data), nil
}

func (l Label) bare() string { return strings.ReplaceAll(string(l), "-", "") }

func (l Label) mistaken(cleaned string) error {
	if cleaned == "" {
		return errors.New("it is empty")
	}
	for other, name := range names {
		if strings.HasPrefix(cleaned, other.bare()) {
			return fmt.Errorf("it is %s, not %s", name, names[l])
		}
	}
	return fmt.Errorf("%s begins with %q; begin any note with #", names[l], l)
}

func clean(text []byte) string {
	var kept strings.Builder
	comment := false
	for _, r := range Decode(text) {
		comment = r == '#' || comment && r != '\n' && r != '\r'
		if !comment && r != '`' && !unicode.In(r, unicode.White_Space, unicode.Dash, unicode.Cc, unicode.Cf, unicode.Quotation_Mark) {
			kept.WriteRune(unicode.ToLower(r))
		}
	}
	return kept.String()
}

// Decode returns a text that is in UTF-8, or in UTF-16 with a byte order mark.
func Decode(text []byte) string {
	// It cannot fail: what is not valid becomes U+FFFD.
	decoded, _, _ := transform.Bytes(xunicode.BOMOverride(xunicode.UTF8.NewDecoder()), text)
	return string(decoded)
}

// ReadFile reads as much of a file as Parse could want.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(f, maxText+1))
	return text, errors.Join(err, f.Close())
}

// private is the mode of a file that only its owner can open, also on Windows.
const private = 0o600

// WriteFile replaces a file with a line, privately.
func WriteFile(path, line string) error { return Replace(path, []byte(line+"\n"), private) }

// Replace writes a file with a mode. On Windows any but 0600 is that of its folder. A crash leaves the old file or the new one.
func Replace(path string, data []byte, mode os.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	f, err := create(path+"."+rand.Text()[:10]+".tmp", mode)
	if err != nil {
		return err
	}
	if err = fill(f, data); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // the first error says more
	}
	return err
}

func create(path string, mode os.FileMode) (*os.File, error) {
	if mode == private {
		return createPrivate(path)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		_ = f.Chmod(mode) // past the umask; some file systems have none
	}
	return f, err
}

// CreateFile is WriteFile for a file that must not exist yet.
func CreateFile(path, line string) error {
	f, err := createPrivate(path)
	if err != nil {
		return err
	}
	if err = fill(f, []byte(line+"\n")); err != nil {
		_ = os.Remove(path) // the first error says more
	}
	return err
}

func fill(f *os.File, data []byte) error {
	_, err := f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}
