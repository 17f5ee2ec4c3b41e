package verifier

import (
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// Audit is a spectator's side of the comparison. Its host is always right.
type Audit struct {
	peer.Parts
	health Health
	tries  tries
	// asked is set from a request for a snapshot to the next Answered.
	asked bool
}

// NewAudit returns an audit that has compared nothing.
func NewAudit(parts peer.Parts) *Audit { return &Audit{Parts: parts, health: pending} }

// Health is the outcome so far.
func (a *Audit) Health() Health { return a.health }

// Check compares a frame with the host's checksum of it, and asks for a snapshot
// if they differ. An error means that the session cannot go on.
func (a *Audit) Check(host *peer.Link, final driver.Final, theirs uint64) error {
	ours, err := a.Game.Checksum(final.Cell)
	if err != nil {
		return err
	}
	a.health.record(&a.Parts, host, final.Frame, ours, theirs)
	if ours == theirs || !a.Config.Repair || a.asked || !host.Running() || !a.tries.canRepair(&a.Parts, final.Frame) {
		return nil
	}
	if err := a.tries.add(a.Config, final.Frame, host); err != nil {
		return err
	}
	a.asked = true
	host.Say(wire.Request(final.Frame))
	return nil
}

// Answered notes that a snapshot was loaded, or that none will come.
func (a *Audit) Answered() { a.asked = false }
