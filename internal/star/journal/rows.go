package journal

import (
	"bytes"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
)

// Rows gives yield each complete row of a log that begins at position 0, and stops at its first error.
// The rows have no checksum.
func Rows(data []byte, terms *wire.Terms, yield func(base.Frame, *inputlog.Row) error) error {
	ledger, row := NewLedger(terms), inputlog.NewRow(terms.Players)
	ahead := make(columns, terms.Players)
	for f := base.Frame(0); ; {
		b, whole, err := split(data)
		if !whole {
			return err
		}
		if err := ledger.apply(&b, ahead); err != nil {
			return err
		}
		data = data[b.size():]
		for ; f < ledger.Complete(); f++ {
			ahead.take(&row)
			if err := yield(f, &row); err != nil {
				return err
			}
		}
	}
}

// columns is each player's inputs whose rows are not complete. It implements Visitor.
type columns [][]cell

type cell struct {
	input  []byte
	absent base.Reason
}

func (c columns) Input(handle base.Handle, _ base.Frame, input []byte, absent base.Reason) {
	c[handle] = append(c[handle], cell{bytes.Clone(input), absent})
}

func (columns) Presence(base.Set, base.Frame, base.Reason) {}

func (columns) Vote(Vote) {}

func (columns) Last(wire.Last) {}

func (c columns) take(row *inputlog.Row) {
	for i, column := range c {
		row.Inputs[i] = column[0].input
		row.Absent[i] = column[0].absent
		c[i] = column[1:]
	}
}
