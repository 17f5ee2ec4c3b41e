//go:build !js

package relay_test

import (
	"context"
	"fmt"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

// Two strangers who ask for the same settings meet in one room. Here it has an
// arbiter, which changes nothing else in their code.
func ExampleQuickMatch() {
	ctx := context.Background()
	embedded, err := server.Listen("127.0.0.1:0", server.Config{})
	check(err)
	defer func() { _ = embedded.Close() }()
	cfg := relay.Config{Address: embedded.Addr(), GameVersion: "race 1.0"}

	results := make(chan error)
	for range 2 {
		client, err := relay.QuickMatch(cfg, relay.Settings{Players: 2, Arbiter: true})
		check(err)
		go func() { results <- play(ctx, client) }()
	}
	fmt.Println(<-results, <-results)
	// Output: <nil> <nil>
}

// A server browser shows the public rooms that have a free seat.
func ExampleList() {
	ctx := context.Background()
	embedded, err := server.Listen("127.0.0.1:0", server.Config{})
	check(err)
	defer func() { _ = embedded.Close() }()
	cfg := relay.Config{Address: embedded.Addr(), GameVersion: "race 1.0", Name: "host"}

	host, err := relay.Create(cfg, relay.Settings{Players: 4, Public: true, Data: []byte("desert")})
	check(err)
	defer func() { _ = host.Close() }()
	_, err = host.WaitRoom(ctx)
	check(err)

	listing, err := relay.List(cfg, "")
	check(err)
	page, err := listing.Wait(ctx)
	check(err)
	for _, room := range page.Rooms {
		fmt.Printf("%s plays %s, with %d seats free\n", room.HostName, room.Data, room.Free)
	}
	// Output: host plays desert, with 3 seats free
}
