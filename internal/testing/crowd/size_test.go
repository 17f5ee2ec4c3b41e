package crowd

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARoomOf256IsNotHeldUpByOnePlayersDropouts(t *testing.T) {
	onlyInFull(t)
	r := open(t, buttons, setup{players: 256, lines: alike(33*ms, 0)})
	bad, relay := r.members[255].LocalAddr(), r.nodes[0].LocalAddr()
	f := r.measure(func() {
		for range 3 {
			r.net.Cut(bad, relay)
			r.net.Cut(relay, bad)
			r.run(400 * ms)
			r.net.Heal(bad, relay)
			r.net.Heal(relay, bad)
			r.run(4600 * ms)
		}
	})
	const name = "256 steady players, one with dropouts: "
	assert.Positive(t, f.filled)
	note(t, name+"healthy stalls", slices.Max(f.stalled[:255]))
	assert.Zero(t, slices.Max(f.stalled[:255]))
	under(t, name+"bytes a second up", slices.Max(f.up[:255]), 5500)
	under(t, name+"bytes a second down", slices.Max(f.down), 35_000)
	note(t, name+"the same, to a healthy player", slices.Max(f.down[:255]))
	under(t, name+"% of a core at the relay", 100*f.core, 15)
}

func TestARoomOf256SticksOnMixedLinesIsRarelyFilled(t *testing.T) {
	onlyInFull(t)
	f := open(t, sticks, setup{players: 256, lines: mixed}).measureFor(15 * time.Second)
	const name = "256 sticks, mixed lines: "
	under(t, name+"% of inputs filled", 100*f.filled, 1)
	note(t, name+"% of ticks stalled", 100*mean(f.stalled))
	note(t, name+"bytes a second down at 20 ms", f.down[0])
	note(t, name+"bytes a second down at 250 ms", f.down[255])
	note(t, name+"% of a core at the relay", 100*f.core)
}

func TestWhatARoomCostsAsItGrows(t *testing.T) {
	onlyInFull(t)
	for _, players := range []int{64, 128, 256} {
		f := open(t, gamepads, setup{players: players, lines: alike(50*ms, 0)}).measureFor(3 * time.Second)
		name := fmt.Sprintf("%d gamepads: ", players)
		under(t, name+"% of inputs filled", 100*f.filled, 1)
		note(t, name+"bytes a second down", mean(f.down))
		note(t, name+"% of a core at the relay", 100*f.core)
		note(t, name+"% of a core at a player", 100*f.sessionCore)
	}
}
