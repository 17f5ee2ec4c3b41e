package journal

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
)

// An input's fill is what stands for its player's next input, if that comes late. It is the
// sender's own guess. A command is an input that is not its own fill, and is never lost.

// How a fill is given, in a player's record and in the log.
const (
	fillItself = iota
	fillZero
	fillDelta // and the delta from the input
)

// MaxRecord bounds a record of some players' inputs, with their fills.
func MaxRecord(format inputlog.Format, players int) int { return 3 * format.MaxRecord(players) }

// AppendFill appends the fill of an input.
func AppendFill(b, input, fill []byte, isZero bool) []byte {
	switch {
	case string(fill) == string(input):
		return append(b, fillItself)
	case isZero:
		return append(b, fillZero)
	}
	return codec.AppendDelta(append(b, fillDelta), input, fill)
}

// ReadFill is the reverse, and reuses the storage of buf.
func ReadFill(r *codec.Reader, buf, input []byte, terms *wire.Terms) []byte {
	fill := buf[:0]
	fill = append(fill, input...)
	var err error
	switch r.Byte() {
	case fillItself:
		return fill
	case fillZero:
		fill = append(fill[:0], terms.Zero...)
	case fillDelta:
		fill, err = codec.ApplyDelta(fill, r.Delta(), base.MaxInputSize)
	}
	if err != nil || string(fill) == string(input) || !terms.Variable && len(fill) != len(input) {
		r.Fail()
	}
	return fill
}

// AddCommand is Add for an input that is followed by another fill than itself.
func (w *Writer) AddCommand(handle base.Handle, input, fill []byte) (bytes int) {
	bytes = w.Add(handle, input)
	c := &w.Columns[handle]
	c.Commands++
	c.Fill = append(c.Fill[:0], fill...)
	c.hasFill = true
	w.runs[handle].commands++
	w.scratch = w.appendFill(w.scratch[:0], c)
	w.waiting += len(w.scratch)
	return bytes + len(w.scratch)
}

// fill is what the next of a column's inputs is, if it comes late.
func (c *Column) fill() []byte {
	if c.hasFill {
		return c.Fill
	}
	return c.Input
}

func (l *Ledger) appendFill(b []byte, c *Column) []byte {
	return AppendFill(b, c.Input, c.fill(), string(c.fill()) == l.terms.Zero)
}

func (l *Ledger) readFill(r *codec.Reader, c *Column) {
	c.Fill = ReadFill(r, c.Fill, c.Input, l.terms)
	c.hasFill = string(c.Fill) != string(c.Input)
}

// endCommands follows an entry of inputs with one for each player who had commands in it.
func (w *Writer) endCommands() {
	for i := range w.runs {
		if commands := w.runs[i].commands; commands > 0 {
			w.entries = codec.AppendInt(codec.AppendInt(append(w.entries, byte(entryCommands)), i), commands)
			w.entries = w.appendFill(w.entries, &w.Columns[i])
			w.runs[i].commands = 0
		}
	}
}

func (l *Ledger) readCommands(r *codec.Reader) {
	c, commands := &l.Columns[r.Int(len(l.Columns)-1)], r.Int(MaxSpread)
	c.Commands += uint32(commands)
	l.readFill(r, c)
	if c.Absent != base.Present {
		r.Fail()
	}
}
