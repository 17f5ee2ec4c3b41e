// Command synctest finds a planted bug with a sync test, and prints the message
// that names the field. Run it with -fixed to see the same game pass.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"

	"github.com/rollback/rollback"
)

// Input is what one player does in one frame.
type Input struct{ Fire bool }

// Bullet is a shot in flight.
type Bullet struct{ ID, Owner, X int }

// World is the state of the game.
type World struct {
	Bullets []Bullet
	NextID  int
}

// nextID is the bug. It is outside World, so a rollback does not take it back,
// and a bullet that is fired again gets another ID.
var nextID int

func buggyStep(w *World, r rollback.Request[Input, World]) { w.step(r.Inputs, &nextID) }
func fixedStep(w *World, r rollback.Request[Input, World]) { w.step(r.Inputs, &w.NextID) }

func (w *World) step(inputs []rollback.PlayerInput[Input], ids *int) {
	for i := range w.Bullets {
		w.Bullets[i].X++
	}
	for player, in := range inputs {
		if in.Input.Fire {
			*ids++
			w.Bullets = append(w.Bullets, Bullet{ID: *ids, Owner: player})
		}
	}
}

// check plays ten seconds of scripted input, as fast as it can. The session
// rolls back every frame, simulates again and compares.
func check(step func(*World, rollback.Request[Input, World])) error {
	session, err := rollback.NewSessionBuilder[Input, World]().StartSyncTestSession()
	if err != nil {
		return err
	}
	script := func(player rollback.PlayerHandle) Input {
		return Input{Fire: int(session.CurrentFrame())%45 == 30+int(player)*10}
	}
	var world World
	for session.CurrentFrame() < 600 {
		if err := rollback.Tick(session, &world, script, step); err != nil {
			return err
		}
	}
	return session.Close() // compares the last frames
}

func main() {
	fixed := flag.Bool("fixed", false, "run the game without its bug")
	flag.Parse()
	step := buggyStep
	if *fixed {
		step = fixedStep
	}
	switch err := check(step); {
	case err == nil:
		fmt.Println("the game is deterministic")
	case errors.Is(err, rollback.ErrMismatchedChecksum) && !*fixed:
		fmt.Printf("the sync test found the planted bug:\n%v\n", err)
	default:
		log.Fatal(err)
	}
}
