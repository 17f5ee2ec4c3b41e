// The tutorial's game for two, in two terminals on one machine.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/tutorial/2-synctest/game"
	"github.com/rollback/rollback/examples/tutorial/screen"
	"github.com/rollback/rollback/socket"
)

func main() {
	player := flag.Int("player", 0, "0 or 1")
	port := flag.Int("port", 7000, "the UDP port of player 0; player 1 has the next")
	flag.Parse()
	if *player != 0 && *player != 1 {
		log.Fatalf("-player is %d, and must be 0 or 1", *player)
	}
	if err := play(*player, *port); err != nil {
		log.Fatal(err)
	}
}

func play(me, port int) error {
	other := 1 - me
	sock, err := socket.ListenUDP(fmt.Sprint("127.0.0.1:", port+me))
	if err != nil {
		return err
	}
	defer func() { _ = sock.Close() }()

	session, err := rollback.NewSessionBuilder[game.Input, game.World]().
		WithInputPredictor(rollback.PredictDefault).
		AddPlayer(rollback.Local(), rollback.PlayerHandle(me)).
		AddPlayer(rollback.Remote(socket.Addr(fmt.Sprint("127.0.0.1:", port+other))), rollback.PlayerHandle(other)).
		StartP2PSession(sock)
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }()

	world := game.NewWorld(2, 1)
	news := "waiting for the other player"
	return screen.Run(func(nextKey func() screen.Key) (string, error) {
		input := func(rollback.PlayerHandle) game.Input { return nextKey() }
		err := rollback.Tick(session, world, input, (*game.World).Step)
		for _, event := range session.Events() {
			news = fmt.Sprint(event)
		}
		return world.Draw() + "\n" + news, err
	})
}
