package desync

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/session"
)

// A desync that needs more than MaxRepairs, each within relapse of the one
// before, is not going to go away.
const (
	MaxRepairs = 3
	relapse    = 30 * time.Second
)

// Attempts counts the repairs that did not last.
type Attempts struct {
	cfg  *contract.Config
	game contract.Game

	count int
	// last is the frame of the newest desync.
	last base.Frame
	// cause is why the last snapshot was of no use, or nil.
	cause error
}

// NewAttempts returns a count of none.
func NewAttempts(cfg *contract.Config, game contract.Game) Attempts {
	return Attempts{cfg: cfg, game: game}
}

// Begin counts the desync at frame f, before a request for a snapshot. An error means that
// none can mend it, or that it is one desync too many.
func (a *Attempts) Begin(f base.Frame, with *session.Link) error {
	if f == 0 {
		return DifferentStart(with)
	}
	if err := a.game.Sendable(); err != nil {
		return fmt.Errorf("%w: frame %d differs from %s, and cannot be repaired: %w", base.ErrMismatchedChecksum, with.Shown(f), with, err)
	}
	if int64(f-a.last) > int64(a.cfg.Frames(relapse))+4*int64(a.cfg.SumInterval) {
		a.count = 0
		a.cause = nil
	}
	a.count++
	a.last = f
	if a.count <= MaxRepairs {
		return nil
	}
	err := fmt.Errorf("%w: frame %d differs from %s again after %d repairs", base.ErrMismatchedChecksum, with.Shown(f), with, MaxRepairs)
	if a.cause != nil {
		return fmt.Errorf("%w; the last failed: %w", err, a.cause)
	}
	return fmt.Errorf("%w; the game is not deterministic, or keeps state outside its state type", err)
}

// DifferentStart is the error of a session whose frame 0 is not a peer's. No repair is tried, since
// what made the states differ, such as a level or a table, would make them differ again.
func DifferentStart(with *session.Link) error {
	return fmt.Errorf("%w: we and %s started from different states; check that both have the same version, level, seed and mods", base.ErrMismatchedChecksum, with)
}
