package bot_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/bot"
	"github.com/rollback/rollback/examples/arena/rules"
)

func TestABotWinsARoundWithinTwoMinutes(t *testing.T) {
	for seed := range uint64(8) {
		players := 1 + int(seed)%2 // against the drones, or a ship that stands still
		w, b := rules.New(players, seed, 120*rules.FPS), bot.New(seed)
		r := rollback.Request[rules.Input, rules.World]{Inputs: make([]rollback.PlayerInput[rules.Input], players)}
		for w.Winner == rules.Nobody && !w.Over() {
			r.Inputs[0].Input = b.Input(&w, 0)
			w.Step(r)
		}
		assert.Equal(t, 0, w.Winner, "seed %d", seed)
	}
}
