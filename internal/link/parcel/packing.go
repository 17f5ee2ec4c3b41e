package parcel

import (
	"fmt"
	"math"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/pack"
	"github.com/rollback/rollback/internal/link/snapshot"
)

// Packer makes a Parcel of some bytes, a little at a time.
type Packer struct {
	sender  *snapshot.Sender
	message []byte
}

// NewPacker does no work yet. The bytes must not change. first is the frame that a match begins at with them.
func NewPacker(data []byte, first base.Frame) *Packer {
	return &Packer{sender: snapshot.NewSender(0, int32(first), data)}
}

// Work takes about so many milliseconds, and reports whether the parcel is Whole.
func (k *Packer) Work(into *Parcel, milliseconds int) (done bool) {
	const messagesAMillisecond = 256
	for range milliseconds {
		if !k.sender.Work() {
			continue
		}
		for i := 0; i < messagesAMillisecond && !k.sender.Done(); i++ {
			k.message, _ = k.sender.Next(k.message[:0])
			// They are our own messages.
			if into.Known() {
				_ = into.copy.Add(k.message)
			} else {
				_ = into.Begin(k.message, math.MaxInt32)
				into.copy.Reserve()
			}
		}
	}
	return k.sender.Done()
}

// Unpacker restores the bytes of a Parcel as it comes.
type Unpacker struct {
	receiver *snapshot.Receiver
	// next is the first message that it has not had.
	next    int
	message []byte
}

// NewUnpacker returns one that has had no message.
func NewUnpacker() *Unpacker { return &Unpacker{receiver: snapshot.NewReceiver(math.MaxInt32)} }

// Work restores about so many more bytes, and returns all of them once they match their hash.
func (u *Unpacker) Work(from *snapshot.Copy, bytes int) ([]byte, error) {
	start, _ := u.receiver.Received()
	for have := start; u.next < from.Held() && have-start < bytes; have, _ = u.receiver.Received() {
		u.message = from.AppendMessage(u.message[:0], u.next)
		u.next++
		whole, err := u.receiver.Handle(u.message)
		if err != nil {
			return nil, err
		}
		if whole != nil && len(whole.Data) == 0 {
			return nil, fmt.Errorf("%w: it is empty", pack.ErrMalformed)
		}
		if whole != nil {
			return whole.Data, nil
		}
	}
	return nil, nil
}

// Share is how much it has restored, from 0 to 1.
func (u *Unpacker) Share() float64 {
	have, size := u.receiver.Received()
	return float64(have) / float64(max(size, 1))
}
