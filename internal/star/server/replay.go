package server

import (
	"io"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// Replay is a copy of a match's log, which any goroutine may write as a replay file. The file has the inputs
// and nothing that a player says of the state, so a game plays it from its own frame 0 to a result of its own.
type Replay struct {
	// Whole is set if the match is over, and the log begins at frame 0. Otherwise the file reads as one that
	// was cut short. It then has no frame at all if the first are lost, as they are beyond Config.LogLimit
	// and after most takeovers.
	Whole bool

	header replay.Header
	terms  wire.Terms
	log    [][]byte
}

// Replay copies the log. It returns nil if there is none: the match never began, or a predecessor ended it.
// The first frames stay in the log only with Config.KeepLog.
func (s *Server) Replay() *Replay {
	if s.log == nil || s.log.End() == 0 {
		return nil
	}
	terms := s.settings.Terms
	r := &Replay{terms: terms, header: replay.Header{
		Players: terms.Players, FPS: terms.FPS, KeyInterval: replay.MaxKeyInterval, Format: terms.Format(),
		MatchID: s.cfg.MatchID, GameVersion: terms.GameVersion, InputShape: terms.InputShape,
	}}
	if xxhash.Sum64String(s.settings.LongShape) == terms.ShapeHash {
		r.header.InputShape = s.settings.LongShape
	}
	if s.log.First() == 0 {
		r.Whole = s.phase == over
		r.log = s.log.Share()
	}
	return r
}

// Write writes the file.
func (r *Replay) Write(w io.Writer) error {
	file := replay.NewWriter(w, math.MaxInt)
	err := file.Begin(&r.header)
	if err == nil {
		err = r.writeRows(file)
	}
	if err != nil || !r.Whole {
		file.Cut()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return err
}

func (r *Replay) writeRows(file *replay.Writer) error {
	var record []byte
	return journal.Rows(slices.Concat(r.log...), &r.terms, func(f base.Frame, row *inputlog.Row) error {
		if f%replay.MaxKeyInterval == 0 {
			if err := file.Keyframe(f, contract.BlankKeyframe(), f == 0); err != nil {
				return err
			}
		}
		record = r.header.Format.AppendRow(record[:0], row)
		return file.Row(f, record)
	})
}
