package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/rollback/rollback/examples/tutorial/screen"
)

// frame is one turn of the game's loop. press gives the next input, for a world that may be nil.
type frame func(press func(*World) Input) (picture string, err error)

// player stands for the engine: it has the loop, the keys and the screen.
type player interface {
	loop(frame) error
	wantsRematch() bool
}

func newPlayer(botPeriod int) player {
	if botPeriod > 0 {
		return &bot{period: botPeriod}
	}
	return &person{}
}

type person struct{ nextKey func() screen.Key }

func (p *person) loop(turn frame) error {
	return screen.Run(func(nextKey func() screen.Key) (string, error) {
		p.nextKey = nextKey
		return turn(func(*World) Input { return Input(nextKey().X) })
	})
}

func (p *person) wantsRematch() bool { return p.nextKey().Y < 0 }

// bot prints each line that is new, but for the rope, and always plays again.
type bot struct{ period, frames int }

func (b *bot) loop(turn frame) error {
	var shown string
	for range time.Tick(time.Second / 60) {
		picture, err := turn(b.press)
		if err != nil {
			return err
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

func (b *bot) press(w *World) Input {
	b.frames++
	if w == nil || b.frames%b.period != 0 {
		return 0
	}
	return w.Call
}

func (*bot) wantsRematch() bool { return true }
