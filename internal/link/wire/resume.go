package wire

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
)

// Place is how much of the confirmed log a reader has had from an earlier host.
type Place struct {
	// Frame is that of the first row that it lacks, and Mark identifies the row before.
	Frame base.Frame
	Mark  uint64
}

// PlaceAfter returns the place of a reader whose log ends with this record, before frame next.
// Two sides of a parted match differ in who is present, and so in their marks. Why a player is
// absent is left out, since those of one side may differ on it.
func PlaceAfter(record []byte, next base.Frame, format inputlog.Format, players int) Place {
	row := inputlog.NewRow(players)
	if format.ParseRow(record, &row) != nil {
		return Place{}
	}
	for player, reason := range row.Absent {
		row.Absent[player] = min(reason, 1)
	}
	return Place{Frame: next, Mark: xxhash.Sum64(format.AppendRow(nil, &row))}
}

// Message returns a MsgResume.
func (p Place) Message() []byte {
	return binary.LittleEndian.AppendUint64(FrameMessage(MsgResume, p.Frame), p.Mark)
}

// ParsePlace decodes the body of a MsgResume.
func ParsePlace(body []byte) (Place, error) {
	r := codec.NewReader(body)
	p := Place{Frame: r.Frame(), Mark: r.Uint64()}
	return p, r.Err()
}
