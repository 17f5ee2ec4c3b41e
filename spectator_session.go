package rollback

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/rewind"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
)

// SpectatorSession watches a match through one of its players. It is given
// confirmed inputs only, so it never rolls back, and it checks its states against
// the host's checksums. When the host leaves, it goes on through one of
// [SessionBuilder.WithOtherHosts]. If it cannot, it plays what it has and then ends, with a nil Err if that was every frame.
// Make one with [SessionBuilder.StartSpectatorSession].
// [Session] describes the common methods.
type SpectatorSession[I, S any] struct {
	net       network[I, S]
	spectator spectator
	tape      *rewind.Tape // nil without WithRewind
	// needsSaves is set if a recording or a rewind does. Otherwise they are only for checksums.
	needsSaves bool
}

// spectator is a topology that watches.
type spectator interface {
	topology
	Playback() *session.Playback
	Behind() int
	Health() desync.Health
	LinkStats() (session.LinkStats, error)
}

var _ Session[int, int] = (*SpectatorSession[int, int])(nil)

// PollRemoteClients receives packets, runs timers and sends what is due.
func (s *SpectatorSession[I, S]) PollRemoteClients() { s.net.poll() }

// Events returns what has happened since the last call. Those about a player
// other than the host have no Addr.
func (s *SpectatorSession[I, S]) Events() []Event { return s.net.events.drain(s.net.game.writes) }

// CurrentState returns the stage of the session.
func (s *SpectatorSession[I, S]) CurrentState() SessionState {
	// A picture in the past has more to see, though the match is paused or over.
	if _, inPast := s.tape.Past(); inPast && s.net.sock != nil && s.spectator.Err() == nil {
		return StateRunning
	}
	return s.net.state()
}

// CurrentFrame is the frame that the next AdvanceFrame request advances from.
func (s *SpectatorSession[I, S]) CurrentFrame() Frame {
	if f, inPast := s.tape.Past(); inPast {
		return s.net.game.shown(f)
	}
	return s.net.game.shown(s.net.driver.Current())
}

// ConfirmedFrame is the last frame that was handed out.
func (s *SpectatorSession[I, S]) ConfirmedFrame() Frame {
	return min(s.net.game.shown(s.net.driver.Confirmed()), s.CurrentFrame()-1)
}

// NumPlayers is the number of players in the match.
func (s *SpectatorSession[I, S]) NumPlayers() int { return s.net.game.players }

// LocalPlayerHandles is empty.
func (s *SpectatorSession[I, S]) LocalPlayerHandles() []PlayerHandle { return nil }

// AddLocalInput always fails.
func (s *SpectatorSession[I, S]) AddLocalInput(handle PlayerHandle, _ I) error {
	if err := s.net.endedError(); err != nil {
		return err
	}
	return fmt.Errorf("%w: %d is not a local player; a spectator has none", ErrInvalidPlayerHandle, handle)
}

func (s *SpectatorSession[I, S]) wantedInputs() (base.Set, bool) { return base.Set{}, s != nil }

// AdvanceFrame polls and returns the next frame, or several while catching up. A game that
// skips the SaveGameState requests loses only the comparison of checksums, unless it records or rewinds.
func (s *SpectatorSession[I, S]) AdvanceFrame() (requests []Request[I, S], err error) {
	if !s.needsSaves && !s.net.game.Fulfilled() {
		s.net.game.forgetSaves()
		s.spectator.Playback().SkippedSaves()
	}
	if s.Live() {
		requests, err = s.advanceLive()
	} else {
		requests, err = s.advanceShifted()
	}
	if s.net.game.timeline != nil {
		s.noteTick(len(requests))
	}
	return requests, err
}

// TickInterval is the length of a frame.
func (s *SpectatorSession[I, S]) TickInterval() time.Duration { return s.spectator.TickInterval() }

// Err is why the session ended; nil while it runs, after Close, and if the host left.
func (s *SpectatorSession[I, S]) Err() error { return s.spectator.Err() }

// Result is how the match ended, once the session has. It is the players' result, or Disputed if our state was not theirs.
func (s *SpectatorSession[I, S]) Result() (Result, bool) { return s.net.result() }

// Opening is what the match begins with, once that has come.
func (s *SpectatorSession[I, S]) Opening() (Opening, bool) { return s.net.opening() }

// Save writes the match at its last confirmed frame.
func (s *SpectatorSession[I, S]) Save(file string) error { return s.net.save(file, s.ConfirmedFrame()) }

// Close ends the session now, with a best-effort goodbye. The socket stays open.
func (s *SpectatorSession[I, S]) Close() error { return s.net.close() }

// FramesBehindHost is the number of frames that have arrived and are not yet played.
func (s *SpectatorSession[I, S]) FramesBehindHost() int {
	return s.spectator.Behind() + int(s.net.driver.Current()-s.here())
}

// Progress is as [P2PSession.Progress], for a spectator that comes late.
func (s *SpectatorSession[I, S]) Progress() (received, played float64) { return s.net.progress() }

// SyncHealth returns the outcome of comparing checksums with the host.
func (s *SpectatorSession[I, S]) SyncHealth() SyncHealth {
	return publicHealth(s.spectator.Health(), s.net.cfg.First)
}

// NetworkStats returns the condition of the link to the host. It fails as
// [P2PSession.NetworkStats] does.
func (s *SpectatorSession[I, S]) NetworkStats() (NetworkStats, error) {
	stats, err := s.spectator.LinkStats()
	return publicNetworkStats(stats), err
}
