// The tutorial's game with its step split out, and run by a session of one player.
package main

import (
	"log"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/tutorial/screen"
)

func main() {
	session, err := rollback.NewSessionBuilder[Input, World]().
		WithNumPlayers(1).
		AddPlayer(rollback.Local(), 0).
		StartP2PSession(nil)
	if err != nil {
		log.Fatal(err)
	}
	world := NewWorld(1)
	err = screen.Run(func(nextKey func() screen.Key) (string, error) {
		input := func(rollback.PlayerHandle) Input { return nextKey() }
		err := rollback.Tick(session, world, input, (*World).Step)
		return world.Draw(), err
	})
	if err != nil {
		log.Fatal(err)
	}
}
