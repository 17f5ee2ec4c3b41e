package replay

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
)

// rowDecoder turns the blocks of one segment back into rows.
type rowDecoder struct {
	format inputlog.Format
	limit  int
	record []byte
	row    inputlog.Row

	left        int // frames in the block
	unchanged   int // frames before delta
	delta, rest []byte
}

func newRowDecoder(h *Header) rowDecoder {
	return rowDecoder{format: h.Format, limit: h.Format.MaxRecord(h.Players), row: inputlog.NewRow(h.Players)}
}

// reset starts a segment.
func (d *rowDecoder) reset() { d.record, d.left = d.record[:0], 0 }

// load starts a block, and keeps body.
func (d *rowDecoder) load(body []byte) (first base.Frame, frames int, ok bool) {
	r := codec.NewReader(body)
	first = base.Frame(r.Int(int(base.MaxFrame)))
	run, err := codec.ParseRun(0, r.Rest())
	d.left, d.unchanged, d.delta, d.rest = run.Frames, 0, nil, run.Body
	return first, run.Frames, err == nil && r.Err() == nil && run.Frames > 0
}

// next moves row to the next frame of the block, which must have one left.
func (d *rowDecoder) next() bool {
	d.left--
	if d.unchanged == 0 && len(d.delta) == 0 {
		d.unchanged, d.delta, d.rest, _ = codec.NextInRun(d.rest) // load has checked it
	}
	if d.unchanged > 0 {
		d.unchanged--
		return len(d.record) > 0
	}
	record, err := codec.ApplyDelta(d.record, d.delta, d.limit)
	d.record, d.delta = record, nil
	return err == nil && d.format.ParseRow(record, &d.row) == nil
}

// skipUnchanged passes the frames that repeat the current row.
func (d *rowDecoder) skipUnchanged() { d.left, d.unchanged = d.left-d.unchanged, 0 }

// Cursor reads a file's rows in order.
type Cursor struct {
	// Segment and Frame are where the cursor stands. At the end of a segment
	// Frame is its End, until Enter moves on.
	Segment int
	Frame   base.Frame

	file *File
	run  int // the segment's next block
	body []byte
	rows rowDecoder
}

// Cursor returns a cursor at the first frame.
func (f *File) Cursor() *Cursor {
	first, _ := f.Span()
	return &Cursor{Frame: first, file: f, rows: newRowDecoder(&f.Header)}
}

// Enter moves to the start of a segment.
func (c *Cursor) Enter(segment int) {
	c.Segment, c.Frame, c.run = segment, c.file.Segments[segment].Start, 0
	c.rows.reset()
}

// AtSegmentEnd reports whether the segment has no frame left.
func (c *Cursor) AtSegmentEnd() bool {
	return len(c.file.Segments) == 0 || c.Frame == c.file.Segments[c.Segment].End
}

// AtEnd reports whether the file has no frame left.
func (c *Cursor) AtEnd() bool { return c.Segment+1 >= len(c.file.Segments) && c.AtSegmentEnd() }

// More enters the next segment if this one is used up, and reports whether
// there is a frame to read.
func (c *Cursor) More() bool {
	if !c.AtEnd() && c.AtSegmentEnd() {
		c.Enter(c.Segment + 1)
	}
	return !c.AtEnd()
}

// Next returns the row of Frame, which the segment must hold, and moves past
// it. The row is valid until the next call. After an error only Enter may follow.
func (c *Cursor) Next() (*inputlog.Row, error) {
	runs, ok := c.file.Segments[c.Segment].runs, true
	if c.rows.left == 0 {
		if c.run == len(runs) {
			return nil, damaged(runs[0].offset, "has changed since the replay was opened")
		}
		var err error
		c.body, err = c.file.read(c.body, runs[c.run])
		if err != nil {
			return nil, err
		}
		c.run++
		_, _, ok = c.rows.load(c.body)
	}
	if !ok || !c.rows.next() {
		return nil, damaged(runs[c.run-1].offset, "has changed since the replay was opened")
	}
	c.Frame++
	return &c.rows.row, nil
}
