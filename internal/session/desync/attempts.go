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
	host session.Host
	game contract.Game

	count int
	// last is the frame of the newest desync.
	last base.Frame
	// cause is why the last snapshot was of no use, or nil.
	cause error
	// warned is set once the game has been told that no repair can work.
	warned bool
}

// NewAttempts returns a count of none.
func NewAttempts(cfg *contract.Config, host session.Host, game contract.Game) Attempts {
	return Attempts{cfg: cfg, host: host, game: game}
}

// Begin counts the desync at frame f, and reports whether to ask for a snapshot. If none can
// mend it, it tells the game, once. An error means that it is one desync too many.
func (a *Attempts) Begin(f base.Frame, with *session.Link) (ask bool, err error) {
	if err := a.game.Sendable(); err != nil {
		if !a.warned {
			a.host.Fail(contract.AboutState, "the desync at frame %d cannot be repaired, since that takes a snapshot: %v", f, err)
		}
		a.warned = true
		return false, nil
	}
	if int64(f-a.last) > int64(a.cfg.Frames(relapse))+4*int64(a.cfg.SumInterval) {
		a.count = 0
		a.cause = nil
	}
	a.count++
	a.last = f
	if a.count <= MaxRepairs {
		return true, nil
	}
	err = fmt.Errorf("%w: frame %d differs from %s again after %d repairs", base.ErrMismatchedChecksum, f, with, MaxRepairs)
	if a.cause != nil {
		return false, fmt.Errorf("%w; the last failed: %w", err, a.cause)
	}
	return false, fmt.Errorf("%w; the game is not deterministic, or keeps state outside its state type", err)
}
