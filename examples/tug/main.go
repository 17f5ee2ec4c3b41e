// Tug is a whole online game: a lobby, a match that survives a crash, a result and a rematch.
//
//	go run ./examples/tug        # hosts, and shows a code
//	go run ./examples/tug CODE   # joins
package main

import (
	"flag"
	"log"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
)

var game = play.Game[Input, World]{Name: "tug 1.0", New: NewWorld, Step: (*World).Step}

func main() {
	name := flag.String("name", "", "your name")
	listen := flag.String("listen", "127.0.0.1:0", "the host's address; give :0 to play with other machines")
	reaction := flag.Int("bot", 0, "let a bot play, which reacts after so many frames, and print lines in place of a screen")
	flag.Parse()
	p := newPlayer(*reaction)

	match, err := play.Open(game, flag.Arg(0), play.Options{Name: *name, Listen: *listen})
	check(err)
	defer match.Close()

	check(p.loop(func(arrow Input, up bool) (*World, string) {
		match.Update(func(rollback.PlayerHandle) Input { return arrow })
		if up {
			match.GoOn() // with an unfinished match, or else to a rematch
		}
		return match.State(), match.Status()
	}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
