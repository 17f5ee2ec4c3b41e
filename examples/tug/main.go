// Tug is a whole online game: a lobby, a match that survives a crash, a result and a rematch.
//
//	go run ./examples/tug              # hosts, and shows a code
//	go run ./examples/tug -join CODE
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
)

var game = play.Game[Input, World]{
	Name: "tug 1.0", New: NewWorld, Step: (*World).Step,
	// An input is one press, so the best guess at a late one is none.
	Configure: func(b *rollback.SessionBuilder[Input, World]) { b.WithInputPredictor(rollback.PredictDefault) },
}

func main() {
	var options play.Options
	code := flag.String("join", "", "the host's code; without one, this is the host")
	flag.StringVar(&options.Name, "name", "", "your name")
	flag.StringVar(&options.Relay, "relay", "", "a relay's address; without one, the host is the relay")
	flag.StringVar(&options.Listen, "listen", "127.0.0.1:0", "the address of that; give :0 to play with other machines")
	bot := flag.Int("bot", 0, "let a bot play, which presses once in so many frames, and print lines in place of a screen")
	flag.Parse()
	if err := run(*code, options, newPlayer(*bot)); err != nil {
		log.Fatal(err)
	}
}

func enter(code string, options play.Options) (*play.Match[Input, World], error) {
	if code == "" {
		return play.Host(game, options)
	}
	return play.Join(game, code, options)
}

func run(code string, options play.Options, p player) error {
	match, err := enter(code, options)
	if err != nil {
		return err
	}
	defer match.Close()

	return p.loop(func(press func(*World) Input) (string, error) {
		match.Update(func(rollback.PlayerHandle) Input { return press(match.State()) })
		picture := match.Status()
		if world := match.State(); world != nil {
			picture = world.Draw() + "\n\n" + picture
		}
		if result, over := match.Result(); over {
			picture += fmt.Sprintf("\nThe result is %v, with checksum %x. Up is for a rematch, and Esc quits.", result.Outcome, result.Checksum)
			if p.wantsRematch() {
				match.Rematch()
			}
		}
		return picture, nil
	})
}
