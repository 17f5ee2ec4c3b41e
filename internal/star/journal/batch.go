package journal

import (
	"encoding/binary"
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/link/wire"
)

// entryKind is the first byte of an entry.
type entryKind uint8

const (
	entryInputs   entryKind = iota // a form for each player, four to a byte, then what each needs
	entryPresence                  // uvarint handles, a base.Reason
	entryEpoch                     // 4 bytes
	entryMajority                  // uvarint index, 8 bytes of checksum
	entryTie                       // the same, and 8 bytes of its strongest rival
	entryAlone                     // as entryMajority
	entryLast                      // a wire.Last
	entryCommands                  // uvarints of a handle and of the commands among its inputs in the entry before, and its fill

	entryArrival   entryKind = 16 // a handle, a uvarint Holder, a cast.Profile
	entryDeparture entryKind = 17 // a handle

	// entryUnsafe is added to entryMajority or entryAlone.
	entryUnsafe entryKind = 8

	entryPause entryKind = 24 // a pause.State
)

// form says which inputs of one player an entry holds.
type form uint8

const (
	noInput      form = iota
	sameInput         // one, equal to the one before
	changedInput      // one, with its change
	manyInputs        // a uvarint length, and a run: in turn a uvarint that counts equal inputs, and a change
)

const (
	tagSize = 4
	// maxBatch bounds the entries of a batch: a writer seals one that has passed sealAt,
	// or that has maxInputs of one player.
	maxBatch  = 768 << 10
	sealAt    = 16 << 10
	maxInputs = 1024
)

// Vote is the majority's checksum of a frame.
type Vote struct {
	// Index is the frame over the checksum interval.
	Index int32
	Sum   uint64
	// Tied says that no majority has it. Rival is then the checksum of the next largest side.
	Tied  bool
	Rival uint64
	// Alone says that one player voted, and so nothing was compared.
	Alone bool
	// Unsafe says that it verifies nothing, since the match may have gone on otherwise at another arbiter, or may yet.
	Unsafe bool
}

// A Visitor is told what a batch holds.
type Visitor interface {
	// Input is a player's input for a frame. Its bytes are valid only during the call.
	Input(handle base.Handle, f base.Frame, input []byte, absent base.Reason)
	// Presence says that some players are absent from a frame on or, with Present, are back.
	Presence(handles base.Set, from base.Frame, absent base.Reason)
	// Introduce gives the profile of a player, and Depart says that some depart. Each comes before that frame's Input.
	Introduce(f base.Frame, a cast.Arrival)
	Depart(f base.Frame, handles base.Set)
	Vote(v Vote)
	// Last is the checksums that a player leaves with.
	Last(last wire.Last)
}

// batch is one that is whole.
type batch struct {
	// signed is its header and entries.
	signed, entries []byte
	checkpoint      bool
	tag             wire.Tag
}

func (b *batch) size() int { return len(b.signed) + tagSize }

// split returns the batch that data starts with, unless it has not all come.
func split(data []byte) (b batch, whole bool, err error) {
	header, n := binary.Uvarint(data)
	switch {
	case n == 0:
		return b, false, nil
	case n < 0 || header>>1 > maxBatch:
		return b, false, fmt.Errorf("%w: a batch of the log is too long", codec.ErrMalformed)
	}
	end := n + int(header>>1)
	if len(data) < end+tagSize {
		return b, false, nil
	}
	tag := wire.Tag(binary.LittleEndian.Uint32(data[end:]))
	return batch{signed: data[:end], entries: data[n:end], checkpoint: header&1 != 0, tag: tag}, true, nil
}

