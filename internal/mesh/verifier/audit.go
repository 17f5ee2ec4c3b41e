package verifier

import (
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
)

// Audit is a spectator's side of the comparison. Its host is always right.
type Audit struct {
	cfg  *contract.Config
	host session.Host
	game contract.Game

	health   desync.Health
	attempts desync.Attempts
	// asked is set from a request for a snapshot to the next Answered.
	asked bool
}

// NewAudit returns an audit that has compared nothing.
func NewAudit(cfg *contract.Config, host session.Host, game contract.Game) *Audit {
	return &Audit{cfg: cfg, host: host, game: game, health: desync.Unknown(), attempts: desync.NewAttempts(cfg, game)}
}

// Health is the outcome so far.
func (a *Audit) Health() desync.Health { return a.health }

// Check compares a frame with the host's checksum of it, and asks for a snapshot
// if they differ. An error means that the session cannot go on.
func (a *Audit) Check(l *session.Link, final driver.Final, theirs uint64) error {
	ours, err := a.game.Checksum(final.Cell)
	if err != nil {
		return err
	}
	a.health.Record(a.host, l, final.Frame, ours, theirs)
	if ours == theirs || !a.cfg.Repair || a.asked || !l.Running() {
		return nil
	}
	if err := a.attempts.Begin(final.Frame, l); err != nil {
		return err
	}
	a.asked = true
	l.Say(wire.Request(final.Frame))
	return nil
}

// Answered notes that a snapshot was loaded, or that none will come.
func (a *Audit) Answered() { a.asked = false }
