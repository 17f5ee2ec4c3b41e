package rollback

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/rewind"
)

const maxRewind = time.Hour

var errRewindPaused = fmt.Errorf("%w: the spectator has paused", ErrPredictionThreshold)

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
	s.tape.Pause()
	return nil
}

// Resume ends a pause. The spectator plays on at normal speed, and stays behind the match.
func (s *SpectatorSession[I, S]) Resume() {
	if s.tape != nil {
		s.tape.Resume()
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
	s.tape.Seek(s.net.game.own(frame))
	return nil
}

// ReturnToLive ends a pause or a rewind, and hurries to the newest frame.
func (s *SpectatorSession[I, S]) ReturnToLive() {
	if !s.Live() {
		s.tape.ReturnToLive()
	}
}

// SeekRange is the oldest frame that the spectator can go back to, and the newest
// that has arrived. A snapshot, as after a repair or from a new host, starts it afresh,
// and so does catching up by the log.
func (s *SpectatorSession[I, S]) SeekRange() (first, last Frame) {
	return s.net.game.shown(s.tape.First(s.here())), s.CurrentFrame() + Frame(s.FramesBehindHost())
}

// Seeking reports whether the frame given to Seek, or the newest, is yet to be reached.
func (s *SpectatorSession[I, S]) Seeking() bool { return s.tape.Seeking() }

// Live is false from Pause or Seek until ReturnToLive has caught up.
func (s *SpectatorSession[I, S]) Live() bool { return s.tape.Live() }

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

// advanceShifted is AdvanceFrame for a spectator that has paused or gone back.
func (s *SpectatorSession[I, S]) advanceShifted() (requests []Request[I, S], err error) {
	step, frames := s.tape.Next(s.here(), s.FramesBehindHost())
	if step == rewind.Advance {
		s.spectator.Playback().SetStride(frames)
		requests, err = s.advanceLive()
	} else {
		requests, err = s.advanceOnTape(step)
	}
	s.tape.Arrive(s.here(), s.FramesBehindHost())
	if s.Live() {
		s.spectator.Playback().SetStride(0)
	}
	return requests, err
}

func (s *SpectatorSession[I, S]) advanceOnTape(step rewind.Step) ([]Request[I, S], error) {
	if err := s.net.game.closeRequests(); err != nil {
		return nil, err
	}
	here := s.here()
	s.net.poll() // which also hands the tape the rows of the last call
	s.net.game.begin()
	switch {
	case s.CurrentState() == StateEnded:
		return nil, s.net.endedError()
	case step == rewind.Hold:
		return nil, errRewindPaused
	}
	s.tape.Replay(here, s.net.driver.Current())
	return s.net.game.requests, nil
}

func (s *SpectatorSession[I, S]) advanceLive() ([]Request[I, S], error) {
	requests, err := s.net.advance()
	if s.tape == nil || len(requests) == 0 {
		return requests, err
	}
	// Frames that will not be logged, as in a join by the log, are a jump like a snapshot.
	if d := s.net.driver; requests[0].FromSnapshot || !d.Uncollected() {
		s.tape.Restart(d.Current())
	} else {
		s.tape.Follow(s.net.game.own(requests[0].Frame), d.Current())
	}
	return s.net.game.requests, nil
}

// here is the picture's frame, as the session counts.
func (s *SpectatorSession[I, S]) here() base.Frame { return s.net.game.own(s.CurrentFrame()) }
