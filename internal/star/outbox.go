package star

import (
	"encoding/binary"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/star/journal"
)

// maxPending bounds the records that are not in the log, and those that are not acknowledged.
const maxPending = base.MaxWindow + base.MaxDelay

// pending is a record that the log does not hold yet.
type pending struct {
	frame  base.Frame
	inputs []byte
	// commands counts those among its inputs, and number is the sequence number of the last.
	commands, number uint32
}

// outbox sends the local input. It keeps each record until the log accounts for it, so that
// a new endpoint can send exactly those that were lost with the old one.
type outbox struct {
	cfg  *contract.Config
	link *session.Link
	// commands says that every input but the zero one is played exactly once.
	commands bool

	// endpoint is the one that stream belongs to, or nil before the first.
	endpoint *protocol.UdpProtocol
	stream   *inputlog.Log

	pending []pending // oldest first
	spare   [][]byte
	// last is the frame of the newest record, and issued the sequence number of the newest command.
	last    base.Frame
	issued  uint32
	scratch []byte
}

func newOutbox(cfg *contract.Config, commands bool, l *session.Link) outbox {
	return outbox{
		cfg: cfg, link: l, commands: commands, last: base.NullFrame, stream: inputlog.NewStream(2*maxPending, cfg.Format.MaxRecord(cfg.Local.Len())),
	}
}

// open reports whether the link's present endpoint has a stream.
func (o *outbox) open() bool { return o.endpoint == o.link.UdpProtocol }

// opened reports whether any has had.
func (o *outbox) opened() bool { return o.endpoint != nil }

// written is the sequence number of our last command in the log.
func (o *outbox) written(tip *journal.Ledger) (number uint32) {
	for handle := range o.cfg.Local.All() {
		number += tip.Columns[handle].Commands
	}
	return number
}

// prune forgets the commands that the log holds, and the other records whose frames it has decided.
func (o *outbox) prune(tip *journal.Ledger) {
	written, reach := o.written(tip), tip.Reach(o.cfg.Local)
	o.pending = slices.DeleteFunc(o.pending, func(p pending) bool {
		settled := p.frame < reach
		if p.commands > 0 {
			settled = int32(written-p.number) >= 0
		}
		if settled {
			o.spare = append(o.spare, p.inputs)
		}
		return settled
	})
}

// resume starts the stream of a new endpoint. tip has all that any earlier one delivered.
func (o *outbox) resume(tip *journal.Ledger) {
	o.prune(tip)
	o.endpoint = o.link.UdpProtocol
	o.issued = o.written(tip)
	o.stream.Reset(0, nil)
	o.link.Exchange(o.stream, nil, 0)
	for i := range o.pending {
		p := &o.pending[i]
		o.issued += p.commands
		p.number = o.issued
		o.send(p)
	}
}

func (o *outbox) send(p *pending) {
	o.scratch = binary.LittleEndian.AppendUint32(o.scratch[:0], uint32(p.frame-o.stream.Next()))
	o.scratch = append(o.scratch, p.inputs...)
	o.stream.Append(o.scratch)
}

// hasRoom reports whether another record fits.
func (o *outbox) hasRoom() bool {
	return len(o.pending) < maxPending && o.link.Own().Unacked() < maxPending
}

// add sends the local inputs that were placed at a frame.
func (o *outbox) add(f base.Frame, record []byte) {
	o.last = max(f, o.last+1)
	p := pending{frame: o.last, commands: o.count(record)}
	if last := len(o.spare) - 1; last >= 0 {
		p.inputs = o.spare[last][:0]
		o.spare = o.spare[:last]
	}
	p.inputs = append(p.inputs, record...)
	o.issued += p.commands
	p.number = o.issued
	o.pending = append(o.pending, p)
	if o.open() {
		o.send(&p)
	}
}

// count returns the commands in a record.
func (o *outbox) count(record []byte) (commands uint32) {
	r := codec.NewReader(record)
	for i := 0; o.commands && i < o.cfg.Local.Len(); i++ {
		if string(o.cfg.Format.ReadInput(&r)) != string(o.cfg.Zero) {
			commands++
		}
	}
	return commands
}
