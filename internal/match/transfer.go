package match

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
)

// messageKind is the first byte of a message on a link's reliable channel.
// Unknown kinds are ignored.
type messageKind uint8

const (
	msgSnapshot   messageKind = iota + 1 // a message of package snapshot
	msgRequest                           // send a snapshot of this frame (uvarint of it + 1) or later
	msgMembers                           // to a newcomer: see memberList
	msgReady                             // from a newcomer: the uvarint version of the list that it has links for
	msgNoSnapshot                        // in place of a snapshot whose state could not be encoded: the cause, as text
)

// maxCause bounds the characters of a msgNoSnapshot.
const maxCause = 500

// purpose says what a snapshot is for.
type purpose uint8

const (
	forFollowing purpose = iota // the feed continues from it
	forRepair
	forDiagnosis
	numPurposes
)

// parcel is what a snapshot holds:
//
//	1  purpose
//	   uvarint generation of the feed that follows it
//	   uvarint length, and the row before its frame, which that feed's first delta needs
//	   the state, as Game.Encode wrote it
type parcel struct {
	purpose    purpose
	frame      base.Frame
	generation int32
	row, state []byte
}

func parcelHeader(p purpose, generation int32, row []byte) []byte {
	return wire.AppendPrefixed(wire.AppendInt([]byte{byte(p)}, int(generation)), row)
}

type outgoing struct {
	sender  *snapshot.Sender
	purpose purpose
	frame   base.Frame
	packed  bool // compressed, so that moving it along costs little
}

// transfer is a link's snapshots in both directions.
type transfer struct {
	// queue has at most one snapshot a purpose; the first is being sent.
	queue    []outgoing
	sent     uint32
	receiver *snapshot.Receiver

	wanted       bool // the peer needs a snapshot that has not been taken yet
	wantedFor    purpose
	wantedAt     base.Frame    // the earliest frame that will do
	nextSnapshot time.Duration // the earliest time
}

func (l *link) wantSnapshot(p purpose, from base.Frame) {
	l.talk()
	l.wanted, l.wantedFor, l.wantedAt = true, p, from
}

func (l *link) queueSnapshot(p purpose, f base.Frame, data []byte) {
	l.sent++
	l.talk()
	next := outgoing{sender: snapshot.NewSender(l.sent, int32(f), data), purpose: p, frame: f}
	for i := range l.queue {
		if l.queue[i].purpose == p {
			l.queue[i] = next
			return
		}
	}
	l.queue = append(l.queue, next)
}

// say sends a small message. Snapshots never fill the channel, so it fails only
// if the peer has acknowledged none of thousands, and then it will time out.
func (l *link) say(kind messageKind, body []byte) {
	l.talk()
	_ = l.ep.Channel().Send(append([]byte{byte(kind)}, body...))
}

// pump moves the first snapshot along, and returns it once all of it is queued.
func (n *node) pump(l *link) (done outgoing, ok bool) {
	// A block takes about a millisecond.
	const blocksAPoll = 2
	for i := 0; i < blocksAPoll && !l.queue[0].packed; i++ {
		l.queue[0].packed = l.queue[0].sender.Work()
	}
	if !l.queue[0].packed {
		return outgoing{}, false
	}
	first, channel := l.queue[0], l.ep.Channel()
	for channel.Hungry() && !first.sender.Done() {
		n.scratch, _ = first.sender.Next(append(n.scratch[:0], byte(msgSnapshot)))
		_ = channel.Send(n.scratch) // Hungry promises room
	}
	if !first.sender.Done() {
		return outgoing{}, false
	}
	l.queue[0] = outgoing{}
	l.queue = l.queue[1:]
	return first, true
}

// listener handles what arrives on a reliable channel. An error from it means
// that the peer broke the protocol.
type listener interface {
	expectsSnapshot(l *link) bool
	onSnapshot(l *link, p parcel)
	onBadSnapshot(l *link, err error)
	onMessage(l *link, kind messageKind, r *wire.Reader) error
}

// listen handles a bounded share of the messages that have come.
func (n *node) listen(l *link, to listener) error {
	const mostMessages, mostRestored = 256, 1 << 20
	start := l.restored()
	for i := 0; i < mostMessages && l.running() && l.restored()-start < mostRestored; i++ {
		msg, ok := l.ep.Channel().Receive()
		if !ok {
			break
		}
		r := wire.NewReader(msg)
		switch kind := messageKind(r.Byte()); kind {
		case msgSnapshot:
			if (l.receiver != nil || to.expectsSnapshot(l)) && n.restore(l, r.Rest(), to) {
				return nil
			}
		case msgNoSnapshot:
			if to.expectsSnapshot(l) {
				to.onBadSnapshot(l, fmt.Errorf("%w: %s could not encode its state for a snapshot, and says %.*q", base.ErrSerialization, l, maxCause, r.Rest()))
				return nil
			}
		default:
			if err := errors.Join(to.onMessage(l, kind, &r), r.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *link) restored() int {
	if l.receiver == nil {
		return 0
	}
	have, _ := l.receiver.Received()
	return have
}

// restore takes one message of a snapshot, and reports whether it was the last.
func (n *node) restore(l *link, msg []byte, to listener) bool {
	if l.receiver == nil {
		l.receiver = snapshot.NewReceiver(n.cfg.SnapshotLimit)
	}
	whole, err := l.receiver.Handle(msg)
	if whole != nil {
		r := wire.NewReader(whole.Data)
		p := parcel{
			purpose: purpose(r.Int(int(numPurposes) - 1)), frame: base.Frame(whole.Frame), generation: int32(r.Count()),
			row: r.Prefixed(n.cfg.Format.MaxRecord(n.cfg.Players)), state: r.Rest(),
		}
		if err = r.Err(); p.frame < 0 || p.frame >= base.MaxFrame {
			err = wire.ErrMalformed
		}
		if err == nil {
			to.onSnapshot(l, p)
		}
	}
	if err != nil {
		to.onBadSnapshot(l, badSnapshot(l, err))
	}
	return whole != nil || err != nil
}

func badSnapshot(from *link, cause error) error {
	return fmt.Errorf("%w: refused a snapshot from %s: %w", base.ErrSerialization, from, cause)
}
