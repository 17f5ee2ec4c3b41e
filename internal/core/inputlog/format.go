package inputlog

import (
	"encoding/binary"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/codec"
)

// Format says how encoded inputs are put together into records.
//
// A peer's record is the inputs of its players in handle order, then
// optional notes about the roster. Inputs of a type whose size varies each have
// a uvarint length in front.
//
// A row of the confirmed log is the inputs of all players in the same way,
// then one base.Reason a player, then the eight bytes of the newest checksum.
// If anyone is away, arrives or departs, the handles that are away and a cast.Turnover follow.
type Format struct {
	// Size is that of every input, or Variable.
	Size int
}

// Variable is the Size of inputs that differ in length.
const Variable = -1

// MaxRecord bounds the record or row of so many players.
func (f Format) MaxRecord(players int) int {
	const framing, noteOrSum = 3 + cast.MaxProfile, 64
	size := f.Size
	if size == Variable {
		size = base.MaxInputSize
	}
	return players*(size+framing) + noteOrSum
}

// AppendInput appends one player's input to a record.
func (f Format) AppendInput(record, input []byte) []byte {
	if f.Size == Variable {
		return codec.AppendPrefixed(record, input)
	}
	return append(record, input...)
}

// ReadInput reads one player's input from a record.
func (f Format) ReadInput(r *codec.Reader) []byte {
	if f.Size == Variable {
		return r.Prefixed(base.MaxInputSize)
	}
	return r.Bytes(f.Size)
}

// Row is one frame of the confirmed log.
type Row struct {
	// Inputs has an entry a player; that of an absent one is the zero input.
	Inputs [][]byte
	// Absent is base.Present for those who played this frame.
	Absent []base.Reason
	// Sum is the checksum of the state at the start of the newest compared
	// frame, this one included.
	Sum uint64
	cast.Turnover
	// Away is the absent players who have arrived, and have not departed.
	Away base.Set
}

// Seated is the handles that are held after the frame.
func (r *Row) Seated() base.Set { return r.Away.Union(r.present()) }

// Seat sets Away, so that Seated returns these handles. They include all who are present.
func (r *Row) Seat(seated base.Set) { r.Away = seated.Minus(r.present()) }

func (r *Row) present() (handles base.Set) {
	for i, reason := range r.Absent {
		if reason == base.Present {
			handles = handles.With(base.Handle(i))
		}
	}
	return handles
}

// NewRow returns a row with room for so many players.
func NewRow(players int) Row {
	return Row{Inputs: make([][]byte, players), Absent: make([]base.Reason, players)}
}

// AppendRow appends the encoding of row.
func (f Format) AppendRow(b []byte, row *Row) []byte {
	for _, input := range row.Inputs {
		b = f.AppendInput(b, input)
	}
	for _, reason := range row.Absent {
		b = append(b, byte(reason))
	}
	b = binary.LittleEndian.AppendUint64(b, row.Sum)
	if row.Empty() && row.Away.Empty() {
		return b
	}
	return row.Append(codec.AppendHandles(b, row.Away))
}

// ParseRow decodes b into a row from NewRow, whose inputs then point into b.
func (f Format) ParseRow(b []byte, row *Row) error {
	r := codec.NewReader(b)
	for i := range row.Inputs {
		row.Inputs[i] = f.ReadInput(&r)
	}
	for i := range row.Absent {
		row.Absent[i] = r.Reason()
	}
	row.Sum = r.Uint64()
	row.Away = base.Set{}
	row.Turnover = cast.Turnover{}
	if r.Len() > 0 {
		row.Away = r.Handles(len(row.Absent))
		row.Turnover = cast.ReadTurnover(&r, len(row.Absent))
	}
	if r.Len() > 0 {
		r.Fail()
	}
	return r.Err()
}
