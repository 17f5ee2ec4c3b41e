package relay

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/rollback/rollback/internal/relay/keytext"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// PublicKey identifies a relay, which prints it when it starts. It is no secret.
// The zero value means no key.
type PublicKey [32]byte

// ParsePublicKey reads the text that [PublicKey.String] gives.
func ParsePublicKey(text string) (PublicKey, error) {
	key, err := keytext.PublicKey.ParseKey([]byte(text))
	if err != nil {
		return PublicKey{}, invalid("the relay's key: %v", err)
	}
	return key, nil
}

// String returns "relay-public-" and hexadecimal digits, or "" for no key.
func (k PublicKey) String() string {
	if k == (PublicKey{}) {
		return ""
	}
	return keytext.PublicKey.Format(k[:])
}

// MarshalText returns the same as String.
func (k PublicKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText undoes MarshalText, as for [flag.TextVar].
func (k *PublicKey) UnmarshalText(text []byte) error {
	key, err := PublicKey{}, error(nil)
	if len(text) > 0 {
		if key, err = ParsePublicKey(string(text)); err != nil {
			return err
		}
	}
	*k = key
	return nil
}

// Ticket is all that a restarted process needs for [Rejoin]. Whoever has it has
// the seat, so it prints without its secrets. It works for as long as the seat
// lasts: save it once.
type Ticket struct {
	address, code string
	key           PublicKey
	token         relaywire.Token // proves the seat to the relay
	seatToken     [32]byte        // and to the other players' sessions
}

const ticketFormat = 1

// Code returns the room's code.
func (t Ticket) Code() string { return t.code }

// String names the room and the relay.
func (t Ticket) String() string { return fmt.Sprintf("ticket for room %s at %s", t.code, t.address) }

// GoString returns the same as String.
func (t Ticket) GoString() string { return t.String() }

// LogValue keeps [log/slog] from using MarshalText.
func (t Ticket) LogValue() slog.Value { return slog.StringValue(t.String()) }

// MarshalText returns the ticket, secrets included, as one line.
func (t Ticket) MarshalText() ([]byte, error) {
	if t.code == "" {
		return nil, invalid("the ticket is empty; get one from Client.Ticket")
	}
	data := slices.Concat([]byte{ticketFormat}, t.key[:], t.token[:], t.seatToken[:], []byte(t.code+" "+t.address))
	return []byte(keytext.Ticket.Format(data)), nil
}

// UnmarshalText undoes MarshalText.
func (t *Ticket) UnmarshalText(text []byte) error {
	parsed, err := parseTicket(text)
	if err != nil {
		return invalid("the ticket: %v", err)
	}
	*t = parsed
	return nil
}

func parseTicket(text []byte) (t Ticket, err error) {
	data, err := keytext.Ticket.Parse(text)
	if err != nil {
		return t, err
	}
	if len(data) == 0 || data[0] != ticketFormat {
		return t, errors.New("it is from another release of the library")
	}
	data = data[1:]
	for _, field := range [][]byte{t.key[:], t.token[:], t.seatToken[:]} {
		data = data[copy(field, data):]
	}
	t.code, t.address, _ = strings.Cut(string(data), " ")
	if code, err := relaywire.ParseCode(t.code); err != nil || code != t.code || t.address == "" || !relaywire.IsText(t.address) {
		return Ticket{}, errors.New("it names no room and relay")
	}
	return t, nil
}

// Save writes the ticket to a file that only its owner can read. A crash
// leaves the old file or the new one.
func (t Ticket) Save(path string) error {
	text, err := t.MarshalText()
	if err != nil {
		return err
	}
	if err = keytext.WriteFile(path, string(text)); err != nil {
		return fmt.Errorf("relay: cannot save the ticket: %w", err)
	}
	return nil
}

// LoadTicket reads what [Ticket.Save] wrote. If there is no such file, the error
// matches [io/fs.ErrNotExist].
func LoadTicket(path string) (Ticket, error) {
	text, err := keytext.ReadFile(path)
	if err != nil {
		return Ticket{}, fmt.Errorf("relay: cannot load the ticket: %w", err)
	}
	t, err := parseTicket(text)
	if err != nil {
		return Ticket{}, invalid("the ticket in %s: %v", path, err)
	}
	return t, nil
}
