package wire

import (
	"encoding/binary"
	"math"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// The players' texts, on their way through an arbiter.

// A session holds up to MaxUnsentChat texts that no arbiter has taken, and the last KeptChat that one has, for its successor.
const (
	MaxUnsentChat = 1024
	KeptChat      = 256
)

// ChatCount is how many texts one session has sent: four bytes of Stream, and a uvarint.
type ChatCount struct {
	// Stream tells the session from the others that have had its seat.
	Stream uint32
	Count  int
}

func (c ChatCount) append(b []byte) []byte {
	return codec.AppendInt(binary.LittleEndian.AppendUint32(b, c.Stream), c.Count)
}

func readChatCount(r *codec.Reader) ChatCount {
	return ChatCount{Stream: r.Uint32(), Count: r.Int(math.MaxInt32)}
}

// ChatKind tells a text from the marks between them.
type ChatKind uint8

// The kinds.
const (
	ChatText ChatKind = iota
	ChatHere          // the session has reached this arbiter, and has repeated all that it holds
	ChatGone          // it has gone for good, and all that it said comes before
)

// Chat is one text, or a mark.
type Chat struct {
	Kind ChatKind
	Seat base.Handle
	// ChatCount includes this one.
	ChatCount
	// Epoch is that of the first arbiter that took it.
	Epoch uint32
	Text  string
}

// Message returns the MsgChat.
func (c *Chat) Message() []byte {
	b := c.append([]byte{byte(MsgChat), byte(c.Kind), byte(c.Seat)})
	return append(binary.LittleEndian.AppendUint32(b, c.Epoch), c.Text...)
}

// ParseChat decodes the body of a MsgChat, in a match of so many players.
func ParseChat(body []byte, players int) (Chat, error) {
	r := codec.NewReader(body)
	c := Chat{
		Kind: ChatKind(r.Int(int(ChatGone))), Seat: r.Handle(players), ChatCount: readChatCount(&r), Epoch: r.Uint32(), Text: string(r.Rest()),
	}
	if c.Kind == ChatText && c.Count == 0 || c.Kind != ChatText && c.Text != "" || len(c.Text) > MaxText || !base.IsText(c.Text) {
		r.Fail()
	}
	return c, r.Err()
}

// ChatTaken returns a MsgChatTaken.
func ChatTaken(count int) []byte { return codec.AppendInt([]byte{byte(MsgChatTaken)}, count) }

// ParseChatTaken decodes the body of a MsgChatTaken.
func ParseChatTaken(body []byte) (int, error) {
	r := codec.NewReader(body)
	count := r.Int(math.MaxInt32)
	return count, r.Err()
}

// ChatPlace is how far a session has read an arbiter's texts.
type ChatPlace struct {
	// Known is set once some arbiter has sent it a ChatFrom, and Epoch is that of the last that has.
	Known bool
	Epoch uint32
	// Serial counts that arbiter's texts, of all seats.
	Serial int
}

func (p ChatPlace) append(b []byte) []byte {
	return codec.AppendInt(binary.LittleEndian.AppendUint32(append(b, bit(p.Known)), p.Epoch), p.Serial)
}

func readChatPlace(r *codec.Reader) ChatPlace {
	return ChatPlace{Known: r.Bool(), Epoch: r.Uint32(), Serial: r.Int(math.MaxInt32)}
}

// ChatFrom says where the texts that follow begin.
type ChatFrom struct {
	Serial int
	// Before is, for each handle, the last text before that.
	Before []ChatCount
}

// Message returns the MsgChatFrom.
func (f ChatFrom) Message() []byte {
	b := codec.AppendInt([]byte{byte(MsgChatFrom)}, f.Serial)
	for _, count := range f.Before {
		b = count.append(b)
	}
	return b
}

// ParseChatFrom decodes the body of a MsgChatFrom, in a match of so many players.
func ParseChatFrom(body []byte, players int) (ChatFrom, error) {
	r := codec.NewReader(body)
	f := ChatFrom{Serial: r.Int(math.MaxInt32), Before: make([]ChatCount, players)}
	for i := range f.Before {
		f.Before[i] = readChatCount(&r)
	}
	return f, r.Err()
}
