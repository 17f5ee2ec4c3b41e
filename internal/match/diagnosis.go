package match

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// frameState is the encoded state of a frame.
type frameState struct {
	frame base.Frame
	state []byte
}

// evidenceLog keeps each compared state until every member's checksum for it
// has come, since its cell is reused long before.
type evidenceLog struct {
	kept  []frameState
	spare [][]byte
}

// maxEvidence bounds the states kept for a member whose checksums are late.
const maxEvidence = 64

func (e *evidenceLog) keep(game contract.Game, f base.Frame, cell synclayer.Cell) error {
	if len(e.kept) == maxEvidence {
		e.forget(e.kept[1].frame)
	}
	var buf []byte
	if last := len(e.spare) - 1; last >= 0 {
		buf, e.spare = e.spare[last][:0], e.spare[:last]
	}
	buf, err := game.Encode(buf, cell, contract.ForDiagnosis)
	e.kept = append(e.kept, frameState{f, buf})
	return err
}

func (e *evidenceLog) forget(before base.Frame) {
	for len(e.kept) > 0 && e.kept[0].frame < before {
		e.spare = append(e.spare, e.kept[0].state)
		e.kept = slices.Delete(e.kept, 0, 1)
	}
}

// diagnosis is both sides' states of the frame at which a desync was detected.
type diagnosis struct{ ours, theirs frameState }

// offerEvidence sends a member our state of a frame on which we disagree. It
// does the same for us.
func (m *Match) offerEvidence(l *link, f base.Frame) {
	i := slices.IndexFunc(m.evidence.kept, func(e frameState) bool { return e.frame == f })
	if i < 0 {
		m.violate(contract.AboutChecksum, false, "cannot diagnose frame %d: its state is no longer kept", f)
		return
	}
	state := m.evidence.kept[i].state
	l.verify.ours = frameState{f, slices.Clone(state)}
	l.queueSnapshot(forDiagnosis, f, append(parcelHeader(forDiagnosis, 0, nil), state...))
	m.diagnose(l)
}

func (m *Match) diagnose(l *link) {
	d := &l.verify.diagnosis
	if d.ours.state == nil || d.theirs.state == nil || d.ours.frame != d.theirs.frame {
		return
	}
	if differences, err := m.game.Diff(d.ours.state, d.theirs.state); err != nil {
		m.violate(contract.AboutState, true, "cannot diagnose frame %d with %s: %v", d.ours.frame, l, err)
	} else {
		l.event(contract.Event{Kind: contract.DesyncDiagnosed, Frame: d.ours.frame, Differences: differences})
	}
	*d = diagnosis{}
}
