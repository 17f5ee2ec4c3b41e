package rollbacktest

import (
	"errors"
	"time"

	"github.com/rollback/rollback"
)

// In a Match the players take turns to pause: at firstPause, and then in every pauseEvery frames.
const (
	firstPause  = 100
	pauseEvery  = 1000
	pauseLength = 2 * time.Second
)

// pauses is how far a match has got with those.
type pauses struct {
	made int
	// resumeAt is when the one that stands is ended, or 0.
	resumeAt time.Duration
}

// pauseIfDue has a peer pause the match, or resume it. One that the game's rules refuse is left out.
func (m *match[I, S]) pauseIfDue(p *peer[I, S]) {
	if p != m.peers[m.pauses.made%m.Players] {
		return
	}
	switch next := &m.pauses; {
	case next.resumeAt > 0 && m.now >= next.resumeAt:
		_ = p.session.ResumeMatch() // it fails only once the match is over
		next.resumeAt = 0
		next.made++
	case next.resumeAt == 0 && m.checked >= firstPause+next.made*pauseEvery:
		next.resumeAt = m.now + pauseLength
		if p.session.PauseMatch() != nil {
			next.resumeAt = 0
			next.made++
		}
	}
}

// notePause checks after each tick that a paused peer's state is as it was.
func (m *match[I, S]) notePause(p *peer[I, S]) error {
	paused := p.session.CurrentState() == rollback.StatePaused
	frame := p.session.CurrentFrame()
	if !paused {
		p.pausedAt = 0
		return nil
	}
	_, sum, err := m.observeSum(1, p.state, int(frame))
	if err == nil && p.pausedAt == frame && sum != p.pausedSum {
		return errors.New("its state has changed in a pause; only Step may change it, and nothing that it points to may move with the clock")
	}
	p.pausedAt = frame
	p.pausedSum = sum
	return err
}
