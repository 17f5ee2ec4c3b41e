package rollback

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/pause"
)

// A sync test of a game that has set its pause rules pauses by itself: for
// testPauseTicks, at firstTestPause and then in every testPauseEvery frames.
const (
	firstTestPause = 20
	testPauseEvery = 301
	testPauseTicks = 10
)

// testPause is a sync test's pauses. It has no clock, so it counts the calls that tick or poll.
type testPause struct {
	// last is the newest that the game has made.
	last pause.State
	// ticksLeft is 0 unless the test is paused. own says that it has made that pause by itself.
	ticksLeft int
	own       bool
	// nextAt is the frame of the next that it makes, or 0 for none.
	nextAt base.Frame
}

func (s *SyncTestSession[I, S]) pauseTerms() pause.Terms {
	return pause.Terms{Rules: s.cfg.Pauses, FPS: s.cfg.FPS}
}

// PauseMatch stops at the current frame, for at most as many ticks as the rules' longest pause has frames.
func (s *SyncTestSession[I, S]) PauseMatch() error {
	if s.ended != nil {
		return s.ended
	}
	if s.paused() && !s.pause.own || s.finished {
		return nil
	}
	next, err := s.pauseTerms().Next(&s.pause.last, s.cfg.Local, s.test.Current())
	if err != nil {
		return err
	}
	s.pause.last = next
	s.pause.own = false
	s.beginPause(s.cfg.Frames(next.Remaining))
	return nil
}

// ResumeMatch ends a pause.
func (s *SyncTestSession[I, S]) ResumeMatch() error {
	if s.ended != nil {
		return s.ended
	}
	err := s.pauseTerms().MayResume(&pause.State{}, s.cfg.Local)
	if err == nil && s.paused() {
		s.endPause(pause.Resumed)
	}
	return err
}

func (s *SyncTestSession[I, S]) paused() bool { return s.pause.ticksLeft > 0 }

func (s *SyncTestSession[I, S]) beginPause(ticks int) {
	if !s.paused() {
		s.tellOfPause(contract.Event{Kind: contract.MatchPaused, Remaining: s.cfg.Pauses.Limit()})
	}
	s.pause.ticksLeft = ticks
}

func (s *SyncTestSession[I, S]) endPause(why pause.End) {
	s.pause.ticksLeft = 0
	s.tellOfPause(contract.Event{Kind: contract.MatchResumed, PauseEnd: why, Nameless: why != pause.Resumed})
}

func (s *SyncTestSession[I, S]) tellOfPause(e contract.Event) {
	e.Handles = s.cfg.Local.List()
	e.Frame = base.Frame(s.CurrentFrame())
	s.events.Push(e)
}

// spendPausedTick takes a tick or a poll, and reports whether it was in a pause.
func (s *SyncTestSession[I, S]) spendPausedTick() bool {
	switch p := &s.pause; {
	case !s.paused():
		return false
	case p.ticksLeft > 1:
		p.ticksLeft--
	case p.own:
		s.endPause(pause.Resumed)
	default:
		s.endPause(pause.Expired)
	}
	return true
}

// pauseIfDue makes a pause of the test's own, after a frame's inputs have been given. It reports whether it did.
func (s *SyncTestSession[I, S]) pauseIfDue() bool {
	if s.pause.nextAt == 0 || s.test.Current() < s.pause.nextAt {
		return false
	}
	s.pause.nextAt += testPauseEvery
	s.pause.own = true
	s.beginPause(testPauseTicks)
	return true
}
