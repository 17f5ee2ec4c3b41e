package wire

import (
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
)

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
	Run    codec.Run
	codec.Fragment
}

// Store adds a piece that is a run or a fragment to its stream's log.
func (p *Piece) Store(log *inputlog.Log, bounds inputlog.Bounds, sink inputlog.Sink) error {
	if p.Kind == PieceRun {
		return log.AcceptRun(&p.Run, bounds, sink)
	}
	return log.AcceptFragment(&p.Fragment, bounds, sink)
}

func parsePiece(kind PieceKind, r *codec.Reader) Piece {
	p := Piece{Kind: kind, Stream: Stream{uint8(r.Int(SourceFeed)), int32(r.Count())}}
	p.Frame = codec.Short(r.Uint16())
	switch kind {
	case PieceRun:
		if !p.Run.Parse(p.Frame, r.Rest()) {
			r.Fail()
		}
	case PieceFragment:
		p.Total = r.Int(codec.MaxDelta(codec.MaxRecord))
		p.Offset = r.Int(p.Total)
		p.Data = r.Rest()
		if len(p.Data) == 0 || p.Offset+len(p.Data) > p.Total {
			r.Fail()
		}
	case PieceAck:
		p.Offset = r.Int(codec.MaxDelta(codec.MaxRecord))
	}
	return p
}
