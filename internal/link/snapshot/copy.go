package snapshot

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/pack"
)

// A Copy is one transfer's messages, kept packed so that they can be sent on to many.
// Their framing and sizes are checked. Their content is left to whoever unpacks them.
type Copy struct {
	begin begin
	// packed is what has come of the chunks' data, and ends where each chunk stops in it.
	packed []byte
	ends   []int32
	whole  bool
}

// NewCopy starts a copy with a transfer's first message, for a state of at most limit bytes.
func NewCopy(msg []byte, limit int) (*Copy, error) {
	if len(msg) == 0 || msg[0] != kindBegin {
		return nil, fmt.Errorf("%w: a chunk or commit without a begin", pack.ErrMalformed)
	}
	b, err := parseBegin(msg)
	if err == nil && max(b.size, b.packedSize) > int64(limit) {
		err = fmt.Errorf("%w: %d bytes, and the limit is %d", pack.ErrTooLarge, b.size, limit)
	}
	return &Copy{begin: b}, err
}

// Reserve makes room for all that was announced, so that no Add has to move what has come.
func (c *Copy) Reserve() { c.packed = slices.Grow(c.packed, int(c.begin.packedSize)-len(c.packed)) }

// Add takes the next message of a copy that is not Whole.
func (c *Copy) Add(msg []byte) error {
	// A sender cuts a chunk short only at the end of a block.
	mostChunks := 2 + c.begin.packedSize/maxChunk + c.begin.size/pack.BlockSize
	missing := c.begin.packedSize - int64(len(c.packed))
	switch {
	case len(msg) == commitLen && msg[0] == kindCommit && missing == 0:
		c.whole = true
	case len(msg) < 2 || len(msg) > MaxMessage || msg[0] != kindChunk:
		return fmt.Errorf("%w: a message of %d bytes that is no chunk, with %d bytes missing", pack.ErrMalformed, len(msg), missing)
	case int64(len(msg)-1) > missing || int64(len(c.ends)) == mostChunks:
		return fmt.Errorf("%w: more chunks than were announced", pack.ErrMalformed)
	default:
		c.packed = append(c.packed, msg[1:]...)
		c.ends = append(c.ends, int32(len(c.packed)))
	}
	return nil
}

// Whole reports whether the commit has come.
func (c *Copy) Whole() bool { return c.whole }

// Frame is that of the state.
func (c *Copy) Frame() int32 { return c.begin.frame }

// Size is the bytes held.
func (c *Copy) Size() int { return len(c.packed) }

// Messages is the number of messages that have come, with the commit whether it has or not.
func (c *Copy) Messages() int { return len(c.ends) + 2 }

// Held is the number of them that have come.
func (c *Copy) Held() int {
	if c.whole {
		return c.Messages()
	}
	return len(c.ends) + 1
}

// Share is how much of the packed state the first so many messages hold, from 0 to 1.
func (c *Copy) Share(messages int) float64 {
	if chunks := min(messages-1, len(c.ends)); chunks > 0 {
		return float64(c.ends[chunks-1]) / float64(c.begin.packedSize)
	}
	return 0
}

// SameState reports whether two first messages announce one state, however it is packed.
func SameState(a, b []byte) bool {
	return len(a) == beginLen && len(b) == beginLen && bytes.Equal(a[beginLen-sha256.Size:], b[beginLen-sha256.Size:])
}

// AppendMessage appends one of them.
func (c *Copy) AppendMessage(buf []byte, i int) []byte {
	switch i {
	case 0:
		return c.begin.append(buf)
	case 1 + len(c.ends):
		return c.begin.appendCommit(buf)
	}
	start := int32(0)
	if i > 1 {
		start = c.ends[i-2]
	}
	return append(append(buf, kindChunk), c.packed[start:c.ends[i-1]]...)
}
