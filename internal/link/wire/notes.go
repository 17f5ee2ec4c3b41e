package wire

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/codec"
)

// Notes may follow the inputs in a record of a mesh:
//
//	a cast.Turnover
//	a JoinNote, or nothing
//
// The arrivals are the sender's own players, in its first record. The departures are the sponsor's word on
// lost seats. Both are of the record's own frame, which nobody can confirm without it.
type Notes struct {
	cast.Turnover
	// Join is nil if there is none.
	Join *JoinNote
}

// Append appends the encoding of n.
func (n Notes) Append(b []byte) []byte {
	b = n.Turnover.Append(b)
	if n.Join != nil {
		b = n.Join.Append(b)
	}
	return b
}

// ParseNotes decodes the rest of a record.
func ParseNotes(b []byte) (Notes, error) {
	r := codec.NewReader(b)
	n := Notes{Turnover: cast.ReadTurnover(&r, base.MaxSeats)}
	if r.Len() == 0 {
		return n, r.Err()
	}
	join, err := ParseJoinNote(r.Rest())
	n.Join = &join
	return n, err
}
