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
	inputs []byte // and the fills that follow them
	// commands counts those among its inputs, and number is the sequence number of the last.
	commands, number uint32
}

// outbox sends the local input. It keeps each record until the log accounts for it, so that
// a new endpoint can send exactly those that were lost with the old one.
type outbox struct {
	cfg  *contract.Config
	link *session.Link

	// endpoint is the one that stream belongs to, or nil before the first.
	endpoint *protocol.UdpProtocol
	stream   *inputlog.Log

	pending []pending // oldest first
	spare   [][]byte
	// last is the frame of the newest record, and issued the sequence number of the newest command.
	last           base.Frame
	issued         uint32
	scratch, guess []byte
}

func newOutbox(cfg *contract.Config, l *session.Link) outbox {
	return outbox{
		cfg: cfg, link: l, last: base.NullFrame, stream: inputlog.NewStream(2*maxPending, journal.MaxRecord(cfg.Format, cfg.Local.Len())),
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

// idle reports whether the stream is open, and the log has all that we have sent.
func (o *outbox) idle() bool { return o.open() && len(o.pending) == 0 }

// hasRoom reports whether another record fits.
func (o *outbox) hasRoom() bool {
	return len(o.pending) < maxPending && o.link.Own().Unacked() < maxPending
}

// add sends the local inputs that were placed at a frame.
func (o *outbox) add(f base.Frame, record []byte) {
	o.last = max(f, o.last+1)
	p := pending{frame: o.last}
	if last := len(o.spare) - 1; last >= 0 {
		p.inputs = o.spare[last][:0]
		o.spare = o.spare[:last]
	}
	p.inputs, p.commands = o.appendFills(append(p.inputs, record...), record)
	o.issued += p.commands
	p.number = o.issued
	o.pending = append(o.pending, p)
	if o.open() {
		o.send(&p)
	}
}

// appendFills appends what is to follow each input of a record, and counts the commands: the
// inputs that the guess after them would change. If there are none, it appends nothing.
func (o *outbox) appendFills(buf, record []byte) (_ []byte, commands uint32) {
	r, start := codec.NewReader(record), len(buf)
	for i := 0; o.cfg.Predictor != nil && i < o.cfg.Local.Len(); i++ {
		input := o.cfg.Format.ReadInput(&r)
		o.guess = o.cfg.Predictor(o.guess[:0], input)
		buf = journal.AppendFill(buf, input, o.guess, string(o.guess) == string(o.cfg.Zero))
		if string(o.guess) != string(input) {
			commands++
		}
	}
	if commands == 0 {
		return buf[:start], 0
	}
	return buf, commands
}
