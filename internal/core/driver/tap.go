package driver

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
)

// A Tap keeps the latest confirmed rows on their way to the session's recorder.
type Tap struct {
	recorder contract.Recorder // may be nil
	// Rows has no gap: it starts afresh after a snapshot.
	Rows *inputlog.Log
}

// NewTap keeps so many rows. The caller makes it the configuration's recorder.
func NewTap(cfg *contract.Config, frames int) Tap {
	return Tap{recorder: cfg.Recorder, Rows: inputlog.New(frames, cfg.Format.MaxRecord(cfg.Players))}
}

// Keyframe implements contract.Recorder.
func (t *Tap) Keyframe(f base.Frame, state []byte, origin bool) {
	if t.recorder != nil {
		t.recorder.Keyframe(f, state, origin)
	}
}

// Row implements contract.Recorder.
func (t *Tap) Row(f base.Frame, row []byte) {
	if t.recorder != nil {
		t.recorder.Row(f, row)
	}
	if f != t.Rows.Next() {
		t.Rows.Reset(f, nil)
	}
	t.Rows.Append(row)
}
