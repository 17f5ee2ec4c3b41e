package rules_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/examples/arena/bot"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/rollbacktest"
)

// game starts one knockout from the end of a round, so that a short run has a
// victory and a second round in it.
func game(players int) rollbacktest.Game[rules.Input, rules.World] {
	return rollbacktest.Game[rules.Input, rules.World]{
		Players: players,
		Step:    (*rules.World).Step,
		New: func() *rules.World {
			w := rules.New(players, 7, 0)
			for seat := range w.Ships {
				w.Ships[seat].Score = rules.Goal - rules.ShipPoints
			}
			return &w
		},
	}
}

// Random inputs, golden checksums included.
func TestDeterminism(t *testing.T) {
	for _, players := range []int{1, 4} {
		t.Run(fmt.Sprint(players), func(t *testing.T) {
			rollbacktest.Check(t, game(players), rollbacktest.Frames(900), rollbacktest.Runs(2), rollbacktest.Snapshots(),
				rollbacktest.GoldenFile(fmt.Sprintf("testdata/players%d.golden", players)))
		})
	}
}

func TestBotsFinishARoundOverABadNetwork(t *testing.T) {
	g := game(3)
	g.Input = func(turn rollbacktest.Turn[rules.Input, rules.World]) rules.Input {
		if turn.Frame%10 != 0 {
			return turn.Last
		}
		return bot.New(turn.Rand.Uint64()).Input(turn.State, int(turn.Player))
	}
	result := rollbacktest.Match(t, g, rollbacktest.Frames(1200), rollbacktest.Spectators(1))
	assert.Greater(t, result.State.Round, 1)
	assert.Positive(t, result.Stats[0].Rollbacks)
}
