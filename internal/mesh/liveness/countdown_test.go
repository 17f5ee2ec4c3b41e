package liveness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/core/base"
)

func TestACountdownTellsOfEachNewAbsenceAndEverySecond(t *testing.T) {
	c := Countdown{Window: 5 * time.Second}
	none, one, both := base.Set{}, base.SetOf(1), base.SetOf(1).With(2)
	for _, step := range []struct {
		at            time.Duration
		awaited, tell base.Set
		over          bool
	}{{0, one, one, false}, {500 * time.Millisecond, one, none, false}, {600 * time.Millisecond, both, both, false}, {1600 * time.Millisecond, one, one, false}, {1700 * time.Millisecond, none, none, true}} {
		tell, over := c.Update(step.at, step.awaited)
		assert.Equal(t, step.tell, tell, step.at)
		assert.Equal(t, step.over, over, step.at)
	}
	c.Update(2*time.Second, one)
	c.Extend(1, time.Hour)
	assert.Equal(t, 5*time.Second+MaxExtension, c.Remaining(2*time.Second, 1))
	assert.False(t, c.Extendable(1))
}
