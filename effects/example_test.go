package effects_test

import (
	"fmt"
	"log"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
)

type Cue struct {
	Sound  string
	Player int
}

type World struct {
	Jumps int
	Cues  *effects.Queue[Cue] `rollback:"-"`
}

func (w *World) Step(r rollback.Request[bool, World]) {
	w.Cues.Begin(r.Frame)
	for player, in := range r.Inputs {
		if in.Input {
			w.Jumps++
			w.Cues.Emit(Cue{"jump", player})
		}
	}
}

// A sync test simulates each frame three times, and the jump is heard once.
func Example() {
	session, err := rollback.NewSessionBuilder[bool, World]().StartSyncTestSession()
	if err != nil {
		log.Fatal(err)
	}
	world := World{Cues: new(effects.Queue[Cue])}
	for frame := range 10 {
		readPad := func(player rollback.PlayerHandle) bool { return frame == 4 && player == 1 }
		if err := rollback.Tick(session, &world, readPad, (*World).Step); err != nil {
			log.Fatal(err)
		}
		for _, change := range world.Cues.Update(session) {
			switch change.Kind {
			case effects.New:
				fmt.Println("play", change.Cue, "of frame", change.Frame)
			case effects.Cancelled:
				fmt.Println("stop", change.ID)
			}
		}
	}
	// Output: play {jump 1} of frame 4
}
