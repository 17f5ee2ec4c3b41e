package rollback

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// ReplaySession plays a replay, a frame a call, in the game's usual loop. Its
// first request loads the recorded state, so the game needs no setup, unless the
// state had no encoding: then it must be frame 0 as the recorded game built it. It checks
// the game against the recorded checksums and keyframes. When one differs it
// hurries to the next keyframe, to name the fields, and ends with a
// [*ReplayMismatchError]. Make one with [SessionBuilder.StartReplaySession].
// [Session] describes the common methods.
type ReplaySession[I, S any] struct {
	game   *game[I, S]
	file   *replay.File
	player *replay.Player
	report reporter
	events eventQueue

	err, ended error
	closed     bool
	// last is the frame that called Finish.
	last driver.End
}

var _ Session[int, int] = (*ReplaySession[int, int])(nil)

// Info describes the replay: its length, its settings and the game's metadata.
func (s *ReplaySession[I, S]) Info() ReplayInfo { return replayInfo(s.file) }

// Seek makes the next calls of AdvanceFrame or Tick lead to frame, which is from
// the replay's FirstFrame to its EndFrame. They load the keyframe before it if
// need be, and replay at most one keyframe interval, up to 64 frames a call,
// marked Resimulated. A state that has no snapshots has no keyframes, and is played
// on, or from frame 0. Seek also revives a session that has ended, unless by Close.
func (s *ReplaySession[I, S]) Seek(frame Frame) error {
	if s.closed {
		return s.ended
	}
	if err := s.player.Seek(base.Frame(frame), s.err != nil || s.last.Reached()); err != nil {
		return err
	}
	s.err, s.ended = nil, nil
	s.last = driver.End{}
	return nil
}

// Seeking reports whether the frame given to Seek is yet to be reached.
func (s *ReplaySession[I, S]) Seeking() bool {
	return s.ended == nil && !s.last.Reached() && s.player.Seeking()
}

// AdvanceFrame checks the states that the last call saved, and returns the next
// frame. The call after the last frame returns no requests, and ends the session.
func (s *ReplaySession[I, S]) AdvanceFrame() ([]Request[I, S], error) {
	if s.ended == nil && s.game.vault.Err() != nil {
		s.end(stateError(s.game.vault.Err()))
	}
	if s.ended != nil {
		return nil, s.ended
	}
	if err := s.game.closeRequests(); err != nil {
		return nil, err
	}
	s.game.begin()
	if s.last.Reached() {
		return s.conclude()
	}
	over, err := s.player.Advance()
	if err == nil && over && s.file.Truncated {
		err = fmt.Errorf("%w: its last whole block ends at frame %d", ErrReplayTruncated, s.CurrentFrame())
	}
	if err == nil && over {
		err = cmp.Or(s.file.Damage, s.file.Gap())
	}
	if err != nil || over {
		s.end(err)
	}
	if err != nil {
		return nil, s.ended
	}
	return s.game.requests, nil
}

func (s *ReplaySession[I, S]) finish(f base.Frame, absent base.Set) bool {
	s.last.Reach(f, absent)
	s.player.StopAfter(f)
	return true
}

// conclude has the game save the state after the frame that called Finish, and ends in the next call.
func (s *ReplaySession[I, S]) conclude() ([]Request[I, S], error) {
	err := s.player.Finish()
	if err == nil && s.last.Save(s.game) {
		return s.game.requests, nil
	}
	if err == nil {
		err = cmp.Or(s.last.Sum(s.game), s.file.Gap())
	}
	s.end(err)
	if err != nil {
		return nil, s.ended
	}
	return nil, nil
}

// Result is where the game finished, once the replay has ended. A file cannot say whether the other
// players agreed, so the outcome is Unconfirmed, or Abandoned if no frame called Finish.
func (s *ReplaySession[I, S]) Result() (Result, bool) {
	final, summed := s.last.Final()
	return localResult(Unconfirmed, final, summed), s.ended != nil
}

