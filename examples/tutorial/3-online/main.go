// The tutorial's game for two who meet by a code.
package main

import (
	"flag"
	"log"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/tutorial/2-synctest/game"
	"github.com/rollback/rollback/examples/tutorial/screen"
	"github.com/rollback/rollback/play"
)

var coins = play.Game[game.Input, game.World]{
	Name: "coins 1",
	New:  func(s play.Setup) *game.World { return game.NewWorld(len(s.Names), s.Seed) },
	Step: (*game.World).Step,
	Configure: func(b *rollback.SessionBuilder[game.Input, game.World]) {
		b.WithInputPredictor(rollback.PredictDefault)
	},
}

func main() {
	address := flag.String("relay", "", "a relay's address; without one, the host is the relay, for this machine")
	code := flag.String("join", "", "the host's code; without one, this is the host")
	flag.Parse()
	if err := run(*code, play.Options{Relay: *address, Listen: "127.0.0.1:0"}); err != nil {
		log.Fatal(err)
	}
}

func run(code string, options play.Options) error {
	match, err := play.Open(coins, code, options)
	if err != nil {
		return err
	}
	defer match.Close()

	return screen.Run(func(nextKey func() screen.Key) (string, error) {
		match.Update(func(rollback.PlayerHandle) game.Input { return nextKey() })
		if match.Phase() == play.Finished && nextKey().Y < 0 {
			match.Rematch()
		}
		if world := match.State(); world != nil {
			return world.Draw() + "\n" + match.Status(), nil
		}
		return match.Status(), nil
	})
}
