//go:build !js

package relay_test

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

type Input struct{ Speed int8 }

type World struct{ X [2]int }

func (w *World) Step(r rollback.Request[Input, World]) {
	for player, in := range r.Inputs {
		w.X[player] += int(in.Input.Speed)
	}
}

// A relay and two players, who would each be on a machine of their own.
func Example() {
	ctx := context.Background()
	embedded, err := server.Listen("127.0.0.1:0", server.Config{})
	check(err)
	defer func() { _ = embedded.Close() }()
	cfg := relay.Config{Address: embedded.Addr(), Key: embedded.PublicKey(), GameVersion: "race 1.0"}

	host, err := relay.Create(cfg, relay.Settings{Players: 2})
	check(err)
	room, err := host.WaitRoom(ctx)
	check(err)
	guest, err := relay.Join(cfg, room.Code) // which the host has read out
	check(err)

	var players sync.WaitGroup
	for _, client := range []*relay.Client{host, guest} {
		players.Go(func() { fmt.Println("the match ended with error", play(ctx, client)) })
	}
	players.Wait()
	// Output:
	// the match ended with error <nil>
	// the match ended with error <nil>
}

func play(ctx context.Context, client *relay.Client) error {
	defer func() { _ = client.Close() }()
	client.SetReady(true)
	if _, err := client.WaitStart(ctx); err != nil {
		return err
	}
	builder, err := relay.NewSessionBuilder[Input, World](client)
	if err != nil {
		return err
	}
	session, err := builder.WithDesyncDetection(5).StartP2PSession(client)
	if err != nil {
		return err
	}

	var world World
	readPad := func(rollback.PlayerHandle) Input { return Input{Speed: 1} }
	ticks := time.Tick(time.Second / 60)
	for ; session.LastVerifiedFrame() < 10; <-ticks {
		if err := rollback.Tick(session, &world, readPad, (*World).Step); err != nil {
			return err
		}
	}
	for session.Leave(); session.CurrentState() != rollback.StateEnded; <-ticks {
		session.PollRemoteClients()
	}
	client.Leave()
	return session.Err()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
