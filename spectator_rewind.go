package rollback

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/core/vault"
)

const (
	maxRewind = time.Hour
	// rewindStates is about how many states are kept, however long the history.
	rewindStates = 16
)

var errPausedByViewer = fmt.Errorf("%w: the spectator has paused", ErrPredictionThreshold)

// WithRewind lets a spectator pause, and go back by up to so much of the match, at
// most an hour; see [SpectatorSession.Pause]. It keeps those inputs, and up to 18
// saved states. The host is not involved. The default is 0, which allows neither.
func (b *SessionBuilder[I, S]) WithRewind(history time.Duration) *SessionBuilder[I, S] {
	b.rewind = history
	return b
}

// Pause holds the picture while the match goes on: AdvanceFrame keeps receiving,
// and returns a waiting error. Keep calling it. A spectator that has fallen behind
// by all of its history plays on by itself. Pause needs [SessionBuilder.WithRewind].
func (s *SpectatorSession[I, S]) Pause() error {
	if err := s.checkRewind(); err != nil {
		return err
	}
	s.tape.shifted = true
	s.tape.paused = true
	return nil
}

// Resume ends a pause. The spectator plays on at normal speed, and stays behind the match.
func (s *SpectatorSession[I, S]) Resume() {
	if s.tape != nil {
		s.tape.paused = false
	}
}

// Seek makes the next calls lead to a frame within SeekRange, at up to 64 frames a
// call. Frames that were played before are marked Resimulated on the way. A paused
// spectator stays paused there, and any other plays on from there.
func (s *SpectatorSession[I, S]) Seek(frame Frame) error {
	if err := s.checkRewind(); err != nil {
		return err
	}
	if first, last := s.SeekRange(); frame < first || frame > last {
		return fmt.Errorf("%w: cannot seek to frame %d; the spectator has %d to %d", ErrInvalidFrame, frame, first, last)
	}
	s.tape.shifted = true
	s.tape.target = base.Frame(frame)
	return nil
}

// ReturnToLive ends a pause or a rewind, and hurries to the newest frame.
func (s *SpectatorSession[I, S]) ReturnToLive() {
	if !s.Live() {
		s.tape.paused = false
		s.tape.target = base.MaxFrame
	}
}

// SeekRange is the oldest frame that the spectator can go back to, and the newest
// that has arrived. A snapshot, as after a repair or from a new host, starts it afresh,
// and so does catching up by the log.
func (s *SpectatorSession[I, S]) SeekRange() (first, last Frame) {
	first = s.CurrentFrame()
	if s.tape != nil && len(s.tape.stops) > 0 {
		first = min(first, Frame(s.tape.stops[0].frame))
	}
	return first, s.CurrentFrame() + Frame(s.FramesBehindHost())
}

// Seeking reports whether the frame given to Seek, or the newest, is yet to be reached.
func (s *SpectatorSession[I, S]) Seeking() bool {
	return s.tape != nil && s.tape.target != base.NullFrame
}

// Live is false from Pause or Seek until ReturnToLive has caught up.
func (s *SpectatorSession[I, S]) Live() bool { return s.tape == nil || !s.tape.shifted }

func (s *SpectatorSession[I, S]) checkRewind() error {
	switch {
	case s.tape == nil:
		return fmt.Errorf("%w: only a spectator that is built WithRewind can pause or seek", ErrInvalidRequest)
	case s.CurrentState() == StateEnded:
		return s.net.endedError()
	case s.CurrentState() == StateSynchronizing:
		return fmt.Errorf("%w: the spectator has no frame yet", ErrNotSynchronized)
	}
	return nil
}

// A tape is what a spectator has played, and where its viewer is in that. The
// engine stands at the tape's end, and is only polled while the viewer is before it.
type tape[I, S any] struct {
	rowTap
	game    *game[I, S]
	format  inputlog.Format
	history base.Frame

	stops []stop[S] // oldest first; rows reaches back to each
	spare []*vault.Cell[S]

	// past is the viewer's place while it is before the engine's frame. Otherwise its Frame is null.
	past            driver.Reader
	shifted, paused bool
	// target is that of a seek, or null. The largest frame stands for the newest.
	target base.Frame
}

// A stop is a saved state that a seek can start from.
type stop[S any] struct {
	frame base.Frame
	cell  *vault.Cell[S]
}

// newTape comes after record, since it reads the confirmed rows as a recorder does.
func newTape[I, S any](history time.Duration, cfg *contract.Config, g *game[I, S]) *tape[I, S] {
	if history == 0 {
		return nil
	}
	cfg.Rewind = cfg.Frames(history)
	t := &tape[I, S]{game: g, format: cfg.Format, history: base.Frame(cfg.Rewind), target: base.NullFrame}
	t.rowTap = newRowTap(cfg, cfg.Rewind+2*int(t.gap())+2*max(replay.MaxAdvances, cfg.CatchupSpeed))
	t.past = driver.Reader{Cursor: inputlog.Cursor{Frame: base.NullFrame}, Row: inputlog.NewRow(cfg.Players)}
	cfg.Recorder = t
	return t
}

