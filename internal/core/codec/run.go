package codec

import "encoding/binary"

// MaxRunFrames bounds the frames in one run.
const MaxRunFrames = 4096

// Run is the deltas of consecutive frames of a stream. Its body alternates a
// uvarint that counts unchanged frames with the delta of one changed frame,
// and may end after either.
type Run struct {
	Start Short
	Body  []byte
	// Frames is counted by the parser, as is Still, the number of unchanged
	// frames at the end. A receiver that lacks only those need not read Body.
	Frames, Still int
}

// NextInRun splits the first count and delta off a body. The delta is empty at
// the end of the body, and ok is false if the body is malformed.
func NextInRun(body []byte) (unchanged int, delta, rest []byte, ok bool) {
	// Most are a short count and a delta of one short operation.
	if len(body) > 1 && body[0] < 0x80 {
		if n := 1 + int(shortDelta[body[1]]); n > 1 && n <= len(body) {
			return int(body[0]), body[1:n], body[n:], true
		}
	}
	v, n := binary.Uvarint(body)
	if n <= 0 || v > MaxRunFrames {
		return 0, nil, nil, false
	}
	body = body[n:]
	if len(body) == 0 {
		return int(v), nil, nil, true
	}
	n = DeltaLen(body)
	return int(v), body[:n], body[n:], n > 0
}

// shortDelta is, by its first byte, the length of a delta that this byte alone
// describes, or 0.
var shortDelta = func() (lengths [256]uint8) {
	for skip := range opSkipMax {
		for count := 1; count < opCountMax; count++ {
			lengths[opLast|skip<<opSkipShift|count] = uint8(1 + count)
		}
	}
	return lengths
}()

// ParseRun checks a body and counts its frames.
func ParseRun(start Short, body []byte) (Run, error) {
	var run Run
	if !run.Parse(start, body) {
		return Run{}, ErrMalformed
	}
	return run, nil
}

// Parse is ParseRun into r, and reports whether the body is well formed.
func (r *Run) Parse(start Short, body []byte) bool {
	r.Start, r.Body = start, body
	frames, still := 0, 0
	for len(body) > 1 {
		unchanged, delta, rest, ok := NextInRun(body)
		if !ok {
			return false
		}
		frames, still, body = frames+unchanged, unchanged, rest
		if len(delta) > 0 {
			frames, still = frames+1, 0
		}
	}
	if len(body) == 1 {
		if body[0] >= 0x80 {
			return false
		}
		frames, still = frames+int(body[0]), int(body[0])
	}
	r.Frames, r.Still = frames, still
	return frames <= MaxRunFrames
}

// Fragment is a part of one frame's delta that is too large for a packet.
type Fragment struct {
	Frame         Short
	Total, Offset int
	Data          []byte
}
