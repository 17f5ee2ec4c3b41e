// Package screen stands for the engine of the tutorial's game: it has the loop,
// the keys and the picture, and knows nothing of networks.
package screen

import (
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"
)

// Key is an arrow key. Its zero value is no key.
type Key struct{ X, Y int8 }

var arrows = map[tcell.Key]Key{
	tcell.KeyLeft:  {X: -1},
	tcell.KeyRight: {X: 1},
	tcell.KeyUp:    {Y: -1},
	tcell.KeyDown:  {Y: 1},
}

// Frame is one turn of a game's loop. Each call of nextKey takes one key press.
type Frame func(nextKey func() Key) (picture string, err error)

// Run calls frame 60 times a second, until it fails or Esc is pressed.
func Run(frame Frame) error {
	terminal, err := tcell.NewScreen()
	if err != nil {
		return err
	}
	if err := terminal.Init(); err != nil {
		return err
	}
	defer terminal.Fini()

	events := make(chan tcell.Event)
	done := make(chan struct{})
	defer close(done)
	go terminal.ChannelEvents(events, done)

	ticker := time.NewTicker(time.Second / 60)
	defer ticker.Stop()
	pressed := make(keys, 4)
	for {
		select {
		case event := <-events:
			if quit := pressed.take(event); quit {
				return nil
			}
		case <-ticker.C:
			picture, err := frame(pressed.next)
			if err != nil {
				return err
			}
			show(terminal, picture)
		}
	}
}

// keys is the presses that the game has not asked for. When it is full, more are ignored.
type keys chan Key

func (k keys) take(event tcell.Event) (quit bool) {
	switch event := event.(type) {
	case nil, *tcell.EventError: // the terminal is gone
		return true
	case *tcell.EventKey:
		if arrow, ok := arrows[event.Key()]; ok && len(k) < cap(k) {
			k <- arrow
		}
		return event.Key() == tcell.KeyEscape || event.Key() == tcell.KeyCtrlC
	}
	return false
}

func (k keys) next() Key {
	if len(k) == 0 {
		return Key{}
	}
	return <-k
}

func show(terminal tcell.Screen, picture string) {
	terminal.Clear()
	width, _ := terminal.Size()
	y := 0
	for line := range strings.SplitSeq(picture, "\n") {
		// A long line goes on in the next row, so that all of an invitation can be copied.
		for row := range slices.Chunk([]rune(line+" "), max(width, 1)) {
			terminal.PutStr(0, y, string(row))
			y++
		}
	}
	terminal.Show()
}
