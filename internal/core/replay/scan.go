package replay

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// scanner reads a file once, checks every block, and builds the index.
type scanner struct {
	file   *File
	in     *bufio.Reader
	offset int64 // of the next block
	body   []byte
	rows   rowDecoder
	next   base.Frame
	opened bool
}

// errCut is the end of the bytes, in a block or between two.
var errCut = errors.New("cut short")

func readError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return fmt.Errorf("rollback: reading the replay: %w", err)
}

func (s *scanner) scan() error {
	err := s.preamble()
	for ended := false; err == nil && !ended; {
		ended, err = s.block()
	}
	switch f := s.file; {
	case errors.Is(err, errCut) && f.Players == 0:
		return fmt.Errorf("%w before the end of its header, so it holds nothing to play", ErrTruncated)
	case errors.Is(err, errCut):
		f.Truncated = true
	case err != nil:
		return err
	default:
		if _, err := s.in.Peek(1); err == nil {
			return fmt.Errorf("%w: it ends at byte %d, but more bytes follow", ErrDamaged, s.offset)
		}
	}
	return nil
}

func (s *scanner) preamble() error {
	b, err := s.in.Peek(preambleSize)
	if !strings.HasPrefix(magic, string(b[:min(len(b), len(magic))])) {
		return fmt.Errorf("%w: it does not begin as a replay does, so it may be another kind of file", ErrDamaged)
	}
	if err != nil {
		return readError(err)
	}
	version, complement := binary.LittleEndian.Uint16(b[len(magic):]), binary.LittleEndian.Uint16(b[len(magic)+2:])
	switch {
	case version != ^complement || version == 0:
		return fmt.Errorf("%w: its format version fails its check", ErrDamaged)
	case version > Version:
		return fmt.Errorf("%w: it has the newer format version %d, and this build reads up to version %d", ErrIncompatible, version, Version)
	}
	s.file.Version, s.offset = int(version), int64(preambleSize)
	_, err = s.in.Discard(preambleSize)
	return err
}

// block reads the next block, and reports whether it was the last.
func (s *scanner) block() (ended bool, err error) {
	var head [headSize]byte
	if _, err := io.ReadFull(s.in, head[:]); err != nil {
		return false, readError(err)
	}
	if binary.LittleEndian.Uint16(head[5:]) != uint16(crc(head[:5])) {
		return false, s.failedCheck(head[headSize-1], "has a kind or length that fails its check")
	}
	kind, size := head[0], int64(binary.LittleEndian.Uint32(head[1:]))
	keep, limit := size, int64(maxPlainBody)
	if kind == kindContent {
		keep = 0
	}
	if kind == kindKeyframe || kind >= kindOptional {
		keep, limit = min(size, maxKeyHead), math.MaxInt32-crcSize
	}
	if size > limit {
		return false, damaged(s.offset, "declares %d bytes, and at most %d are allowed", size, limit)
	}
	if err := s.readBody(int(size), int(keep)); err != nil {
		return false, err
	}
	if mistake := s.index(kind, extent{s.offset, int(size)}); mistake != "" {
		return false, damaged(s.offset, "%s", mistake)
	}
	s.offset += headSize + size + crcSize
	return kind == kindEnd, nil
}

// readBody checks a body of size bytes, and keeps the start of it.
func (s *scanner) readBody(size, keep int) error {
	var sum uint32
	for s.body = s.body[:0]; size > 0; {
		piece, err := s.in.Peek(min(size, s.in.Size()))
		if err != nil {
			return readError(err)
		}
		sum = crc32.Update(sum, castagnoli, piece)
		s.body = append(s.body, piece[:min(len(piece), keep-len(s.body))]...)
		size -= len(piece)
		_, _ = s.in.Discard(len(piece)) // they are in the buffer
	}
	var tail [crcSize]byte
	if _, err := io.ReadFull(s.in, tail[:]); err != nil {
		return readError(err)
	}
	if binary.LittleEndian.Uint32(tail[:]) != sum {
		return s.failedCheck(tail[crcSize-1], "fails its checksum")
	}
	return nil
}

// maxZeros is how many zeros after a failed check show that a file was cut short, whatever follows.
const maxZeros = 16 << 20

