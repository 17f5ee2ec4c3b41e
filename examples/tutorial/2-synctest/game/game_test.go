package game

import (
	"testing"

	"github.com/rollback/rollback/rollbacktest"
)

func TestDeterminism(t *testing.T) {
	rollbacktest.SyncTest(t, rollbacktest.Game[Input, World]{
		New:  func() *World { return NewWorld(2, 1) },
		Step: (*World).Step,
	})
}
