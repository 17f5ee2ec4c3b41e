package desync

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// frameState is the encoded state of a frame.
type frameState struct {
	frame base.Frame
	state []byte
}

// maxEvidence bounds the states kept for a peer whose checksums are late.
const maxEvidence = 64

// Evidence keeps each compared state until the others' checksums for it have come, since
// its cell is reused long before. With a peer's state, it names the fields that differ.
type Evidence struct {
	// build describes this program, or is empty.
	build string
	host  session.Host
	game  contract.Game

	kept  []frameState // oldest first
	spare [][]byte
}

// NewEvidence returns one that keeps nothing yet.
func NewEvidence(build string, host session.Host, game contract.Game) *Evidence {
	return &Evidence{build: build, host: host, game: game}
}

// Keep encodes the state of a compared frame.
func (e *Evidence) Keep(final driver.Final) error {
	if len(e.kept) == maxEvidence {
		e.Forget(e.kept[1].frame)
	}
	var buf []byte
	if last := len(e.spare) - 1; last >= 0 {
		buf = e.spare[last][:0]
		e.spare = e.spare[:last]
	}
	buf, err := e.game.Encode(buf, final.Cell, contract.ForDiagnosis)
	e.kept = append(e.kept, frameState{final.Frame, buf})
	return err
}

// find returns the state of a frame, or nil.
func (e *Evidence) find(f base.Frame) []byte {
	if i := slices.IndexFunc(e.kept, func(kept frameState) bool { return kept.frame == f }); i >= 0 {
		return e.kept[i].state
	}
	return nil
}

// Forget drops the states before a frame.
func (e *Evidence) Forget(before base.Frame) {
	for len(e.kept) > 0 && e.kept[0].frame < before {
		e.spare = append(e.spare, e.kept[0].state)
		e.kept = slices.Delete(e.kept, 0, 1)
	}
}

// Send gives a peer our state of a compared frame, and reports whether it is still kept.
func (e *Evidence) Send(l *session.Link, f base.Frame) bool {
	state := e.find(f)
	if state == nil {
		return false
	}
	if e.build != "" {
		l.Say(wire.Build(e.build))
	}
	snap := wire.Snapshot{Purpose: wire.ForDiagnosis, State: state}
	l.Offer(snap.Purpose, f, snap.Append(nil))
	return true
}

// Diagnosis is both sides' states of the frame at which a desync with one peer was detected.
type Diagnosis struct {
	ours, theirs frameState
	// Build is the peer's description of itself, which comes before its state, or is empty.
	Build string
}

// Pending reports whether it has our state, and waits for the peer's.
func (d *Diagnosis) Pending() bool { return d.ours.state != nil }

// TakeOurs puts our state of a frame in a diagnosis.
func (e *Evidence) TakeOurs(d *Diagnosis, l *session.Link, f base.Frame) {
	state := e.find(f)
	if state == nil {
		e.host.Warn(contract.AboutChecksum, "cannot diagnose frame %d: its state is no longer kept", l.Shown(f))
		return
	}
	d.ours = frameState{f, slices.Clone(state)}
	e.diagnose(d, l)
}

// TakeTheirs puts the peer's there.
func (e *Evidence) TakeTheirs(d *Diagnosis, l *session.Link, p *wire.Snapshot) {
	d.theirs = frameState{p.Frame, p.State}
	e.diagnose(d, l)
}

// diagnose tells the game which fields differ, once both states are there.
func (e *Evidence) diagnose(pending *Diagnosis, l *session.Link) {
	d := *pending
	if d.ours.state == nil || d.theirs.state == nil || d.ours.frame != d.theirs.frame {
		return
	}
	*pending = Diagnosis{}
	differences, err := e.game.Diff(d.ours.state, d.theirs.state)
	if err != nil {
		e.host.Fail(contract.AboutState, "cannot diagnose frame %d with %s: %v", l.Shown(d.ours.frame), l, err)
		return
	}
	evidence := contract.Evidence{State: d.theirs.state, Build: d.Build}
	l.Tell(contract.Event{Kind: contract.DesyncDiagnosed, Frame: d.ours.frame, Differences: differences, Evidence: evidence})
}
