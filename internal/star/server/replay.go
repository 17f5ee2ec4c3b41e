package server

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/link/parcel"
	"github.com/rollback/rollback/internal/link/snapshot"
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
	// parcel is nil unless the match began with a save or content.
	parcel     *snapshot.Copy
	stateLimit int
}

// Replay copies the log. It returns nil if there is none: the match never began, or a predecessor ended it.
// The first frames stay in the log only with Config.KeepLog.
func (s *Server) Replay() *Replay {
	if s.log == nil || s.log.End() == 0 {
		return nil
	}
	terms := s.settings.Terms
	r := &Replay{terms: terms, stateLimit: s.cfg.SnapshotLimit, header: replay.Header{
		Players: terms.Players, FPS: terms.FPS, KeyInterval: replay.MaxKeyInterval, Format: terms.Format(),
		MatchID: s.cfg.MatchID, GameVersion: terms.GameVersion, InputShape: terms.InputShape,
	}}
	if xxhash.Sum64String(s.settings.LongShape) == terms.ShapeHash {
		r.header.InputShape = s.settings.LongShape
	}
	if s.opening.Whole() {
		r.parcel = s.opening.Copy()
	}
	if s.log.First() == 0 && (r.parcel != nil || !s.opening.expected) {
		r.Whole = s.phase == over
		r.log = s.log.Share()
	}
	return r
}

// Write writes the file.
func (r *Replay) Write(w io.Writer) error {
	save, opening, err := r.unpack()
	if err != nil {
		return err
	}
	header := r.header
	if save != nil {
		header.StateShape = save.StateShape
	}
	file := replay.NewWriter(w, math.MaxInt)
	if err = file.Begin(&header); err == nil {
		if !opening.Blank() {
			file.Open(&opening)
		}
		err = r.writeRows(file, save, opening.First)
	}
	if err != nil || !r.Whole {
		file.Cut()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return err
}

// unpack returns what the match began with.
func (r *Replay) unpack() (*replay.Save, replay.Opening, error) {
	if r.parcel == nil {
		return nil, replay.Opening{}, nil
	}
	data, err := parcel.NewUnpacker().Work(r.parcel, math.MaxInt)
	if err != nil {
		return nil, replay.Opening{}, fmt.Errorf("%w: the match's save or content: %w", replay.ErrDamaged, err)
	}
	return replay.ParseParcel(data, r.stateLimit)
}

func (r *Replay) writeRows(file *replay.Writer, save *replay.Save, first base.Frame) error {
	var record []byte
	return journal.Rows(slices.Concat(r.log...), &r.terms, func(f base.Frame, row *inputlog.Row) error {
		switch {
		case f == 0 && save != nil:
			if !save.Lead(file, &r.header, contract.BlankKeyframe()) {
				return fmt.Errorf("%w: the match went on from inputs of %d players, and has %d", replay.ErrIncompatible, save.Players, r.header.Players)
			}
		case f%replay.MaxKeyInterval == 0:
			if err := file.Keyframe(first+f, contract.BlankKeyframe(), f == 0); err != nil {
				return err
			}
		}
		record = r.header.Format.AppendRow(record[:0], row)
		return file.Row(first+f, record)
	})
}