// apply moves l past a batch. The visitor may be nil. After an error l is of no use.
func (l *Ledger) apply(b *batch, v Visitor) error {
	r := codec.NewReader(b.entries)
	before := l.Complete()
	for r.Len() > 0 {
		switch kind := entryKind(r.Byte()); kind {
		case entryInputs:
			l.readInputs(&r, before, v)
		case entryPresence:
			l.readPresence(&r, v)
		case entryCommands:
			l.readCommands(&r)
		case entryArrival:
			l.readArrival(&r, v)
		case entryDeparture:
			l.readDeparture(&r, v)
		case entryPause:
			l.Pause = pause.ReadState(&r, len(l.Columns))
		case entryEpoch:
			l.Epoch = r.Uint32()
		case entryMajority, entryTie, entryAlone, entryMajority | entryUnsafe, entryAlone | entryUnsafe:
			l.readMajority(&r, kind, v)
		case entryLast:
			if last := wire.ReadLast(&r); v != nil && r.Err() == nil {
				v.Last(last)
			}
		default:
			r.Fail()
		}
	}
	if err := r.Err(); err != nil {
		return fmt.Errorf("%w: the log's batch at byte %d", err, l.Position)
	}
	l.Position += wire.Position(b.size())
	l.Tag = b.tag
	return nil
}

// MaxSpread bounds how far any input of a batch is past the rows that were complete before it.
const MaxSpread = 4096

func (l *Ledger) readInputs(r *codec.Reader, complete base.Frame, v Visitor) {
	limit := min(complete+MaxSpread, base.MaxFrame)
	forms := r.Bytes((len(l.Columns) + 3) / 4)
	for i := 0; i < len(l.Columns) && r.Err() == nil; i++ {
		ok := true
		switch handle := base.Handle(i); form(forms[i/4] >> (i % 4 * 2) & 3) {
		case noInput:
		case sameInput:
			ok = l.repeat(handle, 1, limit, v)
		case changedInput:
			ok = l.change(handle, r, limit, v)
		case manyInputs:
			ok = l.readRun(handle, r.Prefixed(maxBatch), limit, v)
		}
		if !ok {
			r.Fail()
		}
	}
}

func (l *Ledger) readRun(handle base.Handle, body []byte, limit base.Frame, v Visitor) bool {
	for r := codec.NewReader(body); r.Len() > 0; {
		if !l.repeat(handle, r.Int(MaxSpread), limit, v) || r.Err() != nil || r.Len() > 0 && !l.change(handle, &r, limit, v) {
			return false
		}
	}
	return true
}

func (l *Ledger) repeat(handle base.Handle, inputs int, limit base.Frame, v Visitor) bool {
	c := &l.Columns[handle]
	if c.Next+base.Frame(inputs) > limit {
		return false
	}
	for i := 0; i < inputs && v != nil; i++ {
		v.Input(handle, c.Next+base.Frame(i), c.Input, c.Absent)
	}
	c.count(inputs)
	return true
}

func (l *Ledger) change(handle base.Handle, r *codec.Reader, limit base.Frame, v Visitor) bool {
	c := &l.Columns[handle]
	c.Input = l.readChange(r, c.Input)
	return r.Err() == nil && c.Absent == base.Present && l.repeat(handle, 1, limit, v)
}

func (l *Ledger) readPresence(r *codec.Reader, v Visitor) {
	handles, absent := r.Handles(len(l.Columns)), r.Reason()
	if handles.Empty() || r.Err() != nil {
		r.Fail()
		return
	}
	l.setPresence(handles, absent)
	if v != nil {
		v.Presence(handles, l.Reach(handles), absent)
	}
}

func (l *Ledger) readMajority(r *codec.Reader, kind entryKind, v Visitor) {
	majority := Vote{Index: int32(r.Int(int(base.MaxFrame))), Sum: r.Uint64(), Tied: kind == entryTie}
	majority.Alone = kind&^entryUnsafe == entryAlone
	majority.Unsafe = kind&entryUnsafe != 0
	if majority.Tied {
		majority.Rival = r.Uint64()
	}
	// A frame is decided once, and after its row.
	interval := int64(l.terms.SumInterval)
	if majority.Index < l.NextVote || interval == 0 || int64(majority.Index)*interval >= int64(l.Complete()) || r.Err() != nil {
		r.Fail()
		return
	}
	l.NextVote = majority.Index + 1
	if v != nil {
		v.Vote(majority)
	}
}
