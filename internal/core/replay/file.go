package replay

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/pack"
)

// maxInMemory bounds a replay whose source cannot seek.
const maxInMemory = 512 << 20

// extent is where a block starts, and the size of its body.
type extent struct {
	offset int64
	size   int
}

// Segment is a keyframe and the frames that follow it, of which there is at
// least one, except in a save.
type Segment struct {
	// Start is the keyframe's frame, and End the one after the last row.
	Start, End base.Frame
	// Origin is set if the keyframe does not follow from the segment before.
	Origin bool
	// Mark is set if the keyframe is only a hash. If it is also an origin, it is of frame 0.
	Mark bool
	// Blank is set if not even that is known.
	Blank bool
	// StateSize is the size that the keyframe declares for its state.
	StateSize int

	key  extent
	runs []extent
}

// File is an open replay. It holds an index, and reads blocks when asked.
type File struct {
	Header
	Version int
	// First and Inherited are those of its Opening.
	First     base.Frame
	Inherited []byte
	// Segments ascend. There may be a gap before one that is an origin.
	Segments []Segment
	// Truncated is set if the file has no end block.
	Truncated bool
	// Damage is what ended a file that was opened in spite of it, or nil.
	Damage error
	// Size is the number of bytes in whole blocks and before them.
	Size int64

	content content
	source  io.ReadSeeker
	start   int64
}

// Scan reads r to its end and checks every block. The result describes the
// replay, but cannot read its keyframes or rows.
func Scan(r io.Reader) (*File, error) { return whole(scan(r)) }

func scan(r io.Reader) (*File, error) {
	s := scanner{file: &File{}, in: bufio.NewReaderSize(r, 32<<10), next: base.NullFrame}
	err := s.scan()
	s.file.Size = s.offset
	if err != nil || !s.isSave() {
		s.file.Segments = dropEmpty(s.file.Segments)
	}
	if errors.Is(err, ErrDamaged) && len(s.file.Segments) > 0 {
		s.file.Damage = err
	} else if err != nil {
		return nil, err
	}
	return s.file, nil
}

func whole(f *File, err error) (*File, error) {
	if err == nil && f.Damage != nil {
		return nil, f.Damage
	}
	return f, err
}

// Open is Scan for a replay that is to be read. If r can seek, it must stay
// usable. If not, the file is kept in memory.
func Open(r io.Reader) (*File, error) { return whole(Salvage(r)) }

// Salvage is Open, but takes a damaged file as far as it is whole, if that holds a frame.
func Salvage(r io.Reader) (*File, error) {
	if seeker, ok := r.(io.ReadSeeker); ok {
		// A pipe is an os.File too, and fails here.
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			f, err := scan(r)
			if err == nil {
				f.source, f.start = seeker, start
			}
			return f, err
		}
	}
	var kept pieces
	limited := &io.LimitedReader{R: r, N: maxInMemory + 1}
	f, err := scan(io.TeeReader(limited, &kept))
	if limited.N == 0 {
		return nil, fmt.Errorf("%w: a replay of more than %d bytes needs a source that can seek", base.ErrInvalidRequest, maxInMemory)
	}
	if err == nil {
		f.source = bytes.NewReader(bytes.Join(kept, nil))
	}
	return f, err
}

// pieces keeps what is written to it. Unlike a buffer, it does not copy all of that as it grows.
type pieces [][]byte

func (p *pieces) Write(b []byte) (int, error) {
	*p = append(*p, bytes.Clone(b))
	return len(b), nil
}

// Span returns the first frame, and the one after the last.
func (f *File) Span() (first, end base.Frame) {
	if len(f.Segments) == 0 {
		return 0, 0
	}
	return f.Segments[0].Start, f.Segments[len(f.Segments)-1].End
}

// Frames counts the frames that are recorded.
func (f *File) Frames() (n int) {
	for i := range f.Segments {
		n += int(f.Segments[i].End - f.Segments[i].Start)
	}
	return n
}

// Missing counts the frames of the Span that are not recorded.
func (f *File) Missing() int {
	first, end := f.Span()
	return int(end-first) - f.Frames()
}

// Gap returns an error that names the first frames which are missing, or nil.
func (f *File) Gap() error {
	for i := 1; i < len(f.Segments); i++ {
		if from, to := f.Segments[i-1].End, f.Segments[i].Start; from < to {
			return fmt.Errorf("%w: the recorded session skipped from frame %d to %d, and lacks %d frames in all", ErrGap, from, to, f.Missing())
		}
	}
	return nil
}

// HasMarks reports whether any keyframe is a mark of a state that was saved in place.
func (f *File) HasMarks() bool {
	return slices.ContainsFunc(f.Segments, func(s Segment) bool { return s.Mark && !s.Blank })
}

// InputsOnly reports whether the file says nothing of the state, not even its type.
func (f *File) InputsOnly() bool {
	return f.StateShape == 0 && !slices.ContainsFunc(f.Segments, func(s Segment) bool { return !s.Blank })
}

// Find returns the last segment that starts at or before frame, or -1.
func (f *File) Find(frame base.Frame) int {
	return sort.Search(len(f.Segments), func(i int) bool { return f.Segments[i].Start > frame }) - 1
}

// read returns a block's body, in buf if that is large enough. It checks it
// again, since the source may have changed.
func (f *File) read(buf []byte, at extent) ([]byte, error) {
	buf = slices.Grow(buf[:0], at.size+crcSize)[:at.size+crcSize]
	_, err := f.source.Seek(f.start+at.offset+headSize, io.SeekStart)
	if err == nil {
		_, err = io.ReadFull(f.source, buf)
	}
	if err != nil {
		if err = readError(err); !errors.Is(err, errCut) {
			return nil, err
		}
	}
	if err != nil || binary.LittleEndian.Uint32(buf[at.size:]) != crc(buf[:at.size]) {
		return nil, damaged(at.offset, "has changed since the replay was opened")
	}
	return buf[:at.size], nil
}

// Keyframe returns the state that a segment starts with, if it is at most limit
// bytes long.
func (f *File) Keyframe(segment, limit int) ([]byte, error) {
	s := &f.Segments[segment]
	if size := max(s.StateSize, s.key.size-maxKeyHead); size > limit {
		return nil, fmt.Errorf("%w the keyframe of frame %d: it takes %d bytes, and the snapshot limit is %d", base.ErrSerialization, s.Start, size, limit)
	}
	body, err := f.read(nil, s.key)
	if err != nil {
		return nil, err
	}
	key, packed, _ := parseKeyHead(body) // the scan has parsed it
	if s.Mark {
		return append(make([]byte, markSize/2, markSize), packed...), nil
	}
	state, err := pack.Decompress(pack.Codec(key.codec), packed, key.size, limit)
	if err != nil {
		return nil, damaged(s.key.offset, "holds the keyframe of frame %d, which does not unpack: %v", s.Start, err)
	}
	return state, nil
}
