package play

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rollback/rollback"
)

// friendlyPauses is the rules where the players have chosen each other, and the game has set none.
var friendlyPauses = rollback.PauseRules{Count: 10, Every: 10 * time.Second, Longest: 15 * time.Minute}

// offlinePauses holds up nobody.
var offlinePauses = rollback.PauseRules{Count: 255, Every: time.Millisecond, Longest: 24 * time.Hour}

// Pause is one that a player has made.
type Pause struct {
	// Name and Handle are that player's.
	Name   string
	Handle rollback.PlayerHandle
	// Until is when the match goes on by itself.
	Until time.Time
}

// Pause stops the match for everyone, at one frame. The phase is Paused a moment later. If the
// room's rules do not allow it, an EventRefused says why. Outside a match it does nothing.
func (m *Match[I, S]) Pause() { m.askSession(rollback.Session[I, S].PauseMatch) }

// Resume ends a player's pause, as Pause begins one.
func (m *Match[I, S]) Resume() { m.askSession(rollback.Session[I, S].ResumeMatch) }

// PausedBy returns the pause, while the match is Paused by a player.
func (m *Match[I, S]) PausedBy() (Pause, bool) {
	if m.pause == nil || m.phase != Paused {
		return Pause{}, false
	}
	return *m.pause, true
}

func (m *Match[I, S]) askSession(call func(rollback.Session[I, S]) error) {
	m.busy.Lock()
	defer m.busy.Unlock()
	if m.session == nil || m.phase != Playing && m.phase != Paused || m.heading != nowhere {
		return
	}
	if err := call(m.session); err != nil {
		m.cast.tell(Event{Kind: EventRefused, Text: m.pauseRefusal(err), Err: err})
	}
}

func (m *Match[I, S]) pauseRefusal(err error) string {
	switch {
	case errors.Is(err, rollback.ErrRateLimited):
		return "You have no pause left for now"
	case m.way == watching || m.way == replaying:
		return "Only a player can pause or resume"
	case m.room.Pauses.Who == rollback.HostPauses:
		return "Only the host can pause or resume"
	}
	return "This match cannot be paused"
}

// hearPause takes the session's events about a player's pause.
func (m *Match[I, S]) hearPause(now time.Time, event rollback.Event) {
	switch e := event.(type) {
	case rollback.MatchPausedEvent:
		moved := m.pause != nil
		m.cast.held = true
		m.pause = &Pause{Name: m.cast.nameAt(e.Handles[0]), Handle: e.Handles[0], Until: now.Add(e.Remaining)}
		if !moved {
			m.cast.tell(Event{Kind: EventPaused, Name: m.pause.Name, Handle: m.pause.Handle, Text: m.pause.Name + " paused the match"})
		}
	case rollback.MatchResumedEvent:
		m.pause = nil
		m.cast.held = false
		told := Event{Kind: EventResumed, Text: "The pause is over"}
		if len(e.Handles) > 0 {
			told.Handle = e.Handles[0]
			told.Name = m.cast.nameAt(told.Handle)
			told.Text = told.Name + " resumed the match"
		}
		m.cast.tell(told)
	}
}

func (c *cast) nameAt(handle rollback.PlayerHandle) string {
	if p := c.find(handle); p != nil {
		return p.Name
	}
	return fmt.Sprint("Player ", handle+1)
}

// words counts down the last minute and a half.
func (p *Pause) words(now time.Time) string {
	if left := p.Until.Sub(now); left < 90*time.Second {
		return fmt.Sprintf("Paused by %s, %.0f s", p.Name, math.Ceil(max(left, 0).Seconds()))
	}
	return "Paused by " + p.Name
}
