package crowd

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// measured is how long a room plays for its figures.
func measured() time.Duration { return sized(5*time.Second, time.Minute) }

func TestGamepadsOnLossyLinesRarelyStall(t *testing.T) {
	for _, line := range []struct {
		roundTrip time.Duration
		loss      float64
	}{{150 * ms, 0.02}, {250 * ms, 0.05}}[sized(1, 0):] {
		r := open(t, gamepads, setup{players: sized(32, 64), spectators: 8, lines: alike(line.roundTrip, line.loss)})
		f := r.measureFor(measured())
		name := fmt.Sprintf("%d gamepads, %v, %g%% loss: ", r.players, line.roundTrip, 100*line.loss)
		under(t, name+"% of ticks stalled", 100*mean(f.stalled[:r.players]), 2)
		note(t, name+"the worst player's", 100*slices.Max(f.stalled[:r.players]))
		under(t, name+"the spectators'", 100*mean(f.stalled[r.players:]), 2)
		note(t, name+"bytes a second down", mean(f.down[:r.players]))
	}
}

func TestGamepadsOnMixedLinesAreRarelyFilled(t *testing.T) {
	f := open(t, gamepads, setup{players: 64, lines: mixed}).measureFor(measured())
	const name = "64 gamepads, mixed lines: "
	under(t, name+"% of inputs filled", 100*f.filled, 1)
	note(t, name+"% of ticks stalled", 100*mean(f.stalled))
	note(t, name+"the worst player's", 100*slices.Max(f.stalled))
	under(t, name+"bytes a second down at 20 ms", f.down[0], 46_000)
	under(t, name+"bytes a second down at 250 ms", f.down[63], 65_000)
}

func TestLossOnShortLinesIsNoWorse(t *testing.T) {
	onlyInFull(t)
	f := open(t, gamepads, setup{players: 64, lines: crossed}).measureFor(measured())
	const name = "64 gamepads, the most loss at 20 ms: "
	under(t, name+"% of inputs filled", 100*f.filled, 1)
	under(t, name+"% of ticks stalled", 100*mean(f.stalled), 2)
	under(t, name+"most bytes a second down", slices.Max(f.down), 65_000)
}
