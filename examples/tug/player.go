package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rollback/rollback/examples/tutorial/screen"
)

// frame is one turn of the game's loop. It takes the keys, and returns a world, which may be nil, and a line to show.
type frame func(arrow Input, up bool) (*World, string)

// player stands for the engine: it has the loop, the keys and the screen.
type player interface{ loop(frame) error }

func newPlayer(reaction int) player {
	if reaction > 0 {
		return bot{reaction}
	}
	return person{}
}

type person struct{}

func (person) loop(turn frame) error {
	var arrow Input
	return screen.Run(func(nextKey func() screen.Key) (string, error) {
		key := nextKey()
		arrow = cmp.Or(Input(key.X), arrow)
		world, line := turn(arrow, key.Y < 0)
		return world.Draw() + line, nil
	})
}

// bot prints each line that is new, but for the rope, and each last world. It always plays again.
type bot struct{ reaction int }

func (b bot) loop(turn frame) error {
	var arrow Input
	var shown string
	var over bool
	for range time.Tick(time.Second / 60) {
		world, line := turn(arrow, over)
		if world != nil && world.CallAge >= b.reaction {
			arrow = world.Call
		}
		picture := world.Draw() + line
		over = world != nil && strings.Contains(line, "is over")
		if over {
			picture += fmt.Sprintf("\n%s: %v", line, *world)
		}
		for line := range strings.Lines(picture) {
			if line = strings.TrimSpace(line); !strings.Contains(shown, line) && !strings.Contains(line, "|") {
				fmt.Println(line)
			}
		}
		shown = picture
	}
	return nil
}
