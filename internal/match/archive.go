package match

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
)

// archive is the old states that a delayed broadcast starts late spectators
// from. Without it, each would wait out the whole delay before seeing anything.
type archive struct {
	every  base.Frame // 0 if none are kept
	next   base.Frame
	states []frameState // oldest first
}

// archiveStates is about how many are kept, however long the delay.
const archiveStates = 8

func (m *Match) startArchive() {
	if m.cfg.LateSpectators > 0 && m.cfg.BroadcastDelay > 0 {
		m.archive.every = base.Frame(m.cfg.Frames(max(m.cfg.BroadcastDelay/archiveStates, 5*time.Second)))
	}
}

// serviceArchive keeps another state if one is due, and forgets those that a
// newer one can stand in for.
func (m *Match) serviceArchive() {
	a := &m.archive
	if !m.started || m.layer.Collected() < a.next || !m.game.Fulfilled() {
		return
	}
	f, cell := m.layer.Stable()
	if f < max(a.next, m.rows.First()) {
		m.wantSave = m.cfg.Window == 0
		return
	}
	var buf []byte
	for len(a.states) > 1 && a.states[1].frame <= m.released() {
		buf, a.states = a.states[0].state[:0], slices.Delete(a.states, 0, 1)
	}
	m.rows.Reserve(m.cfg.Frames(backlog+m.cfg.BroadcastDelay) + 2*int(a.every))
	a.next = f + a.every
	if state, err := m.game.Encode(buf, cell, contract.ForSnapshot); err == nil {
		a.states = append(a.states, frameState{f, state})
	}
}

// at returns the newest state from a frame on that spectators may see by now.
func (a *archive) at(from, released base.Frame) (frameState, bool) {
	for _, e := range slices.Backward(a.states) {
		if e.frame <= released && e.frame >= from {
			return e, true
		}
	}
	return frameState{}, false
}
