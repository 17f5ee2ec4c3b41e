package parity

import (
	"slices"
	"sort"

	"github.com/rollback/rollback/internal/link/wire"
)

const (
	// MaxAhead is how far past the first byte that it lacks a Receiver keeps any.
	MaxAhead = 256 << 10
	// maxRuns bounds the runs of bytes that it keeps there.
	maxRuns = 256
)

// run is some bytes of the stream.
type run struct{ from, until wire.Position }

// Receiver puts a stream together from pieces that come in any order, and from symbols. The zero value starts at position 0.
type Receiver struct {
	// data is the stream from start on. It has every byte before end, of which those before taken have been
	// returned, and after that the runs, which are in order and do not touch.
	data              []byte
	start, taken, end wire.Position
	runs              []run
	solver
}

// Reset forgets all that has come, and goes on from a position.
func (r *Receiver) Reset(at wire.Position) {
	r.data = r.data[:0]
	r.start = at
	r.taken = at
	r.end = at
	r.runs = r.runs[:0]
	r.dropEquations(len(r.equations))
}

// Add takes some bytes of the stream, and does not keep the slice.
func (r *Receiver) Add(at wire.Position, data []byte) {
	piece := run{max(at, r.end), at + wire.Position(len(data))}
	if piece.from >= piece.until || piece.until > r.end+MaxAhead || piece.from > r.end && len(r.runs) == maxRuns {
		return
	}
	r.reach(piece.until)
	copy(r.data[piece.from-r.start:], data[piece.from-at:])
	r.unsolved = true

	first := sort.Search(len(r.runs), func(i int) bool { return r.runs[i].until >= piece.from })
	last := first
	for ; last < len(r.runs) && r.runs[last].from <= piece.until; last++ {
		piece = run{min(piece.from, r.runs[last].from), max(piece.until, r.runs[last].until)}
	}
	if piece.from == r.end {
		r.end = piece.until
		r.runs = slices.Delete(r.runs, first, last)
	} else {
		r.runs = slices.Replace(r.runs, first, last, piece)
	}
}

// reach makes data go up to a position. Of what has been taken it keeps as much as a symbol covers.
func (r *Receiver) reach(until wire.Position) {
	covered := wire.MaxCells * max(r.size, wire.LeastCell)
	if int(until-r.start) > cap(r.data) {
		keep := max(r.start, r.taken-wire.Position(covered))
		r.data = r.data[:copy(r.data, r.data[keep-r.start:])]
		r.start = keep
		// The spare room makes such moves rare. It is more than the least, so that a steady stream allocates once.
		if need := int(until-r.taken) + covered; need+covered/2 > cap(r.data) {
			r.data = slices.Grow(r.data, need+covered-len(r.data))
		}
	}
	r.data = r.data[:max(len(r.data), int(until-r.start))]
}

// Take returns the bytes that follow the last that it returned, up to the first that is lacking. They are valid until the next call of any method.
func (r *Receiver) Take() []byte {
	fresh := r.data[r.taken-r.start : r.end-r.start]
	r.taken = r.end
	return fresh
}
