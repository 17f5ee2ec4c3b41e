package star

import (
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
)

// Spectator is a session that watches. It plays only the rows that are complete.
type Spectator struct {
	*client
	playback *session.Playback
	pacer    *pacer
}

// NewSpectator returns a session at time zero, which dials the arbiter when polled.
func NewSpectator(cfg *contract.Config, star Config, host contract.Host, game contract.Game) *Spectator {
	session.WatchOnly(cfg)
	cfg.Diagnose = false
	c := newClient(cfg, star, host, game)
	return &Spectator{client: c, playback: session.NewPlayback(cfg, c.host, c.driver), pacer: newPacer(cfg, star.FixedWindow)}
}

// Begin starts a poll. The time never decreases.
func (s *Spectator) Begin(now time.Duration) { s.clock.Begin(now) }

// Handle takes one packet. It sees the match later than the players, so it is not told who is silent.
func (s *Spectator) Handle(packet []byte, from contract.Addr) { s.receive(packet, from) }

// Poll ends a poll between two ticks: it runs the timers and sends what is due.
func (s *Spectator) Poll() {
	s.update()
	s.flush(false)
}

// Advance ends a poll by making the requests for the frames that are due.
func (s *Spectator) Advance() error {
	s.update()
	s.flush(true)
	if s.phase == session.Ended {
		return nil
	}
	if s.driver.Finished() {
		s.driver.SaveFinal()
		return session.ErrFinishing
	}
	if err := s.prepare(); err != nil {
		return err
	}
	ready := min(int(s.driver.Arrived()+1-s.driver.Current()), s.untilPause())
	if ready == 0 {
		return errArbiterLate
	}
	s.source.noteCaughtUp()
	frames := s.playback.Frames(s.Behind())
	if !s.source.caughtUp && s.playback.Live() {
		frames = s.pacer.share(s.clock.Now(), ready)
	}
	if s.cfg.Rewind > 0 {
		frames = min(frames, s.cfg.MaxStride())
	}
	s.driver.Stride(min(frames, ready))
	return nil
}

// update takes what the arbiter has sent and what the game has played, and runs the timers.
func (s *Spectator) update() {
	if s.phase == session.Ended {
		return
	}
	// It reads no further than it must, so that its events come with their frames.
	ahead := driver.MaxStride
	if s.source.caughtUp {
		ahead = s.cfg.MaxStride() + s.cfg.MaxBehind
	}
	s.blameIf(s.source.repair())
	s.reader.read(ahead, 0)
	if s.phase.Started() {
		_, err := s.driver.CollectAll(s)
		s.endIf(err)
	}
	s.listen(s.hear)
	s.readPause()
	s.reportCatchUp(s.source.started && !s.source.caughtUp && s.playback.Live())
	if s.phase == session.Starting && s.source.origin >= decoded {
		s.start()
	}
	if _, offered := s.link.Offered(); offered && s.link.Running() {
		s.link.Pump()
	}
	if s.phase != session.Ended {
		s.endIf(s.verifier.compare())
	}
	switch {
	case s.phase == session.Ended:
	case s.concluded():
		s.End(nil)
	case !s.lost:
		s.watchArbiter()
	case !s.unplayed(), s.untilPause() == 0: // nobody is left to end a pause
		s.giveUp()
	}
}

// Check implements driver.Checker.
func (s *Spectator) Check(final driver.Final) error {
	if !s.playback.Saved(final.Frame) {
		return nil
	}
	return s.verifier.Check(final)
}

// State returns the stage of the session.
func (s *Spectator) State() session.State {
	switch s.phase {
	case session.Starting:
		return session.StateSynchronizing
	case session.Paused:
		return session.StatePaused
	case session.Ended:
		return session.StateEnded
	}
	return s.pause.Shown(session.StateRunning)
}

// Playback is how fast it plays.
func (s *Spectator) Playback() *session.Playback { return s.playback }

// TickInterval is the length of a frame.
func (s *Spectator) TickInterval() time.Duration { return s.port.Local.Tick }

// Behind is the number of frames that have arrived and are not yet played.
func (s *Spectator) Behind() int { return s.source.behind() }

// Health is the outcome of comparing our checksums with the majority's.
func (s *Spectator) Health() desync.Health { return s.verifier.health }

// LinkStats returns the condition of the link to the arbiter.
func (s *Spectator) LinkStats() (session.LinkStats, error) { return s.link.Stats(-s.Behind()) }

// Progress is as for a Player.
func (s *Spectator) Progress() (received, played float64) {
	if played := s.source.played(); s.source.hasState() && played < 1 {
		return 1, played
	}
	return s.progress()
}