// gap is the least number of frames between stops.
func (t *tape[I, S]) gap() base.Frame { return (t.history + rewindStates - 1) / rewindStates }

func (t *tape[I, S]) inPast() bool { return t != nil && t.past.Frame != base.NullFrame }

// follow sees the requests that the engine has made, and adds a save when a stop is due.
// Frames that will not be logged, as in a join by the log, start it afresh like a snapshot.
func (t *tape[I, S]) follow(current base.Frame, logged bool) {
	g := t.game
	if g.requests[0].FromSnapshot || !logged {
		t.dropStops(len(t.stops))
		t.rows.Reset(current, nil)
		t.target = base.NullFrame
		return
	}
	from := base.Frame(g.requests[0].Frame)
	if n := len(t.stops); n > 0 && from < t.stops[n-1].frame+t.gap() {
		return
	}
	for len(t.stops) > 1 && t.stops[1].frame <= from-t.history {
		t.dropStops(1)
	}
	// The rows before this frame will be forgotten by the time of the next stop.
	oldest := current + t.gap() - base.Frame(t.rows.Capacity())
	for len(t.stops) > 0 && t.stops[0].frame < oldest {
		t.dropStops(1)
	}
	if len(t.spare) == 0 {
		t.spare = append(t.spare, g.vault.NewCell())
	}
	cell := t.spare[len(t.spare)-1]
	t.spare = t.spare[:len(t.spare)-1]
	t.stops = append(t.stops, stop[S]{from, cell})
	g.saveIn(cell, from, false)
	last := len(g.requests) - 1
	g.requests = slices.Insert(g.requests[:last], 0, g.requests[last])
}

func (t *tape[I, S]) dropStops(n int) {
	for _, s := range t.stops[:n] {
		t.spare = append(t.spare, s.cell)
	}
	t.stops = slices.Delete(t.stops, 0, n)
}

// replay makes one call's requests for a viewer at frame here who is in the past, or
// is going there. The engine stands at end.
func (t *tape[I, S]) replay(here, end base.Frame) {
	until, hurried := here+1, t.target != base.NullFrame
	if hurried {
		until = min(t.target, end)
		for _, s := range slices.Backward(t.stops) {
			if s.frame > until {
				continue
			}
			if (until < here || s.frame > here) && t.rows.Seek(&t.past.Cursor, s.frame) == nil {
				t.game.request(LoadGameState, s.frame).Cell = (*GameStateCell[S])(s.cell)
			}
			break
		}
	}
	for n := 0; t.inPast() && n < replay.MaxAdvances && t.past.Frame < until; n++ {
		f := t.past.Frame
		driver.Play(t.game, f, t.past.Next(t.rows, t.format), hurried)
	}
	if t.past.Frame == end {
		t.past.Frame = base.NullFrame
	}
}

// advanceShifted is AdvanceFrame for a viewer who has paused or gone back.
func (s *SpectatorSession[I, S]) advanceShifted() ([]Request[I, S], error) {
	t, engine, here := s.tape, s.spectator, base.Frame(s.CurrentFrame())
	defer s.arrive()
	if s.FramesBehindHost() >= int(t.history) {
		t.paused = false
	}
	waits := t.target == here || t.paused && !s.Seeking()
	if !waits && !t.inPast() && (!s.Seeking() || t.target > here) {
		engine.SetStride(1)
		if s.Seeking() {
			engine.SetStride(int(min(t.target-here, replay.MaxAdvances)))
		}
		return s.advanceEngine()
	}
	if err := s.net.game.skippedSave(); err != nil {
		return nil, err
	}
	s.net.poll() // which also hands the tape the rows of the last call
	s.net.game.begin()
	if s.CurrentState() == StateEnded {
		return nil, s.net.endedError()
	}
	if waits {
		return nil, errPausedByViewer
	}
	t.replay(here, engine.Current())
	return s.net.game.requests, nil
}

// arrive ends a seek that has reached its frame.
func (s *SpectatorSession[I, S]) arrive() {
	switch t := s.tape; {
	case t.target == base.MaxFrame && s.FramesBehindHost() == 0:
		t.shifted = false
		t.target = base.NullFrame
		s.spectator.SetStride(0)
	case t.target == base.Frame(s.CurrentFrame()):
		t.target = base.NullFrame
	}
}

func (s *SpectatorSession[I, S]) advanceEngine() ([]Request[I, S], error) {
	requests, err := s.net.advance()
	if s.tape != nil && len(requests) > 0 {
		s.tape.follow(s.spectator.Current(), s.parts.Timeline.Uncollected())
		requests = s.net.game.requests
	}
	return requests, err
}
