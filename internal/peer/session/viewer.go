package session

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/verifier"
)

// Viewer is a spectator of an arbitrated match: a player with no handles, which plays
// only the rows that are complete.
type Viewer struct {
	*Player
	// limit, unless 0, is the most frames that a call plays, however far behind it is.
	limit int
}

// NewViewer returns a session at time zero, which dials the arbiter when polled.
func NewViewer[T peer.Authority](cfg contract.Config, host contract.Host, game contract.Game, connect func(peer.Parts) T) *Viewer {
	watchOnly(&cfg)
	cfg.Diagnose = false
	return &Viewer{Player: NewArbitrated(cfg, host, game, connect)}
}

// SetStride is as for a Spectator.
func (s *Viewer) SetStride(frames int) { s.limit = frames }

// Behind is the number of frames that have arrived and are not yet played.
func (s *Viewer) Behind() int { return s.clocked.Behind() }

// HostSeat is a player that the next row waits for.
func (s *Viewer) HostSeat() base.Seat { return s.Timeline.Slowest() }

// Health is the outcome of comparing our checksums with the arbiter's verdicts.
func (s *Viewer) Health() verifier.Health { return s.verifier.Standing() }

// LinkStats returns the condition of the link to the arbiter.
func (s *Viewer) LinkStats() (LinkStats, error) { return s.linkStats(s.clocked.Arbiter(), -s.Behind()) }

// SkippedSaves is as for a Spectator.
func (s *Viewer) SkippedSaves() { s.skipSaves(&s.clocked.unsaved) }

// Progress is as for a Player.
func (s *Viewer) Progress() (received, played float64) {
	if s.clocked.HasState() && s.clocked.Played() < 1 {
		return 1, s.clocked.Played()
	}
	return s.Player.Progress()
}

// Advance ends a poll by making the requests for the frames that are due.
func (s *Viewer) Advance() error {
	s.update()
	s.flush(true)
	s.tickedAt = s.Clock.Now()
	if s.Ended() {
		return nil
	}
	if err := s.prepare(); err != nil {
		return err
	}
	frames, ready := 1, int(s.Timeline.Arrived()+1-s.Current())
	switch {
	case ready == 0:
		return errArbiterLate
	case s.limit > 0:
		frames = s.limit
	case s.clocked.Played() < 1:
		frames = s.clocked.metronome.Share(s.Clock.Now(), ready)
	case s.Behind() > s.Config.MaxBehind:
		frames = s.Config.CatchupSpeed
	}
	if s.Config.Rewind > 0 {
		frames = min(frames, s.Config.MaxStride())
	}
	s.stride(min(frames, ready))
	return nil
}
