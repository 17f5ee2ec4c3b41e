package match

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
)

// The errors that mean "not yet" are made once, since they come every frame.
var (
	errShakingHands = fmt.Errorf("%w: the handshake with the other players is not finished", base.ErrNotSynchronized)
	errCatchingUp   = fmt.Errorf("%w: catching up with the match", base.ErrNotSynchronized)
	errJustResumed  = fmt.Errorf("%w: play starts with the next tick's input", base.ErrPredictionThreshold)
	errPaused       = fmt.Errorf("%w: the match is paused until a peer returns", base.ErrPredictionThreshold)
	errLeaving      = fmt.Errorf("%w: leaving; keep polling until the session has ended", base.ErrPredictionThreshold)
	errPacing       = fmt.Errorf("%w: one tick, to let a slower peer catch up", base.ErrPredictionThreshold)

	errLate     = perPlayer("%w: for the input of player %d")
	errHasInput = perPlayer("%w: player %d already has an input for this frame")
)

func perPlayer(format string) (errs [base.MaxPlayers]error) {
	for handle := range errs {
		errs[handle] = fmt.Errorf(format, base.ErrPredictionThreshold, handle)
	}
	return errs
}

// localPlayers is the input of the players at this peer.
type localPlayers struct {
	delay [base.MaxPlayers]int
	given base.Set // those with an input for the current frame
	// held is set if play was not possible at some point since the last
	// Advance, so that the game may have had no chance to give input.
	held bool
}

func (m *Match) startPlayers() {
	m.players.held = len(m.cfg.Remotes) > 0
	for handle := range m.cfg.Local.All() {
		m.players.delay[handle] = m.cfg.Delay
		m.layer.Lead(int(handle), m.cfg.Delay)
	}
}

// hold returns why no new frame can be played just now, or nil.
func (m *Match) hold() error {
	switch {
	case m.leaving.active:
		return errLeaving
	case m.joiner != nil:
		return errCatchingUp
	case !m.started:
		return errShakingHands
	case m.pause.active:
		return errPaused
	}
	return nil
}

// CheckLocal refuses a handle that is not played here.
func (m *Match) CheckLocal(handle int) error {
	if handle < 0 || handle >= m.cfg.Players || !m.cfg.Local.Has(base.Seat(handle)) {
		return fmt.Errorf("%w: %d is not a local player; those are %v", base.ErrInvalidPlayerHandle, handle, handleList(m.cfg.Local))
	}
	return nil
}

// WantsInput returns nil if a local player's input would be taken now.
func (m *Match) WantsInput(handle int) error {
	if err := m.hold(); err != nil {
		m.players.held = true
		return err
	}
	if m.players.given.Has(base.Seat(handle)) {
		return errHasInput[handle]
	}
	return nil
}

// AddInput takes an input that WantsInput has just asked for.
func (m *Match) AddInput(handle int, input []byte) {
	m.layer.AddLocal(handle, input, m.players.delay[handle])
	m.players.given |= base.SetOf(handle)
}

// Delay returns a local player's input delay.
func (m *Match) Delay(handle int) int { return m.players.delay[handle] }

// SetDelay changes it, to a value that the queue has room for. It ends any
// automatic delay.
func (m *Match) SetDelay(handle, frames int) { m.players.delay[handle], m.auto = frames, nil }

// Advance ends a poll by making this tick's requests and sending its packets.
// It may make requests although it returns an error, which then only says why
// they hold no new frame.
func (m *Match) Advance() error {
	m.update()
	err := m.advance()
	m.flush(true)
	m.tickedAt = m.now
	return err
}

func (m *Match) advance() error {
	switch {
	case m.ended:
		return nil
	case m.joiner != nil:
		return m.catchUp()
	case !m.started:
		return errShakingHands
	}
	if m.advised > 0 {
		m.noticeWait()
	}
	m.ticks.Next()
	fresh := m.writeRecords()
	if m.repair.stage >= repairLoading && m.replay() {
		m.ticks.Interrupt()
		return errCatchingUp
	}
	if m.wantSave {
		m.wantSave = false
		m.layer.SaveCurrent(m.game)
	}
	if err := m.readyToAdvance(fresh); err != nil {
		return err
	}
	if depth := m.layer.Advance(m.game); depth > 0 {
		m.Stats.Rollbacks++
		m.Stats.Resimulated += uint64(depth)
		m.Stats.MaxDepth = max(m.Stats.MaxDepth, depth)
		m.Stats.Depths[min(depth, len(m.Stats.Depths)-1)]++
	}
	m.players.given = 0
	return nil
}

func (m *Match) readyToAdvance(fresh bool) error {
	err, held := m.hold(), m.players.held
	if m.players.held = err != nil; err != nil {
		m.ticks.Interrupt()
		return err
	}
	f := m.layer.Current()
	if missing := m.cfg.Local &^ m.players.given; missing != 0 {
		if held {
			return errJustResumed
		}
		return fmt.Errorf("%w: call AddLocalInput for players %v before advancing frame %d", base.ErrMissingInput, handleList(missing), f)
	}
	if f >= base.MaxFrame-base.MaxQueueLength {
		m.End(fmt.Errorf("%w: the match has reached frame %d, the last that can be counted", base.ErrInvalidFrame, f))
		return errLeaving
	}
	if fresh {
		m.measureOffsets()
	}
	if !m.layer.CanAdvance() {
		m.Stats.Stalls++
		m.ticks.Interrupt()
		m.lastWait = m.ticks.Now()
		return errLate[m.layer.Slowest()]
	}
	if m.pace() {
		m.Stats.Skips++
		return errPacing
	}
	return nil
}
