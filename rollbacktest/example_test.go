package rollbacktest_test

import (
	"testing"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/rollbacktest"
)

// t stands for the argument of a test function.
var t *testing.T

type World struct{ Scores [2]int32 }

func (w *World) Step(r rollback.Request[uint8, World]) {
	for player, in := range r.Inputs {
		w.Scores[player] += int32(in.Input)
	}
}

func ExampleCheck() {
	rollbacktest.Check(t, rollbacktest.Game[uint8, World]{Step: (*World).Step})
}

func ExampleMatch() {
	game := rollbacktest.Game[uint8, World]{
		Step:      (*World).Step,
		Input:     func(turn rollbacktest.Turn[uint8, World]) uint8 { return uint8(turn.Rand.IntN(3)) },
		Configure: func(b *rollback.SessionBuilder[uint8, World]) { b.WithInputDelay(2) },
	}
	result := rollbacktest.Match(t, game, rollbacktest.Frames(3600), rollbacktest.Spectators(1))
	if result.State.Scores[0] < 1000 {
		t.Errorf("the bots scored only %v", result.State.Scores)
	}
}
