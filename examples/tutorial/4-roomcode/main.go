// The tutorial's game for two who meet by a room code.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/tutorial/2-synctest/game"
	"github.com/rollback/rollback/examples/tutorial/screen"
	"github.com/rollback/rollback/relay"
)

func main() {
	address := flag.String("relay", "127.0.0.1:7777", "the relay's address")
	code := flag.String("join", "", "the code of a room; without one, a room is opened")
	flag.Parse()
	if err := play(relay.Config{Address: *address, GameVersion: "coins 1"}, *code); err != nil {
		log.Fatal(err)
	}
}

func enter(cfg relay.Config, code string) (*relay.Client, error) {
	if code == "" {
		return relay.Create(cfg, relay.Settings{Players: 2})
	}
	return relay.Join(cfg, code)
}

func play(cfg relay.Config, code string) error {
	client, err := enter(cfg, code)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()

	room, err := client.WaitRoom(context.Background())
	if err != nil {
		return err
	}
	fmt.Println("the room's code is", room.Code)
	client.SetReady(true)
	if room, err = client.WaitStart(context.Background()); err != nil {
		return err
	}

	builder, err := relay.NewSessionBuilder[game.Input, game.World](client)
	if err != nil {
		return err
	}
	session, err := builder.WithInputPredictor(rollback.PredictDefault).StartP2PSession(client)
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }()

	world := game.NewWorld(session.NumPlayers(), room.Seed)
	news := ""
	return screen.Run(func(nextKey func() screen.Key) (string, error) {
		input := func(rollback.PlayerHandle) game.Input { return nextKey() }
		err := rollback.Tick(session, world, input, (*game.World).Step)
		for _, event := range session.Events() {
			news = fmt.Sprint(event)
		}
		return world.Draw() + "\n" + news, err
	})
}
