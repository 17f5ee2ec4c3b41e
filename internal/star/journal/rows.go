package journal

import (
	"bytes"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
)

// Rows gives yield each complete row of a log that begins at position 0, and stops at its first error.
// The rows have no checksum.
func Rows(data []byte, terms *wire.Terms, yield func(base.Frame, *inputlog.Row) error) error {
	ledger, row := NewLedger(terms), inputlog.NewRow(terms.Players)
	ahead := &columns{cells: make([][]cell, terms.Players), Cast: cast.New(terms.Players)}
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
			ahead.take(f, &row)
			if err := yield(f, &row); err != nil {
				return err
			}
		}
	}
}

// columns is each player's inputs whose rows are not complete. It implements Visitor.
type columns struct {
	cells [][]cell
	cast.Cast
}

type cell struct {
	input  []byte
	absent base.Reason
}

func (c *columns) Input(handle base.Handle, _ base.Frame, input []byte, absent base.Reason) {
	c.cells[handle] = append(c.cells[handle], cell{bytes.Clone(input), absent})
}

func (*columns) Presence(base.Set, base.Frame, base.Reason) {}

func (*columns) Vote(Vote) {}

func (*columns) Last(wire.Last) {}

// Present and Stranger implement cast.Inputs, for the row that is next.
func (c *columns) Present(handle base.Handle, _ base.Frame) bool {
	return c.cells[handle][0].absent == base.Present
}

func (*columns) Stranger(base.Handle, base.Frame) cast.Profile { return cast.Profile{} }

func (c *columns) take(f base.Frame, row *inputlog.Row) {
	c.Play(f, c)
	for i, column := range c.cells {
		row.Inputs[i] = column[0].input
		row.Absent[i] = column[0].absent
		c.cells[i] = column[1:]
	}
	row.Turnover = c.At(f)
	row.Seat(c.Seated(f + 1))
	c.Forget(f + 1)
}
