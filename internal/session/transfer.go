package session

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
)

// transfer is a link's snapshots, in both directions.
type transfer struct {
	// queue has at most one snapshot a purpose; the first is being sent.
	queue []Outgoing
	// sent is the ID of the newest snapshot queued.
	sent uint32
	// receiver is nil until a snapshot that was expected begins.
	receiver *snapshot.Receiver
	// held is a whole snapshot that the game is not ready for. No later message passes it.
	held *Message

	// request is nil unless the peer needs a snapshot that has not been taken.
	request *request
	// nextSnapshot is the earliest time for another.
	nextSnapshot time.Duration
}

type request struct {
	purpose wire.Purpose
	// from is the earliest frame that will do.
	from base.Frame
}

// Request notes that the peer needs a state of frame from or later.
func (l *Link) Request(purpose wire.Purpose, from base.Frame) {
	l.talking = true
	l.request = &request{purpose, from}
}

// Requested reports whether such a request is still to be answered.
func (l *Link) Requested() bool { return l.request != nil }

// Outgoing is a snapshot that is waiting to be sent.
type Outgoing struct {
	Purpose wire.Purpose
	Frame   base.Frame
	// Packed says that it is compressed, so that moving it along costs little.
	Packed bool
	sender *snapshot.Sender
}

// Talking reports whether the link's reliable channel is in use.
func (l *Link) Talking() bool { return l.talking }

// Say sends a small message. Snapshots never fill the channel, so it fails only
// if the peer has acknowledged none of thousands, and then it will time out.
func (l *Link) Say(message []byte) {
	l.talking = true
	_ = l.Channel().Send(message)
}

// Offer queues an encoded wire.Snapshot, in place of any with the same purpose.
func (l *Link) Offer(purpose wire.Purpose, f base.Frame, data []byte) {
	l.talking = true
	l.sent++
	next := Outgoing{Purpose: purpose, Frame: f, sender: snapshot.NewSender(l.sent, int32(f), data)}
	if i := slices.IndexFunc(l.queue, func(o Outgoing) bool { return o.Purpose == purpose }); i >= 0 {
		l.queue[i] = next
	} else {
		l.queue = append(l.queue, next)
	}
}

// Offered returns the snapshot that is first in the queue.
func (l *Link) Offered() (Outgoing, bool) {
	if len(l.queue) == 0 {
		return Outgoing{}, false
	}
	return l.queue[0], true
}

// Offers reports whether a snapshot with this purpose is still to be put in the channel.
func (l *Link) Offers(purpose wire.Purpose) bool {
	return slices.ContainsFunc(l.queue, func(o Outgoing) bool { return o.Purpose == purpose })
}

// Pump moves that snapshot along, and reports when all of it is in the channel.
func (l *Link) Pump() (done bool) {
	// A block takes about a millisecond.
	const blocksAPoll = 2
	first, scratch := &l.queue[0], &l.port.scratch
	for i := 0; i < blocksAPoll && !first.Packed; i++ {
		first.Packed = first.sender.Work()
	}
	if !first.Packed {
		return false
	}
	for channel := l.Channel(); channel.Hungry() && !first.sender.Done(); {
		*scratch, _ = first.sender.Next(append((*scratch)[:0], byte(wire.MsgSnapshot)))
		_ = channel.Send(*scratch) // Hungry promises room
	}
	if !first.sender.Done() {
		return false
	}
	l.queue = slices.Delete(l.queue, 0, 1)
	return true
}

// DropTransfers forgets the snapshots that are asked for, or under way.
func (l *Link) DropTransfers() { l.transfer = transfer{} }

// Message is something that came on a link's reliable channel.
type Message struct {
	// Kind is MsgSnapshot for a whole snapshot, and MsgNoSnapshot for one that
	// will not come or was refused.
	Kind wire.MessageKind
	// Body is set for the other kinds, Snapshot for the first and Cause for the second.
	Body     []byte
	Snapshot wire.Snapshot
	Cause    error
}

// Messages yields a bounded share of what has come on the channel, and at most one
// snapshot. Unless expected, a peer's first snapshot is thrown away as it comes.
// An error means that the peer broke the protocol.
func (l *Link) Messages(expected bool) iter.Seq2[Message, error] {
	const mostMessages, mostRestored = 256, 1 << 20
	return func(yield func(Message, error) bool) {
		if l.held != nil {
			l.release(yield)
			return
		}
		start := l.restored()
		for i := 0; i < mostMessages && l.Running() && l.restored()-start < mostRestored; i++ {
			data, ok := l.Channel().Receive()
			if !ok {
				return
			}
			kind, body, err := wire.SplitMessage(data)
			if kind != wire.MsgSnapshot && kind != wire.MsgNoSnapshot {
				if !yield(Message{Kind: kind, Body: body}, err) {
					return
				}
			} else if m, last := l.restore(kind, body, expected); last {
				l.held = new(m)
				l.release(yield)
				return
			}
		}
	}
}

func (l *Link) release(yield func(Message, error) bool) {
	if m, mustWait := *l.held, l.port.cfg.MustWait; mustWait == nil || !mustWait(m.Snapshot.State) {
		l.held = nil
		yield(m, nil)
	}
}

// AskForLog asks for every input since frame 0, in place of a snapshot that Decode has refused
// with this error. It reports whether it did: that helps only a game that is still at frame 0.
func (l *Link) AskForLog(refusal error, current base.Frame) bool {
	if !errors.Is(refusal, contract.ErrOtherOrigin) || current > 0 {
		return false
	}
	l.port.host.Warn(contract.AboutState, "%v; joining by the inputs since frame 0", l.BadSnapshot(refusal))
	l.Say([]byte{byte(wire.MsgWholeLog)})
	return true
}

// Restored returns the bytes that have come of the peer's present snapshot, and its size.
func (l *Link) Restored() (have, size int) {
	if l.receiver == nil {
		return 0, 0
	}
	return l.receiver.Received()
}

// Downloaded is the share that has come of that snapshot, if one is on its way.
func (l *Link) Downloaded() (share float64, underWay bool) {
	have, size := l.Restored()
	if size == 0 || !l.Running() {
		return 0, false
	}
	return float64(have) / float64(size), true
}

func (l *Link) restored() int {
	have, _ := l.Restored()
	return have
}

// restore takes one message of a snapshot, and reports whether it was the last.
func (l *Link) restore(kind wire.MessageKind, body []byte, expected bool) (Message, bool) {
	switch {
	case kind == wire.MsgNoSnapshot:
		cause := fmt.Errorf("%w: %s has no snapshot to give, and says %.*q", base.ErrSerialization, l, wire.MaxCause, body)
		return Message{Kind: kind, Cause: cause}, expected
	case l.receiver != nil:
	case expected:
		l.receiver = snapshot.NewReceiver(l.port.cfg.SnapshotLimit)
	default:
		return Message{}, false
	}
	m := Message{Kind: kind}
	whole, err := l.receiver.Handle(body)
	if whole != nil {
		m.Snapshot, err = wire.ParseSnapshot(whole.Data, base.Frame(whole.Frame), l.port.cfg.Format.MaxRecord(l.port.cfg.Players))
	}
	if err != nil {
		return Message{Kind: wire.MsgNoSnapshot, Cause: l.BadSnapshot(err)}, true
	}
	return m, whole != nil
}

// BadSnapshot is the error for a snapshot of the peer's that is of no use.
func (l *Link) BadSnapshot(cause error) error {
	return fmt.Errorf("%w: refused a snapshot from %s: %w", base.ErrSerialization, l, cause)
}
