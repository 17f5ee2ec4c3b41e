package relaywire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/rollback/rollback/internal/core/base"
)

var (
	// ErrUnknown means that a message is of a type from a later release.
	ErrUnknown = errors.New("unknown message")
	// ErrMalformed means that a message breaks the protocol.
	ErrMalformed = errors.New("malformed message")
)

// Encode returns a message's bytes. Its fields must be within their bounds.
func Encode(m Message) []byte {
	c := codec{buf: []byte{byte(m.kind())}}
	m.fields(&c)
	return c.buf
}

// Decode parses a message, and keeps nothing of b. It ignores bytes after the
// last field that it knows, so that a later release can add fields.
func Decode(b []byte) (Message, error) {
	if len(b) == 0 {
		return nil, fmt.Errorf("%w: it is empty", ErrMalformed)
	}
	blank := blanks[kind(b[0])]
	if blank == nil {
		return nil, fmt.Errorf("%w: type %d", ErrUnknown, b[0])
	}
	m, c := blank(), codec{buf: b[1:], reading: true}
	if m.fields(&c); c.fault != "" {
		return nil, fmt.Errorf("%w: type %d: %s", ErrMalformed, b[0], c.fault)
	}
	return m, nil
}

func fresh[T any, M interface {
	*T
	Message
}]() Message {
	return M(new(T))
}

var blanks = map[kind]func() Message{
	kindHello: fresh[Hello], kindWelcome: fresh[Welcome], kindEnter: fresh[Enter], kindReady: fresh[Ready],
	kindLeave: fresh[Leave], kindKick: fresh[Kick], kindRoomState: fresh[RoomState], kindMemberState: fresh[MemberState],
	kindMemberLeft: fresh[MemberLeft], kindStart: fresh[Start], kindError: fresh[Error],
	kindNodes: fresh[Nodes], kindRedirect: fresh[Redirect],
	kindSetData: fresh[SetData], kindSetSettings: fresh[SetSettings], kindReturn: fresh[Return], kindLobby: fresh[Lobby],
	kindLineup: fresh[Lineup], kindSay: fresh[Say], kindSaid: fresh[Said], kindListed: fresh[Listed], kindListEnd: fresh[ListEnd],
	kindUnnamed: fresh[Unnamed],
}

// codec reads or writes fields, so that each layout is written down once.
type codec struct {
	buf     []byte
	reading bool
	fault   string // the first
}

func (c *codec) require(ok bool, fault string) bool {
	if !ok && c.fault == "" {
		c.fault = fault
	}
	return c.fault == ""
}

func (c *codec) take(n int) []byte {
	if !c.require(n <= len(c.buf), "it is cut short") {
		return nil
	}
	taken := c.buf[:n]
	c.buf = c.buf[n:]
	return taken
}

func number[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *codec, v *T, size int) {
	if !c.reading {
		for i := size - 1; i >= 0; i-- {
			c.buf = append(c.buf, byte(uint64(*v)>>(8*i)))
		}
		return
	}
	var n uint64
	for _, b := range c.take(size) {
		n = n<<8 | uint64(b)
	}
	*v = T(n)
}

// tail reads or writes the fields that FeatureLobby has added to a message. They
// are left out if all are zero, as an end without the feature leaves them.
func (c *codec) tail(fields func(*codec)) {
	if c.reading {
		if len(c.buf) > 0 {
			fields(c)
		}
		return
	}
	start := len(c.buf)
	fields(c)
	if len(bytes.TrimLeft(c.buf[start:], "\x00")) == 0 {
		c.buf = c.buf[:start]
	}
}

func (c *codec) flag(v *bool) {
	var n uint8
	if *v {
		n = 1
	}
	if number(c, &n, 1); c.reading && c.require(n <= 1, "a flag is neither 0 nor 1") {
		*v = n == 1
	}
}

func (c *codec) fixed(b []byte) {
	if c.reading {
		copy(b, c.take(len(b)))
	} else {
		c.buf = append(c.buf, b...)
	}
}

func (c *codec) bytes(v *[]byte, most int) {
	n := uint16(len(*v))
	if number(c, &n, 2); !c.reading {
		c.buf = append(c.buf, *v...)
	} else if c.require(int(n) <= most, "a field is too long") {
		*v = append([]byte(nil), c.take(int(n))...)
	}
}

func (c *codec) text(v *string, most int) {
	b := []byte(*v)
	if c.bytes(&b, most); c.reading && c.require(IsText(string(b)), "a text is not printable UTF-8") {
		*v = string(b)
	}
}

func list[T any](c *codec, v *[]T, most int, each func(*T, *codec)) {
	n := uint8(len(*v))
	if number(c, &n, 1); c.reading && n > 0 && c.require(int(n) <= most, "a list is too long") {
		*v = make([]T, n)
	}
	for i := range *v {
		each(&(*v)[i], c)
	}
}

// IsText reports whether s is UTF-8 that is safe to show on one line.
func IsText(s string) bool { return base.IsText(s) }

// Refuse returns a fatal Error, with its detail made fit to send.
func Refuse(cause Cause, format string, args ...any) *Error {
	detail := strings.Map(func(r rune) rune {
		if base.UnsafeRune(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...))
	return &Error{Cause: cause, Fatal: true, Detail: strings.ToValidUTF8(detail[:min(len(detail), MaxDetail)], "")}
}