// failedCheck tells damage from the zeros that a file system leaves at the end
// of a file after a power cut. last is the last byte that was read.
func (s *scanner) failedCheck(last byte, mistake string) error {
	for zeros := 0; last == 0; {
		piece, err := s.in.Peek(s.in.Size())
		if bytes.Count(piece, []byte{0}) < len(piece) {
			break
		}
		if err != nil {
			return readError(err)
		}
		zeros += len(piece)
		if zeros >= maxZeros {
			return errCut
		}
		_, _ = s.in.Discard(len(piece)) // they are in the buffer
	}
	if s.next != base.NullFrame {
		return damaged(s.offset, "%s; the frames before %d are whole", mistake, s.next)
	}
	return damaged(s.offset, "%s", mistake)
}

// maxPlayersBefore3 is the most that a file of an earlier format has.
const maxPlayersBefore3 = 64

// index takes in a block whose checksum is right, or says what is wrong with it.
func (s *scanner) index(kind byte, at extent) (mistake string) {
	switch f := s.file; {
	case (f.Players == 0) != (kind == kindHeader):
		return "is out of place: the header comes first, and once"
	case kind == kindHeader:
		var ok bool
		f.Header, ok = parseHeader(s.body)
		if !ok || f.Version < 3 && f.Players > maxPlayersBefore3 {
			return "is a malformed header"
		}
		s.rows = newRowDecoder(&f.Header)
	case kind == kindOpening && f.Version >= 3:
		return s.opening()
	case kind == kindContent && f.Version >= 3:
		return s.content(at)
	case f.content.found < f.content.size && kind < kindOptional:
		return "comes before the content is whole"
	case kind == kindKeyframe:
		return s.keyframe(at)
	case kind == kindRows:
		return s.run(at)
	case kind == kindEnd:
		if r := codec.NewReader(s.body); r.Frame() != s.next || r.Err() != nil {
			return fmt.Sprintf("ends the replay, but not at frame %d, where its rows end", s.next)
		}
	case kind < kindOptional:
		return fmt.Sprintf("is of the unknown kind %#x", kind)
	}
	return ""
}

func (s *scanner) keyframe(at extent) (mistake string) {
	key, packed, ok := parseKeyHead(s.body)
	isMark := key.codec == codecMark && s.file.Version > 1
	if !ok || isMark && (key.size != markSize || len(packed) != markSize/2 || at.size != len(s.body)) {
		return "is a malformed keyframe"
	}
	if !key.origin && key.frame != s.next {
		return fmt.Sprintf("is the keyframe of frame %d, where frame %d is due", key.frame, s.next)
	}
	// A keyframe replaces whatever was recorded from its frame on.
	segments := s.file.Segments
	for n := len(segments); n > 0 && segments[n-1].Start >= key.frame; n-- {
		segments, key.origin = segments[:n-1], true
	}
	if isMark && key.origin && key.frame != 0 {
		return fmt.Sprintf("is a mark for frame %d, which no rows lead to", key.frame)
	}
	if n := len(segments); n > 0 {
		segments[n-1].End = min(segments[n-1].End, key.frame)
	}
	s.file.Segments = append(dropEmpty(segments), Segment{
		Start: key.frame, End: key.frame, Origin: key.origin, StateSize: key.size, key: at,
		Mark: isMark, Blank: isMark && binary.LittleEndian.Uint64(packed) == blank,
	})
	s.next = key.frame
	s.rows.reset()
	return ""
}

func (s *scanner) run(at extent) (mistake string) {
	first, frames, ok := s.rows.load(s.body)
	switch {
	case !ok:
		return "holds malformed rows"
	case first != s.next:
		return fmt.Sprintf("starts at frame %d, where frame %d is due", first, s.next)
	}
	segment := &s.file.Segments[len(s.file.Segments)-1]
	s.next += base.Frame(frames)
	if int(s.next-segment.Start) > s.file.KeyInterval || s.next > base.MaxFrame {
		return fmt.Sprintf("runs to frame %d, past where a keyframe is due", s.next)
	}
	for s.rows.left > 0 {
		if !s.rows.next() {
			return "holds malformed rows"
		}
		s.rows.skipUnchanged()
	}
	segment.End, segment.runs = s.next, append(segment.runs, at)
	return ""
}

// dropEmpty forgets a last keyframe that no row follows.
func dropEmpty(all []Segment) []Segment {
	if n := len(all); n > 0 && all[n-1].Start == all[n-1].End {
		return all[:n-1]
	}
	return all
}
