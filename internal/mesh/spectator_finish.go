package mesh

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
)

// A spectator finishes by its own step function, and takes the outcome from its host's goodbye.

// Finish says that the driver has just finished.
func (s *Spectator) Finish() { s.ending.Begin() }

// Result is how the match ended for us.
func (s *Spectator) Result() result.Result { return s.ending.Result(base.Set{}) }

// conclude ends a session that has finished, once it knows what it will ever know.
func (s *Spectator) conclude() {
	final, summed := s.driver.Final()
	// A game that skips saves has no checksum to compare.
	if s.playback.Saved(0) && !summed {
		s.endIf(s.driver.SumFinal())
		return
	}
	switch {
	case s.hostResult.Outcome != result.Abandoned:
		s.ending.Decide(s.hostResult)
	case s.follower.Rows().Next() > final.Frame+base.Frame(s.cfg.FPS):
		s.ending.Decide(result.Result{Outcome: result.Disputed, Final: final}) // the host plays on
	case s.gone == base.Present:
		return
	}
	s.End(nil)
}
