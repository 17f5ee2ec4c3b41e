package scene

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
)

func (s *Scene) tell(kind effects.Kind, cue rules.CueKind) {
	s.Update([]effects.Change[rules.Cue]{{Kind: kind, ID: 1, Cue: rules.Cue{Kind: cue}}})
}

func TestACancelledExplosionFadesEarly(t *testing.T) {
	var kept, cancelled Scene
	kept.tell(effects.New, rules.CueKnockout)
	cancelled.tell(effects.New, rules.CueKnockout)
	cancelled.tell(effects.Cancelled, rules.CueKnockout)
	for range fadeTicks {
		kept.Update(nil)
		cancelled.Update(nil)
	}
	assert.NotEmpty(t, kept.particles)
	assert.Empty(t, cancelled.particles)
}

func TestFireworksWaitForAConfirmedWin(t *testing.T) {
	var s Scene
	s.tell(effects.New, rules.CueWin)
	assert.Empty(t, s.particles)
	s.tell(effects.Confirmed, rules.CueWin)
	assert.NotEmpty(t, s.particles)
}
