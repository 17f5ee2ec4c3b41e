// Package rewind lets a spectator pause a live match, and go back in it.
package rewind

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// keptStates is about how many states are kept, however long the history.
const keptStates = 16

// Slot numbers a place where the game saves a state for a tape, beside the driver's cells.
type Slot int

// Game receives a tape's requests.
type Game interface {
	synclayer.Game
	// SaveFirst puts the save before the other requests of this call.
	SaveFirst(f base.Frame, slot Slot)
	LoadSlot(f base.Frame, slot Slot)
}

// A Tape is what a spectator has played, and where the picture is in that. The session
// stands at the tape's end, and is only polled while the picture is before it.
type Tape struct {
	driver.Tap
	game    Game
	format  inputlog.Format
	history base.Frame

	stops []stop // oldest first; the rows reach back to each
	spare []Slot

	// past is the picture's place while it is before the session's frame. Otherwise its Frame is null.
	past            driver.Reader
	shifted, paused bool
	// target is that of a seek, or null. The largest frame stands for the newest.
	target base.Frame
}

// A stop is a saved state that a seek can start from.
type stop struct {
	frame base.Frame
	slot  Slot
}

// NewTape returns one of Config.Rewind frames. The caller makes it the configuration's recorder.
func NewTape(cfg *contract.Config, game Game) *Tape {
	t := &Tape{game: game, format: cfg.Format, history: base.Frame(cfg.Rewind), target: base.NullFrame}
	t.Tap = driver.NewTap(cfg, cfg.Rewind+2*int(t.gap())+2*max(replay.MaxAdvances, cfg.CatchupSpeed))
	t.past = driver.Reader{Cursor: inputlog.Cursor{Frame: base.NullFrame}, Row: inputlog.NewRow(cfg.Players)}
	return t
}

// gap is the least number of frames between stops.
func (t *Tape) gap() base.Frame { return (t.history + keptStates - 1) / keptStates }

// Past is the picture's frame, if that is before the session's. A nil tape has none.
func (t *Tape) Past() (f base.Frame, inPast bool) {
	if t == nil {
		return base.NullFrame, false
	}
	return t.past.Frame, t.past.Frame != base.NullFrame
}

// First is the oldest frame that a picture at frame here can go back to.
func (t *Tape) First(here base.Frame) base.Frame {
	if t == nil || len(t.stops) == 0 {
		return here
	}
	return min(here, t.stops[0].frame)
}

// Live is false from Pause or Seek until ReturnToLive has caught up.
func (t *Tape) Live() bool { return t == nil || !t.shifted }

// Seeking reports whether the frame given to Seek, or the newest, is yet to be reached.
func (t *Tape) Seeking() bool { return t != nil && t.target != base.NullFrame }

// Pause holds the picture.
func (t *Tape) Pause() {
	t.shifted = true
	t.paused = true
}

// Resume lets it go on from where it is.
func (t *Tape) Resume() { t.paused = false }

// Seek sends it to a frame from First on.
func (t *Tape) Seek(f base.Frame) {
	t.shifted = true
	t.target = f
}

// ReturnToLive sends it to the newest.
func (t *Tape) ReturnToLive() {
	t.paused = false
	t.target = base.MaxFrame
}

// Step is what one call does while the picture is not live.
type Step uint8

// The steps.
const (
	Hold    Step = iota // nothing
	Replay              // call Replay
	Advance             // the session plays new frames
)

// Next chooses the step for a picture at frame here, and for Advance how many frames. One
// that is behind the match by all of the history is no longer paused.
func (t *Tape) Next(here base.Frame, behind int) (step Step, frames int) {
	if behind >= int(t.history) {
		t.paused = false
	}
	switch _, inPast := t.Past(); {
	case t.target == here || t.paused && !t.Seeking():
		return Hold, 0
	case inPast || t.Seeking() && t.target < here:
		return Replay, 0
	case t.Seeking():
		return Advance, int(min(t.target-here, replay.MaxAdvances))
	}
	return Advance, 1
}

// Arrive ends a seek that has reached its frame.
func (t *Tape) Arrive(here base.Frame, behind int) {
	switch {
	case t.target == base.MaxFrame && behind == 0:
		t.shifted = false
		t.target = base.NullFrame
	case t.target == here:
		t.target = base.NullFrame
	}
}

// Restart forgets all before a frame that the session has jumped to.
func (t *Tape) Restart(current base.Frame) {
	t.dropStops(len(t.stops))
	t.Rows.Reset(current, nil)
	t.target = base.NullFrame
}

// Follow takes a call in which the session has played from one frame to another, and adds
// a save if a stop is due.
func (t *Tape) Follow(from, current base.Frame) {
	if n := len(t.stops); n > 0 && from < t.stops[n-1].frame+t.gap() {
		return
	}
	for len(t.stops) > 1 && t.stops[1].frame <= from-t.history {
		t.dropStops(1)
	}
	// The rows before this frame will be forgotten by the time of the next stop.
	oldest := current + t.gap() - base.Frame(t.Rows.Capacity())
	for len(t.stops) > 0 && t.stops[0].frame < oldest {
		t.dropStops(1)
	}
	slot := Slot(len(t.stops))
	if last := len(t.spare) - 1; last >= 0 {
		slot = t.spare[last]
		t.spare = t.spare[:last]
	}
	t.stops = append(t.stops, stop{from, slot})
	t.game.SaveFirst(from, slot)
}

func (t *Tape) dropStops(n int) {
	for _, s := range t.stops[:n] {
		t.spare = append(t.spare, s.slot)
	}
	t.stops = slices.Delete(t.stops, 0, n)
}

// Replay makes one call's requests for a picture at frame here that is in the past, or
// is going there. The session stands at end.
func (t *Tape) Replay(here, end base.Frame) {
	until, hurried := here+1, t.Seeking()
	if hurried {
		until = min(t.target, end)
		t.loadStop(here, until)
	}
	for n := 0; t.past.Frame != base.NullFrame && n < replay.MaxAdvances && t.past.Frame < until; n++ {
		f := t.past.Frame
		driver.Play(t.game, f, t.past.Next(t.Rows, t.format), hurried)
	}
	if t.past.Frame == end {
		t.past.Frame = base.NullFrame
	}
}

// loadStop goes to the last stop on the way to a frame, unless playing on from here is quicker.
func (t *Tape) loadStop(here, until base.Frame) {
	for _, s := range slices.Backward(t.stops) {
		if s.frame > until {
			continue
		}
		if (until < here || s.frame > here) && t.Rows.Seek(&t.past.Cursor, s.frame) == nil {
			t.game.LoadSlot(s.frame, s.slot)
		}
		return
	}
}
