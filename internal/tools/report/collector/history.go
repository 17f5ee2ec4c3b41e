package collector

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/tools/report"
)

// Bounds on what is kept for reports.
const (
	maxKeptStates = 66
	maxKeptBytes  = 8 * report.MaxPart
	// A state that is saved in place may have no encoding, and is then reached from frame 0.
	keptPlay, keptPlayInPlace = time.Minute, 30 * time.Minute
)

// history keeps what a report may yet need: the compared states since the
// last that all agreed on, and the confirmed rows.
type history struct {
	driver.Tap
	cfg      *contract.Config
	game     Game
	interval base.Frame
	inPlace  bool

	states []keptState // oldest first
	spare  []keptState
	// first is the mark of frame 0, or nil.
	first []byte
}

// A keptState is a compared frame, as a keyframe and as it is compared.
type keptState struct {
	frame             base.Frame
	keyframe, checked []byte
}

func newHistory(cfg *contract.Config, g Game) *history {
	kept := keptPlay
	if cfg.InPlace {
		kept = keptPlayInPlace
	}
	h := &history{cfg: cfg, game: g, inPlace: cfg.InPlace, interval: base.Frame(cfg.SumInterval)}
	h.Tap = driver.NewTap(cfg, min(cfg.Frames(kept)+cfg.SumInterval, replay.MaxKeyInterval-1))
	return h
}

// release drops the states.
func (h *history) release() {
	h.states = nil
	h.spare = nil
}

// keep takes the final state of a compared frame. verified is the last on which all agreed.
func (h *history) keep(f base.Frame, cell synclayer.Cell, verified base.Frame) {
	h.forget(f, verified)
	var s keptState
	if last := len(h.spare) - 1; last >= 0 {
		s = h.spare[last]
		h.spare = h.spare[:last]
	}
	s.frame = f
	var keyErr, checkedErr error
	s.keyframe, keyErr = h.game.Encode(s.keyframe[:0], cell, contract.ForKeyframe)
	s.checked, checkedErr = h.game.Encode(s.checked[:0], cell, contract.ForDiagnosis)
	if keyErr != nil || checkedErr != nil {
		return // the report says that the state is not kept
	}
	h.states = append(h.states, s)
	if f == 0 && h.inPlace {
		sum, _ := h.game.Hash(cell) // it has just been encoded
		h.first = replay.AppendMark(nil, sum)
	}
}

// forget makes room for the state of frame f, after which no later one is right.
func (h *history) forget(f, verified base.Frame) {
	h.states = slices.DeleteFunc(h.states, func(s keptState) bool { return s.frame >= f })
	size := 0
	for _, s := range h.states {
		size += len(s.keyframe) + len(s.checked)
	}
	for len(h.states) > 1 && (h.states[1].frame <= verified || len(h.states) >= maxKeptStates || size > maxKeptBytes) {
		size -= len(h.states[0].keyframe) + len(h.states[0].checked)
		if len(h.spare) < maxKeptStates && size <= maxKeptBytes {
			h.spare = append(h.spare, h.states[0])
		}
		h.states = slices.Delete(h.states, 0, 1)
	}
}

func (h *history) at(f base.Frame) (keptState, bool) {
	i := slices.IndexFunc(h.states, func(s keptState) bool { return s.frame == f })
	if i < 0 {
		return keptState{}, false
	}
	return h.states[i], true
}

// fill gives a draft our state, and the way to it from the last one that agreed.
func (h *history) fill(d *draft, header *replay.Header) {
	if ours, ok := h.at(d.frame); ok {
		d.Ours.State = slices.Clone(ours.checked)
	} else {
		d.Omitted = append(d.Omitted, "our state was no longer kept")
	}
	start, ok := h.at(d.frame - h.interval)
	if !ok {
		d.Omitted = append(d.Omitted, "no earlier state is known to have agreed, so there are no inputs: the peers may have started from different states")
		return
	}
	d.Agreed = h.cfg.Shown(start.frame)
	if _, isMark := replay.ParseMark(start.keyframe); isMark {
		start = keptState{frame: 0, keyframe: h.first}
	}
	var row inputlog.Cursor
	if start.keyframe == nil || h.Rows.Next() < d.frame || h.Rows.Seek(&row, start.frame) != nil {
		d.Omitted = append(d.Omitted, fmt.Sprintf("the inputs from frame %d on were no longer kept", h.cfg.Shown(start.frame)))
		return
	}
	// A failure stays with the writer, until it is closed.
	d.replay = replay.NewWriter(&d.replayFile, 2*report.MaxPart)
	_ = d.replay.Begin(header)
	if h.cfg.First > 0 {
		d.replay.Open(&replay.Opening{First: h.cfg.First})
	}
	_ = d.replay.Keyframe(h.cfg.Shown(start.frame), start.keyframe, true)
	for f := start.frame; f < d.frame; f++ {
		_ = d.replay.Row(h.cfg.Shown(f), h.Rows.Read(&row))
	}
}
