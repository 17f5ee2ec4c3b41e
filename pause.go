package rollback

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/socket"
)

// Pausers is who may pause a match, and end another's pause.
type Pausers uint8

// The choices. The host is a relay room's, or else the session that plays handle 0.
const (
	AnyonePauses Pausers = iota
	HostPauses
	NobodyPauses
)

// String returns the choice in words.
func (p Pausers) String() string { return enumName(p, "anyone", "the host", "nobody") }

// PauseRules says who may call [Session.PauseMatch], how often and for how long. A zero field has
// its default, and the defaults suit strangers: short pauses, few of them, and anyone can end one.
type PauseRules struct {
	Who Pausers
	// Count is how many pauses a player has, up to 255. The default is 3. Those at one peer share them.
	Count int
	// Every is the play that earns a player one back, from 1 ms to a day. The default is 2 minutes.
	Every time.Duration
	// Longest is when a pause ends by itself, from 1 s to a day. The default is 30 s.
	Longest time.Duration
}

// WithPauses sets the rules for [Session.PauseMatch]. In a mesh each player holds the others to its
// own, so the strictest stand. With an arbiter the host's stand, unless the arbiter has its own.
//
// It also has a sync test pause by itself, for ten ticks every five seconds or so, unless nobody may.
func (b *SessionBuilder[I, S]) WithPauses(rules PauseRules) *SessionBuilder[I, S] {
	b.cfg.Pauses = pause.Rules{Who: pause.Who(rules.Who), Count: rules.Count, Every: rules.Every, Longest: rules.Longest}
	b.hasPauses = true
	return b
}

// MatchPausedEvent reports that the players with Handles have paused the match, and that this session has played
// every frame before Frame with final inputs. It is in StatePaused until a [MatchResumedEvent], for at
// most Remaining. A session that joins during a pause gets one when it has caught up.
//
// With an arbiter it comes again with a later Frame, if a player whose line had dropped out turns out to have got that far.
type MatchPausedEvent struct {
	Addr      socket.Addr
	Handles   []PlayerHandle
	Frame     Frame
	Remaining time.Duration

	_ struct{}
}

func (e MatchPausedEvent) String() string {
	return fmt.Sprintf("%s paused the match at frame %d, for at most %v", peerName(e.Addr, e.Handles), e.Frame, e.Remaining.Round(time.Second))
}

// ResumeReason says why a pause ended.
type ResumeReason uint8

// The reasons.
const (
	ResumedByPlayer   ResumeReason = iota // one called ResumeMatch
	ResumedByTime                         // it had lasted as long as the rules allow
	ResumedPauserGone                     // whoever paused has left, or did not return within the reconnect window
)

// String returns the reason in words.
func (r ResumeReason) String() string {
	return enumName(r, "a player resumed it", "its time ran out", "its player is gone")
}

// MatchResumedEvent reports that a pause is over, and play goes on from Frame. Handles is those who ended it. It is
// empty for another Reason, and for a session that was out of touch until the next pause.
type MatchResumedEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
	Frame   Frame
	Reason  ResumeReason

	_ struct{}
}

func (e MatchResumedEvent) String() string {
	if len(e.Handles) == 0 {
		return fmt.Sprintf("the pause at frame %d is over: %v", e.Frame, e.Reason)
	}
	return fmt.Sprintf("%s resumed the match at frame %d", peerName(e.Addr, e.Handles), e.Frame)
}

func (MatchPausedEvent) event()  {}
func (MatchResumedEvent) event() {}

func resumedEvent(e *contract.Event) MatchResumedEvent {
	resumed := MatchResumedEvent{Frame: Frame(e.Frame)}
	switch e.PauseEnd {
	case pause.Expired:
		resumed.Reason = ResumedByTime
	case pause.Deserted, pause.Refused:
		resumed.Reason = ResumedPauserGone
	}
	if !e.Nameless {
		resumed.Addr = socket.Addr(e.Addr)
		resumed.Handles = appendHandles(nil, e.Handles)
	}
	return resumed
}

var errOnlyPlayersPause = fmt.Errorf("%w: only a player can pause or resume a match; a spectator or a replay has Pause for its own view", ErrInvalidRequest)

// PauseMatch stops everybody at one frame.
func (s *P2PSession[I, S]) PauseMatch() error {
	if s.net.ended() {
		return s.net.endedError()
	}
	return s.player.Pause()
}

// ResumeMatch ends a pause.
func (s *P2PSession[I, S]) ResumeMatch() error {
	if s.net.ended() {
		return s.net.endedError()
	}
	return s.player.Resume()
}

// PauseMatch fails with ErrInvalidRequest.
func (s *SpectatorSession[I, S]) PauseMatch() error { return errOnlyPlayersPause }

// ResumeMatch fails with ErrInvalidRequest.
func (s *SpectatorSession[I, S]) ResumeMatch() error { return errOnlyPlayersPause }

// PauseMatch fails with ErrInvalidRequest. A replay plays straight through its match's pauses.
func (s *ReplaySession[I, S]) PauseMatch() error { return errOnlyPlayersPause }

// ResumeMatch fails with ErrInvalidRequest.
func (s *ReplaySession[I, S]) ResumeMatch() error { return errOnlyPlayersPause }
