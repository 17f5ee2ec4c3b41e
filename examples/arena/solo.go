package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/rollback/rollback/examples/arena/bot"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

// solo is a relay on loopback, and a bot for each other seat. The bots are peers
// like any other, so the player gets the real netcode.
type solo struct {
	relay *server.Server
	bots  []*client.Client
}

// startSolo starts the relay, and points the player's cfg at it.
func startSolo(cfg *client.Config) (*solo, error) {
	srv, err := server.Listen("127.0.0.1:0", server.Config{})
	if err != nil {
		return nil, err
	}
	cfg.Relay = relay.Config{Address: srv.Addr(), Key: srv.PublicKey(), Name: cmp.Or(cfg.Relay.Name, "YOU")}
	return &solo{relay: srv}, nil
}

// tick fills the room once the player's view has its code, and runs the bots.
func (s *solo) tick(player client.View) error {
	for len(s.bots) < len(player.Seats)-1 {
		c, err := client.Open(client.Config{
			Relay: relay.Config{Address: s.relay.Addr(), Key: s.relay.PublicKey(), Name: fmt.Sprint("BOT", len(s.bots)+1)},
			Role:  client.Join, Code: player.Code, Pilot: bot.New(rand.Uint64()).Input,
		})
		if err != nil {
			return err
		}
		s.bots = append(s.bots, c)
	}
	for _, c := range s.bots {
		if c.Tick(); c.Err() != nil {
			return fmt.Errorf("a bot failed: %w", c.Err())
		}
	}
	return nil
}

func (s *solo) close() error {
	var errs []error
	for _, c := range s.bots {
		errs = append(errs, c.Close())
	}
	return errors.Join(append(errs, s.relay.Close())...)
}
