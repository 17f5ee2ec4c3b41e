package rollback

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/session"
)

// A press is an input with a once field set. One that is given while its player already has an
// input for the next frame, as in a stall, waits here for a frame of its own.

// maxPresses bounds those that wait, for each player.
const maxPresses = 64

var errBacklogFull = session.WaitErrors("%w: " + fmt.Sprint(maxPresses) + " presses of player %d are still waiting for their frames")

// presses is one local player's backlog.
type presses struct {
	waiting [][]byte // oldest first; what lies beyond their length is storage
	taken   []byte
}

func (p *presses) full() bool { return len(p.waiting) >= maxPresses }

func (p *presses) push(input []byte) {
	last := len(p.waiting)
	p.waiting = slices.Grow(p.waiting, 1)[:last+1]
	p.waiting[last] = append(p.waiting[last][:0], input...)
}

// pop returns bytes that are valid until its next call.
func (p *presses) pop() []byte {
	oldest, last := p.waiting[0], len(p.waiting)-1
	copy(p.waiting, p.waiting[1:])
	p.waiting[last] = p.taken
	p.waiting = p.waiting[:last]
	p.taken = oldest
	return oldest
}

// refusesInput returns nil if a local player's input would be looked at now.
func (s *P2PSession[I, S]) refusesInput(handle base.Handle) error {
	err := session.WantsInput(*s.net.phase, s.net.driver, handle)
	switch {
	case err == nil || s.presses == nil || *s.net.phase != session.Playing:
		return err
	case s.net.driver.Stopped() && s.player.State() == session.StatePaused:
		return err
	case s.presses[handle].full():
		return errBacklogFull[handle]
	}
	return nil
}

// addWithPresses is AddLocalInput for a type with once fields. The next frame takes the oldest
// press. An input that is none is taken only if no press waits.
func (s *P2PSession[I, S]) addWithPresses(handle base.Handle, input []byte, isPress bool) error {
	backlog, wanted := &s.presses[handle], s.net.driver.Lacks(handle)
	if wanted && len(backlog.waiting) == 0 {
		s.player.AddInput(handle, input)
		return nil
	}
	if wanted {
		s.player.AddInput(handle, backlog.pop())
	}
	if !isPress {
		return session.WantsInput(*s.net.phase, s.net.driver, handle)
	}
	backlog.push(input)
	if backlog.full() && !wanted {
		s.net.Event(contract.Event{Kind: contract.BacklogFull, Handles: []int{int(handle)}})
	}
	return nil
}
