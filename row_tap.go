package rollback

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
)

// A rowTap keeps the latest confirmed rows on their way to the session's recorder.
// It implements contract.Recorder.
type rowTap struct {
	recorder contract.Recorder // may be nil
	// rows has no gap: it starts afresh after a snapshot.
	rows *inputlog.Log
}

// newRowTap keeps so many rows. The caller makes it the configuration's recorder.
func newRowTap(cfg *contract.Config, frames int) rowTap {
	return rowTap{recorder: cfg.Recorder, rows: inputlog.New(frames, cfg.Format.MaxRecord(cfg.Players))}
}

func (t *rowTap) Keyframe(f base.Frame, state []byte, origin bool) {
	if t.recorder != nil {
		t.recorder.Keyframe(f, state, origin)
	}
}

func (t *rowTap) Row(f base.Frame, row []byte) {
	if t.recorder != nil {
		t.recorder.Row(f, row)
	}
	if f != t.rows.Next() {
		t.rows.Reset(f, nil)
	}
	t.rows.Append(row)
}
