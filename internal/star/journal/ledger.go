// Package journal is an arbiter's log: one stream of bytes, the same for every reader,
// in which inputs, absences and the majority's checksums stand in the order that they were decided.
//
// It is a sequence of batches:
//
//	uvarint  twice the length of the entries, plus 1 for a checkpoint
//	         entries
//	4        tag
//
// A reader can start at a checkpoint, given the Ledger there.
package journal

import (
	"encoding/binary"
	"math"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/link/wire"
)

// Column is how far one player's inputs have been written.
type Column struct {
	// Next is the first frame without an input, and Input the one before it.
	Next  base.Frame
	Input []byte
	// Absent, unless Present, makes the inputs from Next on those of an empty seat.
	Absent base.Reason
	// Seated is set from a player's first input to its departure. Holder is the newest to be introduced.
	Seated bool
	Holder Holder
	// Commands counts those so far. It wraps.
	Commands uint32
	// Fill follows Input, if hasFill says that Input is a command.
	Fill    []byte
	hasFill bool
}

// Ledger is all that a reader must remember of the log up to its Tip.
type Ledger struct {
	wire.Tip
	// NextVote is the index of the first checksum that may yet be decided.
	NextVote int32
	Columns  []Column
	Pause    pause.State

	terms *wire.Terms
}

// MaxLedger bounds the encoding of a ledger.
const MaxLedger = 32 + pause.MaxSize + base.MaxPlayers*(40+3*base.MaxInputSize)

// NewLedger returns that of an empty log.
func NewLedger(terms *wire.Terms) Ledger {
	l := Ledger{terms: terms, Columns: make([]Column, terms.Players)}
	for i := range l.Columns {
		l.Columns[i].Input = []byte(terms.Zero)
	}
	return l
}

// Complete is the first frame whose row lacks an input.
func (l *Ledger) Complete() base.Frame {
	complete := base.MaxFrame
	for i := range l.Columns {
		complete = min(complete, l.Columns[i].Next)
	}
	return complete
}

// Reach is the first frame in which none of some players has an input.
func (l *Ledger) Reach(handles base.Set) (reach base.Frame) {
	for handle := range handles.All() {
		reach = max(reach, l.Columns[handle].Next)
	}
	return reach
}

// Present is the players who are not absent.
func (l *Ledger) Present() (present base.Set) {
	for i := range l.Columns {
		if l.Columns[i].Absent == base.Present {
			present = present.With(base.Handle(i))
		}
	}
	return present
}

// Append appends the encoding of l.
func (l *Ledger) Append(b []byte) []byte {
	b = codec.AppendInt(l.Tip.Append(b), int(l.NextVote))
	for _, c := range l.Columns {
		b = codec.AppendInt(b, int(c.Next))
		b = codec.AppendPrefixed(b, c.Input)
		b = binary.LittleEndian.AppendUint32(append(b, byte(c.Absent)), c.Commands)
		b = l.appendFill(b, &c)
		b = binary.AppendUvarint(b, uint64(c.Holder))
	}
	return l.Pause.Append(codec.AppendHandles(b, l.Seated()))
}

// ParseLedger decodes what Append wrote, and returns the bytes after it.
func ParseLedger(b []byte, terms *wire.Terms) (Ledger, []byte, error) {
	r := codec.NewReader(b)
	l := NewLedger(terms)
	l.Tip = wire.ReadTip(&r)
	l.NextVote = int32(r.Int(int(base.MaxFrame)))
	for i := range l.Columns {
		c := &l.Columns[i]
		c.Next = base.Frame(r.Int(int(base.MaxFrame)))
		c.Input = append(c.Input[:0], r.Prefixed(base.MaxInputSize)...)
		c.Absent = r.Reason()
		c.Commands = r.Uint32()
		l.readFill(&r, c)
		c.Holder = Holder(r.Uvarint(math.MaxUint64))
		if !l.fits(c.Input) {
			r.Fail()
		}
	}
	for handle := range r.Handles(len(l.Columns)).All() {
		l.Columns[handle].Seated = true
	}
	l.Pause = pause.ReadState(&r, len(l.Columns))
	rest := r.Rest()
	return l, rest, r.Err()
}

// Clone returns a ledger that shares no storage with l.
func (l *Ledger) Clone() Ledger {
	clone, _, _ := ParseLedger(l.Append(nil), l.terms) // its own encoding
	return clone
}

func (l *Ledger) fits(input []byte) bool { return l.terms.Variable || len(input) == len(l.terms.Zero) }

// count moves a column past so many frames of its Input.
func (c *Column) count(inputs int) {
	c.Next += base.Frame(inputs)
	c.hasFill = c.hasFill && inputs == 0
	c.Seated = c.Seated || inputs > 0 && c.Absent == base.Present
}

func (l *Ledger) setPresence(handles base.Set, absent base.Reason) {
	for handle := range handles.All() {
		c := &l.Columns[handle]
		c.Absent = absent
		c.hasFill = false
		c.Input = append(c.Input[:0], l.terms.Zero...)
	}
}
