package replay

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/pack"
)

// contentPiece is the most content that one block holds.
const contentPiece = 1 << 20

// Opening is what a match began with, besides its state.
type Opening struct {
	// First is the frame that it began at, from which the compared frames are counted.
	First base.Frame
	// Inherited is the metadata of the save that it began from, if it did.
	Inherited []byte
	Content   []byte
}

// Blank reports whether it is that of a match which began from nothing.
func (o *Opening) Blank() bool { return o.First == 0 && len(o.Inherited)+len(o.Content) == 0 }

func (o *Opening) append(b []byte) []byte {
	b = codec.AppendPrefixed(codec.AppendInt(b, int(o.First)), o.Inherited)
	return codec.AppendInt(b, len(o.Content))
}

// content is where a file has its Opening's.
type content struct {
	// size is what the opening declares, and found what the blocks so far hold of it.
	size, found int
	blocks      []extent
}

// opening ignores what follows the fields that it knows.
func (s *scanner) opening() (mistake string) {
	if s.opened || s.next != base.NullFrame {
		return "is out of place: an opening comes once, before the first keyframe"
	}
	s.opened = true
	r, f := codec.NewReader(s.body), s.file
	f.First = base.Frame(r.Int(int(base.MaxFrame)))
	f.Inherited = append([]byte(nil), r.Prefixed(MaxMetadata)...)
	f.content.size = r.Int(math.MaxInt32)
	switch {
	case r.Err() != nil:
		return "is a malformed opening"
	case f.content.size > MaxContent:
		return fmt.Sprintf("declares %d bytes of content, and at most %d are allowed", f.content.size, MaxContent)
	}
	return ""
}

func (s *scanner) content(at extent) (mistake string) {
	c := &s.file.content
	if c.found == c.size || at.size == 0 {
		return "is content that the opening does not declare"
	}
	c.found += min(c.size-c.found, contentPiece)
	c.blocks = append(c.blocks, at)
	return ""
}

// ContentSize is the length of the Opening's Content.
func (f *File) ContentSize() int { return f.content.size }

// Compared reports whether the row of a frame has that frame's checksum.
func (f *File) Compared(frame base.Frame) bool {
	return f.SumInterval > 0 && frame >= f.First && int(frame-f.First)%f.SumInterval == 0
}

// Opening reads the file's.
func (f *File) Opening() (Opening, error) {
	o := Opening{First: f.First, Inherited: f.Inherited}
	if f.content.found < f.content.size {
		return o, fmt.Errorf("%w in its content, so it holds nothing to play", ErrTruncated)
	}
	o.Content = slices.Grow(o.Content, f.content.size)
	var body []byte
	for _, at := range f.content.blocks {
		var err error
		if body, err = f.read(body, at); err != nil {
			return o, err
		}
		piece, err := pack.Decompress(pack.Codec(body[0]), body[1:], min(f.content.size-len(o.Content), contentPiece), contentPiece)
		if err != nil {
			return o, damaged(at.offset, "holds content that does not unpack: %v", err)
		}
		o.Content = append(o.Content, piece...)
	}
	return o, nil
}

// Open adds the opening, after Begin and before the first keyframe. The content must not change until Close.
func (w *Writer) Open(o *Opening) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open() {
		w.push(queued{kind: kindOpening, content: o.Content}, o.append(nil))
	}
}

// writeContent packs and writes a piece at a time.
func writeContent(out io.Writer, content []byte) error {
	var sealed []byte
	for piece := range slices.Chunk(content, contentPiece) {
		method, packed := pack.Compress(piece)
		sealed = appendBlock(sealed[:0], kindContent, []byte{byte(method)}, packed)
		if err := write(out, sealed); err != nil {
			return err
		}
	}
	return nil
}
