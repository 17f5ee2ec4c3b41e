package server

import (
	"slices"

	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// earlyPieces is the runs of a player's stream that have overtaken the one before them. A backlog of
// large inputs goes in several packets at once, and would never clear if only those that came in order counted.
type earlyPieces []codec.Run // by their starts

// store is Piece.Store. It keeps a run that comes after a gap, and stores those that then follow.
func (e *earlyPieces) store(piece *wire.Piece, log *inputlog.Log, bounds inputlog.Bounds, sink inputlog.Sink) error {
	ahead := func(run codec.Run) int { return int(codec.Expand(run.Start, log.Next()) - log.Next()) }
	if run := piece.Run; piece.Kind == wire.PieceRun && ahead(run) > 0 {
		i, held := slices.BinarySearchFunc(*e, run, func(a, b codec.Run) int { return ahead(a) - ahead(b) })
		if !held && len(*e) < protocol.MaxStreamPackets && ahead(run) <= recordsPerTick {
			run.Body = slices.Clone(run.Body)
			*e = slices.Insert(*e, i, run)
		}
		return nil
	}
	err := piece.Store(log, bounds, sink)
	for err == nil && len(*e) > 0 && ahead((*e)[0]) <= 0 {
		err = log.AcceptRun(&(*e)[0], bounds, sink)
		*e = slices.Delete(*e, 0, 1)
	}
	return err
}
