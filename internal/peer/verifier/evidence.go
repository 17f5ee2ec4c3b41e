package verifier

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// frameState is the encoded state of a frame.
type frameState struct {
	frame base.Frame
	state []byte
}

// evidenceLog keeps each compared state until every member's checksum for it
// has come, since its cell is reused long before.
type evidenceLog struct {
	kept  []frameState // oldest first
	spare [][]byte
}

// maxEvidence bounds the states kept for a member whose checksums are late.
const maxEvidence = 64

func (e *evidenceLog) keep(game contract.Game, final driver.Final) error {
	if len(e.kept) == maxEvidence {
		e.forget(e.kept[1].frame)
	}
	var buf []byte
	if last := len(e.spare) - 1; last >= 0 {
		buf = e.spare[last][:0]
		e.spare = e.spare[:last]
	}
	buf, err := game.Encode(buf, final.Cell, contract.ForDiagnosis)
	e.kept = append(e.kept, frameState{final.Frame, buf})
	return err
}

// find returns the state of a frame, or nil.
func (e *evidenceLog) find(f base.Frame) []byte {
	if i := slices.IndexFunc(e.kept, func(kept frameState) bool { return kept.frame == f }); i >= 0 {
		return e.kept[i].state
	}
	return nil
}

func (e *evidenceLog) forget(before base.Frame) {
	for len(e.kept) > 0 && e.kept[0].frame < before {
		e.spare = append(e.spare, e.kept[0].state)
		e.kept = slices.Delete(e.kept, 0, 1)
	}
}

// diagnosis is both sides' states of the frame at which a desync was detected.
type diagnosis struct {
	ours, theirs frameState
	// build is theirs, or empty.
	build string
}

// offerEvidence sends a member our state of a frame on which we disagree. It
// does the same for us.
func (v *Verifier) offerEvidence(m *member, f base.Frame) {
	if v.holdEvidence(m, f) {
		v.sendEvidence(m.Link, m.ours)
		v.diagnose(m)
	}
}

// holdEvidence keeps our state of a frame until the member's has come, and reports whether it could.
func (v *Verifier) holdEvidence(m *member, f base.Frame) bool {
	state := v.evidence.find(f)
	if state == nil {
		v.Warn(contract.AboutChecksum, "cannot diagnose frame %d: its state is no longer kept", f)
		return false
	}
	m.ours = frameState{f, slices.Clone(state)}
	return true
}

func (v *Verifier) sendEvidence(l *peer.Link, e frameState) {
	if v.Config.Build != "" {
		l.Say(wire.Build(v.Config.Build))
	}
	parcel := wire.Parcel{Purpose: wire.ForDiagnosis, State: e.state}
	l.Offer(parcel.Purpose, e.frame, parcel.Append(nil))
}

func (v *Verifier) diagnose(m *member) {
	d := m.diagnosis
	if d.ours.state == nil || d.theirs.state == nil || d.ours.frame != d.theirs.frame {
		return
	}
	m.diagnosis = diagnosis{}
	differences, err := v.Game.Diff(d.ours.state, d.theirs.state)
	if err != nil {
		v.Fail(contract.AboutState, "cannot diagnose frame %d with %s: %v", d.ours.frame, m.Link, err)
		return
	}
	evidence := contract.Evidence{State: d.theirs.state, Build: d.build}
	m.Tell(contract.Event{Kind: contract.DesyncDiagnosed, Frame: d.ours.frame, Differences: differences, Evidence: evidence})
}

// HearBuild takes a member's description of itself, which goes with its next evidence.
func (v *Verifier) HearBuild(l *peer.Link, build string) {
	if m := v.member(l); m != nil {
		m.build = build
	}
}
