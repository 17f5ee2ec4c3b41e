package mesh

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
)

// Finish says that the driver has just finished.
func (p *Player) Finish() {
	p.phase.Finish()
	p.ending.Begin()
}

// Result is how the match ended for us.
func (p *Player) Result() result.Result { return p.ending.Result(base.Set{}) }

// Finish says that the driver has just finished.
func (s *Spectator) Finish() { s.ending.Begin() }

// Result is how the match ended for us.
func (s *Spectator) Result() result.Result { return s.ending.Result(base.Set{}) }
