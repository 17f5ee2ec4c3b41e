package wire

import "encoding/binary"

// MaxRunFrames bounds the frames in one run.
const MaxRunFrames = 4096

// Run is the deltas of consecutive frames of a stream. Its body alternates a
// uvarint that counts unchanged frames with the delta of one changed frame,
// and may end after either.
type Run struct {
	Start  Short
	Frames int // counted by the parser
	Body   []byte
}

// NextInRun splits the first count and delta off a body. The delta is empty at
// the end of the body, and ok is false if the body is malformed.
func NextInRun(body []byte) (unchanged int, delta, rest []byte, ok bool) {
	v, n := binary.Uvarint(body)
	if n <= 0 || v > MaxRunFrames {
		return 0, nil, nil, false
	}
	if body = body[n:]; len(body) == 0 {
		return int(v), nil, nil, true
	}
	n = DeltaLen(body)
	return int(v), body[:n], body[n:], n > 0
}

// ParseRun checks a body and counts its frames.
func ParseRun(start Short, body []byte) (Run, error) {
	run := Run{Start: start, Body: body}
	for len(body) > 0 {
		unchanged, delta, rest, ok := NextInRun(body)
		if run.Frames += unchanged + min(len(delta), 1); !ok || run.Frames > MaxRunFrames {
			return Run{}, ErrMalformed
		}
		body = rest
	}
	return run, nil
}

// Fragment is a part of one frame's delta that is too large for a packet.
type Fragment struct {
	Frame         Short
	Total, Offset int
	Data          []byte
}

// Stream says which stream a section is about: a lost seat's inputs, which a
// survivor forwards, or one of the constants below.
type Stream struct {
	Source uint8
	// Generation is the seat's incarnation, or the snapshot that a feed follows.
	Generation int32
}

const (
	// SourceOwn is the inputs of the peer that sends them.
	SourceOwn = 0x10
	// SourceFeed is the confirmed inputs of all players, for a spectator.
	SourceFeed = 0x11
)

// PieceKind tells the three sections about streams apart.
type PieceKind uint8

// The kinds of Piece.
const (
	PieceRun      = PieceKind(sectionRun)
	PieceFragment = PieceKind(sectionFragment)
	PieceAck      = PieceKind(sectionStreamAck)
)

// Piece is a section about a stream. An acknowledgement uses the Frame and
// Offset of Fragment, for the first byte that has not arrived.
type Piece struct {
	Kind   PieceKind
	Stream Stream
	Run    Run
	Fragment
}

func parsePiece(kind PieceKind, r *Reader) Piece {
	p := Piece{Kind: kind, Stream: Stream{uint8(r.Int(SourceFeed)), int32(r.Count())}}
	p.Frame = Short(r.Uint16())
	switch kind {
	case PieceRun:
		var err error
		if p.Run, err = ParseRun(p.Frame, r.Rest()); err != nil {
			r.Fail()
		}
	case PieceFragment:
		p.Total = r.Int(MaxDelta(MaxRecord))
		p.Offset = r.Int(p.Total)
		if p.Data = r.Rest(); len(p.Data) == 0 || p.Offset+len(p.Data) > p.Total {
			r.Fail()
		}
	case PieceAck:
		p.Offset = r.Int(MaxDelta(MaxRecord))
	}
	return p
}
