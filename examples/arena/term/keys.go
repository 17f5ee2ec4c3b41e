package term

import (
	"time"
	"unicode"

	"github.com/gdamore/tcell/v2"

	"github.com/rollback/rollback/examples/arena/rules"
)

// chord is how close together two directions must be pressed to make a diagonal.
const chord = 70 * time.Millisecond

// Keys turns key presses into inputs. A terminal reports no release, and repeats
// only the last key that went down, so nothing here needs a key to be held: a
// direction lasts until the next one, and a shot or a dash is one press.
// The zero value is ready.
type Keys struct {
	input   rules.Input
	steered time.Time
}

// Input is a client.Pilot. It hands out each shot and dash once.
func (k *Keys) Input(*rules.World, int) rules.Input {
	in := k.input
	k.input.Fire, k.input.Dash = false, false
	return in
}

func (k *Keys) press(key tcell.Key, r rune, at time.Time) {
	r = unicode.ToLower(r)
	switch {
	case key == tcell.KeyUp, r == 'w':
		k.steer(0, -1, at)
	case key == tcell.KeyDown, r == 's':
		k.steer(0, 1, at)
	case key == tcell.KeyLeft, r == 'a':
		k.steer(-1, 0, at)
	case key == tcell.KeyRight, r == 'd':
		k.steer(1, 0, at)
	case r == ' ':
		k.input.Fire = true
	case key == tcell.KeyEnter, r == 'x':
		k.input.Dash = true
	case r == 'z':
		k.input.X, k.input.Y = 0, 0
	}
}

func (k *Keys) steer(x, y int8, at time.Time) {
	if at.Sub(k.steered) > chord {
		k.input.X, k.input.Y = 0, 0
	}
	k.steered = at
	if x != 0 {
		k.input.X = x
	} else {
		k.input.Y = y
	}
}
