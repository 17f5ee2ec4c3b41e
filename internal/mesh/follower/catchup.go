package follower

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// mostATick bounds the frames of one call, however cheap they are.
const mostATick = 2048

// Share returns how many frames to play now, at most Behind.
func (f *Follower) Share(now time.Duration) int {
	return f.budget.Share(now, f.cfg.Tick(), f.Behind(), driver.CatchUpFrames, mostATick)
}

// Played is the share of the rows since the last Restart that have been.
func (f *Follower) Played() float64 {
	switch total := f.rows.Next() - f.from; {
	case f.state != Following:
		return 0
	case total > 0:
		return float64(f.next.Frame-f.from) / float64(total)
	}
	return 1
}

// Arrears is how far it is from the end of the log, with a state in hand.
func (f *Follower) Arrears() session.Arrears {
	return session.Arrears{Received: 1, Played: f.Played(), Frame: f.next.Frame, Behind: f.Behind()}
}

// ByLog reports whether the last Restart was from the whole log.
func (f *Follower) ByLog() bool { return f.byLog }

// replay goes to Following with the log from frame 0, and the game's own state.
func (f *Follower) replay(from *session.Link, p *wire.Snapshot) error {
	if p.Frame > driver.MaxHistory {
		return from.BadSnapshot(codec.ErrMalformed)
	}
	f.rows.Reset(0, nil)
	if err := f.rows.AcceptAll(p.State, p.Frame, f); err != nil {
		return from.BadSnapshot(err)
	}
	_ = f.rows.Seek(&f.next.Cursor, 0) // the log has just been made to start there
	f.retraced = driver.RowHash{From: max(f.driver.RowHash().From, 0)}
	f.state = Following
	return f.retrace(from)
}

// retrace passes over the rows that the game has played already, from another peer's
// log or an earlier session's. It cannot go back, so they must be the same.
func (f *Follower) retrace(from *session.Link) error {
	played := f.driver.Current()
	if !f.byLog || f.next.Frame >= played {
		return nil
	}
	for f.next.Frame < min(played, f.rows.Next()) {
		counts := f.next.Frame >= f.retraced.From
		if row := f.next.Next(f.rows, f.cfg.Format); counts {
			f.retraced.Add(row)
		}
	}
	if f.next.Frame == played && f.retraced != f.driver.RowHash() {
		return fmt.Errorf("%w: %s has only the inputs to give, and the game has played other frames; start again from a fresh state", base.ErrSerialization, from)
	}
	return nil
}
