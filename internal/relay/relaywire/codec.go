package relaywire

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// ErrMalformed means that a message breaks the protocol.
var ErrMalformed = errors.New("malformed message")

// Encode returns a message's bytes. Its fields must be within their bounds.
func Encode(m Message) []byte {
	c := coder{out: []byte{byte(m.kind())}}
	m.fields(&c)
	return c.out
}

// Decode parses a message, and keeps nothing of b.
func Decode(b []byte) (Message, error) {
	c := newDecoder(b)
	var k kind
	number(c, &k, 1)
	if !c.require(blanks[k] != nil, "there is no such type") {
		return nil, c.err(k)
	}
	m := blanks[k]()
	m.fields(c)
	if !c.require(c.in.Len() == 0, "it goes on after its last field") {
		return nil, c.err(k)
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
	kindWelcome: fresh[Welcome], kindEnter: fresh[Enter], kindReady: fresh[Ready],
	kindLeave: fresh[Leave], kindKick: fresh[Kick], kindRoomState: fresh[RoomState], kindMemberState: fresh[MemberState],
	kindMemberLeft: fresh[MemberLeft], kindStart: fresh[Start], kindError: fresh[Error],
	kindNodes: fresh[Nodes], kindRegions: fresh[Regions], kindDistances: fresh[Distances], kindRedirect: fresh[Redirect], kindRequeue: fresh[Requeue],
	kindSetData: fresh[SetData], kindSetSettings: fresh[SetSettings], kindReturn: fresh[Return], kindLobby: fresh[Lobby],
	kindLineup: fresh[Lineup], kindSay: fresh[Say], kindSaid: fresh[Said], kindListed: fresh[Listed], kindListEnd: fresh[ListEnd],
	kindUnnamed: fresh[Unnamed], kindMissed: fresh[Missed], kindUnsaid: fresh[Unsaid],
	kindBallot: fresh[Ballot], kindVerdict: fresh[Verdict],
}

// coder reads or writes fields, so that each layout is written down once.
type coder struct {
	reading bool
	in      codec.Reader
	out     []byte
	fault   string // the first
}

func newDecoder(b []byte) *coder { return &coder{reading: true, in: codec.NewReader(b)} }

func (c *coder) err(k kind) error {
	if c.fault == "" {
		return nil
	}
	return fmt.Errorf("%w: type %d: %s", ErrMalformed, k, c.fault)
}

func (c *coder) require(ok bool, fault string) bool {
	if !ok && c.fault == "" {
		c.fault = fault
	}
	return c.fault == ""
}

func (c *coder) take(n int) []byte {
	taken := c.in.Bytes(n)
	c.require(c.in.Err() == nil, "it is cut short")
	return taken
}

func number[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *coder, v *T, size int) {
	if !c.reading {
		for i := size - 1; i >= 0; i-- {
			c.out = append(c.out, byte(uint64(*v)>>(8*i)))
		}
		return
	}
	var n uint64
	for _, b := range c.take(size) {
		n = n<<8 | uint64(b)
	}
	*v = T(n)
}

func (c *coder) flag(v *bool) {
	var n uint8
	if *v {
		n = 1
	}
	number(c, &n, 1)
	if c.reading && c.require(n <= 1, "a flag is neither 0 nor 1") {
		*v = n == 1
	}
}

func (c *coder) fixed(b []byte) {
	if c.reading {
		copy(b, c.take(len(b)))
	} else {
		c.out = append(c.out, b...)
	}
}

func (c *coder) bytes(v *[]byte, most int) {
	n := uint16(len(*v))
	number(c, &n, 2)
	if !c.reading {
		c.out = append(c.out, *v...)
	} else if c.require(int(n) <= most, "a field is too long") {
		*v = append([]byte(nil), c.take(int(n))...)
	}
}

func (c *coder) text(v *string, most int) {
	b := []byte(*v)
	c.bytes(&b, most)
	if c.reading && c.require(IsText(string(b)), "a text is not printable UTF-8") {
		*v = string(b)
	}
}

func list[T any](c *coder, v *[]T, most int, each func(*T, *coder)) {
	n := uint16(len(*v))
	number(c, &n, 2)
	if c.reading && n > 0 && c.require(int(n) <= most, "a list is too long") {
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