func (s *ReplaySession[I, S]) end(cause error) {
	if m, ok := errors.AsType[*replay.Mismatch](cause); ok {
		cause = &ReplayMismatchError{Frame(m.Frame), Frame(m.LastVerified), Frame(m.Keyframe), publicDifferences(m.Differences), exemptions(m.Differences)}
		s.report.here(SeverityError, ViolationChecksumMismatch, Frame(m.Frame), cause.Error())
	}
	s.err, s.ended = cause, endedError(cause)
}

func (s *ReplaySession[I, S]) event(e contract.Event) {
	s.report.event(&e)
	s.events.Push(e)
}

// Close ends the session. It first checks the states of the last AdvanceFrame,
// and returns any mismatch that has not been returned yet. The source stays open.
func (s *ReplaySession[I, S]) Close() error {
	s.closed = true
	if s.ended != nil {
		return s.game.writes.Wait()
	}
	s.end(s.player.Finish())
	return cmp.Or(s.err, s.game.writes.Wait())
}

// Opening is what the match began with.
func (s *ReplaySession[I, S]) Opening() (Opening, bool) { return s.game.publicOpening() }

// Save writes the match at CurrentFrame.
func (s *ReplaySession[I, S]) Save(file string) error {
	if err := s.game.save(file, s.ConfirmedFrame(), base.NullFrame, synclayer.NoCell); !errors.Is(err, ErrNotSynchronized) {
		return err
	}
	// The game's state is not to hand, so the keyframe and the inputs since then stand for it.
	save, err := s.file.SaveAt(base.Frame(s.CurrentFrame()), s.game.stateLimit)
	if err != nil {
		return err
	}
	return s.game.write(file, save)
}

// PollRemoteClients does nothing.
func (s *ReplaySession[I, S]) PollRemoteClients() {}

// Events returns a SnapshotLoadedEvent for each keyframe that was loaded, and a
// DesyncDetectedEvent for a state that differs from the recording.
func (s *ReplaySession[I, S]) Events() []Event { return s.events.drain(s.game.writes) }

// CurrentState is StateRunning until the replay is over, fails or is closed.
func (s *ReplaySession[I, S]) CurrentState() SessionState {
	if s.ended != nil {
		return StateEnded
	}
	return StateRunning
}

// CurrentFrame is the frame that the next AdvanceFrame request advances from.
func (s *ReplaySession[I, S]) CurrentFrame() Frame {
	if final, _ := s.last.Final(); s.last.Reached() {
		return Frame(final.Frame + 1)
	}
	return Frame(s.player.Current())
}

// ConfirmedFrame is the frame before CurrentFrame.
func (s *ReplaySession[I, S]) ConfirmedFrame() Frame { return s.CurrentFrame() - 1 }

// NumPlayers is the number of players in the recorded match.
func (s *ReplaySession[I, S]) NumPlayers() int { return s.file.Players }

// LocalPlayerHandles is always empty.
func (s *ReplaySession[I, S]) LocalPlayerHandles() []PlayerHandle { return nil }

// AddLocalInput always fails: a replay has no local player.
func (s *ReplaySession[I, S]) AddLocalInput(handle PlayerHandle, _ I) error {
	if s.ended != nil {
		return s.ended
	}
	return fmt.Errorf("%w: %d is not local; a replay takes no input", ErrInvalidPlayerHandle, handle)
}

func (s *ReplaySession[I, S]) wantedInputs() (base.Set, bool) { return base.Set{}, s != nil }

// TickInterval is the length of a frame in the recorded match.
func (s *ReplaySession[I, S]) TickInterval() time.Duration {
	return time.Second / time.Duration(s.file.FPS)
}

// Err is why the session ended. It is nil while it runs, at the end of a whole
// replay, and after Close.
func (s *ReplaySession[I, S]) Err() error { return s.err }
