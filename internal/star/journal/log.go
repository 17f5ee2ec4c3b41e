package journal

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// mark is a place where a reader can start.
type mark struct {
	position wire.Position
	tag      wire.Tag
	// reach is the first frame of which no input comes before it.
	reach base.Frame
	// ledger is where the encoding of its ledger starts, in Log.ledgers.
	ledger wire.Position
}

// Log holds the newest part of a journal, from a checkpoint on.
type Log struct {
	// Tip is the ledger after the last whole batch.
	Tip Ledger

	bytes, ledgers window
	marks          []mark // never empty
	scratch        []byte
}

// NewLog returns a log that goes on from a ledger, which it then owns.
func NewLog(from Ledger) *Log {
	l := &Log{Tip: from, bytes: newWindow(from.Position), marks: make([]mark, 0, 32)}
	l.mark()
	return l
}

func (l *Log) mark() {
	everyone := base.SetBelow(len(l.Tip.Columns))
	l.marks = append(l.marks, mark{position: l.Tip.Position, tag: l.Tip.Tag, reach: l.Tip.Reach(everyone), ledger: l.ledgers.end()})
	l.scratch = l.Tip.Append(l.scratch[:0])
	l.ledgers.append(l.scratch, l.ledgers.end())
}

// First is the position of the oldest byte held.
func (l *Log) First() wire.Position { return l.bytes.first }

// End is the position of the first byte that has not come. It may be inside a batch.
func (l *Log) End() wire.Position { return l.bytes.end() }

// Size is the bytes held.
func (l *Log) Size() int { return int(l.End() - l.First() + l.ledgers.end() - l.ledgers.first) }

// Bytes returns a part of what is held, which in a long log may stop short, between two batches. It is valid until the next Append.
func (l *Log) Bytes(from, until wire.Position) []byte {
	part := l.bytes.from(from)
	return part[:min(wire.Position(len(part)), until-from)]
}

// Share returns every whole batch, in parts that stay as they are. It copies only the newest.
func (l *Log) Share() [][]byte { return l.bytes.share(l.Tip.Position) }

// Append adds the bytes at End. After an error the log is of no use.
func (l *Log) Append(data []byte) error {
	l.bytes.append(data, l.Tip.Position)
	for {
		b, whole, err := split(l.bytes.from(l.Tip.Position))
		if !whole {
			return err
		}
		if b.checkpoint && l.Tip.Position > l.marks[len(l.marks)-1].position {
			l.mark()
		}
		if err := l.Tip.apply(&b, nil); err != nil {
			return err
		}
	}
}

// DropPartial forgets what has come of a batch that is not whole.
func (l *Log) DropPartial() { l.bytes.truncate(l.Tip.Position) }

// Forget drops what a reader of the rows from frame f on would not need, and more if the
// rest is over limit bytes. It spares everything from position needed on.
func (l *Log) Forget(f base.Frame, limit int, needed wire.Position) {
	n := 0
	for ; n+1 < len(l.marks) && l.marks[n+1].position <= needed; n++ {
		size := l.End() - l.marks[n].position + l.ledgers.end() - l.marks[n].ledger
		if l.marks[n+1].reach > f && size <= wire.Position(limit) {
			break
		}
	}
	l.marks = slices.Delete(l.marks, 0, n)
	l.bytes.forget(l.marks[0].position)
	l.ledgers.forget(l.marks[0].ledger)
}

// Covers reports whether the log holds every input from frame f on.
func (l *Log) Covers(f base.Frame) bool { return l.marks[0].reach <= f }

// Before returns the ledger at the last checkpoint that covers frame f, or else the oldest.
func (l *Log) Before(f base.Frame) Ledger { return l.ledgerAt(l.markBefore(f)) }

// Since is the position of that ledger.
func (l *Log) Since(f base.Frame) wire.Position { return l.marks[l.markBefore(f)].position }

func (l *Log) markBefore(f base.Frame) int {
	if f == 0 {
		return 0 // those who start a match are introduced before any input
	}
	after := sort.Search(len(l.marks), func(i int) bool { return l.marks[i].reach > f })
	return max(after-1, 0)
}

// markAt is the last that is not after a position, or else the oldest.
func (l *Log) markAt(p wire.Position) int {
	after := sort.Search(len(l.marks), func(i int) bool { return l.marks[i].position > p })
	return max(after-1, 0)
}

// FrameBefore is a frame for which Forget spares a position.
func (l *Log) FrameBefore(p wire.Position) base.Frame { return l.marks[l.markAt(p)].reach - 1 }

// Oldest returns the ledger at First.
func (l *Log) Oldest() Ledger { return l.ledgerAt(0) }

func (l *Log) ledgerAt(i int) Ledger {
	ledger, _, _ := ParseLedger(l.ledgers.from(l.marks[i].ledger), l.Tip.terms) // its own encoding
	return ledger
}

// Has reports whether a log that ends at tip, which is not before First, is a part of this one.
func (l *Log) Has(tip wire.Tip) bool {
	switch {
	case tip.Position == l.First():
		return tip.Tag == l.marks[0].tag
	case tip.Position < l.First()+tagSize || tip.Position > l.Tip.Position:
		return false
	}
	return tip.Tag == wire.Tag(binary.LittleEndian.Uint32(l.bytes.from(tip.Position-tagSize)))
}

// Read moves a ledger of this log past its next batch, if that is whole and ends by
// position until. The visitor may be nil.
func (l *Log) Read(reader *Ledger, until wire.Position, v Visitor) bool {
	b, whole, _ := split(l.Bytes(reader.Position, max(min(until, l.Tip.Position), reader.Position)))
	return whole && reader.apply(&b, v) == nil // Append has checked it
}

// AppendPart appends what Adopt takes: the ledger at the last checkpoint that is not after a position, or else the
// oldest, and the batches from there up to another. It reports false if the log does not reach back past that one.
func (l *Log) AppendPart(b []byte, from, until wire.Position) ([]byte, bool) {
	if until <= l.First() || until > l.Tip.Position {
		return b, false
	}
	ledger := l.ledgerAt(l.markAt(min(from, until-1)))
	b = slices.Grow(ledger.Append(b), int(until-ledger.Position))
	for from = ledger.Position; from < until; {
		part := l.Bytes(from, until)
		b = append(b, part...)
		from += wire.Position(len(part))
	}
	return b, true
}

// Prepend takes over a log that ends where this one begins, and reports whether it does.
func (l *Log) Prepend(older *Log) bool {
	if older.End() != l.First() || !l.Has(older.Tip.Tip) {
		return false
	}
	shift := l.ledgers.first - older.ledgers.end()
	for i := range older.marks {
		older.marks[i].ledger += shift
	}
	l.marks = append(older.marks, l.marks...)
	l.bytes.prepend(&older.bytes)
	l.ledgers.prepend(&older.ledgers)
	return true
}
