package replay

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/contract"
)

// maxTail bounds the bytes of a save's rows.
const maxTail = 64 << 20

// Save is a match at one frame: a keyframe, and any rows that lead from there to it. Its Metadata
// is that of the first match, however many saves lie between.
type Save struct {
	Header
	Opening
	// State is the keyframe, of frame Start.
	Start base.Frame
	State []byte
	// Rows has the same slice for each frame that repeats the one before.
	Rows [][]byte
}

// End is the frame that a match goes on from.
func (s *Save) End() base.Frame { return s.Start + base.Frame(len(s.Rows)) }

// isSave reports whether the file is whole, and has an opening and one keyframe, which needs no row after it.
func (s *scanner) isSave() bool {
	f := s.file
	return s.opened && !f.Truncated && len(f.Segments) == 1 && !f.Segments[0].Mark
}

// SaveAt returns the save of a frame, without the content. limit bounds the size of the state.
func (f *File) SaveAt(frame base.Frame, limit int) (*Save, error) {
	i := f.Find(frame)
	switch {
	case i < 0 && f.Truncated:
		return nil, fmt.Errorf("%w before its first frame, so it holds no state", ErrTruncated)
	case i < 0 || frame > f.Segments[i].End:
		return nil, fmt.Errorf("%w: the replay does not hold frame %d", base.ErrInvalidFrame, frame)
	case f.Segments[i].Mark:
		return nil, fmt.Errorf("%w: the replay has only the inputs that lead to frame %d, and no snapshot of a state", base.ErrSerialization, frame)
	}
	s := &Save{Header: f.Header, Opening: Opening{First: f.First}, Start: f.Segments[i].Start}
	if len(f.Inherited) > 0 {
		s.Metadata = f.Inherited
	}
	var err error
	if s.State, err = f.Keyframe(i, limit); err != nil {
		return nil, err
	}
	cursor := f.Cursor()
	cursor.Enter(i)
	return s, s.readRows(cursor, frame)
}

func (s *Save) readRows(cursor *Cursor, until base.Frame) error {
	var last, next []byte
	for size := 0; cursor.Frame < until; {
		row, err := cursor.Next()
		if err != nil {
			return err
		}
		if next = s.Format.AppendRow(next[:0], row); !bytes.Equal(next, last) {
			last = bytes.Clone(next)
			size += len(last)
		}
		if size > maxTail {
			return fmt.Errorf("%w: the inputs since the keyframe of frame %d take more than %d bytes", base.ErrSerialization, s.Start, maxTail)
		}
		s.Rows = append(s.Rows, last)
	}
	return nil
}

// Write writes the file.
func (s *Save) Write(out io.Writer) error {
	w := NewWriter(out, math.MaxInt)
	err := w.Begin(&s.Header)
	if err == nil {
		w.Open(&s.Opening)
		s.CopyTo(w, s.KeyInterval)
	}
	return cmp.Or(err, w.Close())
}

// CopyTo gives the keyframe and the rows to a writer with this keyframe interval, which keeps any failure.
func (s *Save) CopyTo(w *Writer, keyInterval int) {
	_ = w.Keyframe(s.Start, s.State, true)
	for i, row := range s.Rows {
		f := s.Start + base.Frame(i)
		if i > 0 && i%keyInterval == 0 {
			_ = w.Keyframe(f, contract.BlankKeyframe(), false)
		}
		_ = w.Row(f, row)
	}
}

// Lead is for a recording that begins at the save's End, with a state of which it has only a mark. It gives the
// writer the save in place of that mark, and reports whether the save fits a file with this header.
func (s *Save) Lead(w *Writer, h *Header, mark []byte) bool {
	if len(s.Rows) > 0 && s.Players != h.Players {
		return false
	}
	s.CopyTo(w, h.KeyInterval)
	if len(s.Rows) > 0 {
		_ = w.Keyframe(s.End(), mark, false)
	}
	return true
}

// A parcel is what one player gives the others before a match: the uvarint length of a save's file
// without its content, or 0; that file; and the content.

// ParcelLimit is the size of the largest parcel whose state is within a limit.
func ParcelLimit(stateLimit int) int {
	return int(min(int64(stateLimit)+MaxContent+maxTail/8+2*MaxMetadata, math.MaxInt32))
}

// Parcel returns that of a save, which may be nil, and some content.
func Parcel(s *Save, content []byte) ([]byte, error) {
	var file bytes.Buffer
	if s != nil {
		if err := s.Write(&file); err != nil {
			return nil, err
		}
	}
	parcel := make([]byte, 0, binary.MaxVarintLen32+file.Len()+len(content))
	return append(codec.AppendPrefixed(parcel, file.Bytes()), content...), nil
}

// ParseParcel returns a parcel's save, or nil, and what a match begins with that is given it. The content points into it.
func ParseParcel(parcel []byte, stateLimit int) (*Save, Opening, error) {
	r := codec.NewReader(parcel)
	data := r.Prefixed(math.MaxInt32)
	o := Opening{Content: r.Rest()}
	switch {
	case r.Err() != nil || len(o.Content) > MaxContent:
		return nil, o, fmt.Errorf("%w: it is not a save with up to %d bytes of content", ErrDamaged, MaxContent)
	case len(data) == 0:
		return nil, o, nil
	}
	file, err := Open(bytes.NewReader(data))
	if err != nil {
		return nil, o, err
	}
	_, o.First = file.Span()
	s, err := file.SaveAt(o.First, stateLimit)
	if err == nil {
		o.Inherited = s.Metadata
	}
	return s, o, err
}
