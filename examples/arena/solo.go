package main

import (
	"cmp"
	"errors"

	"github.com/rollback/rollback/examples/arena/bot"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay/server"
)

// solo is a relay on loopback, and a bot for each other seat.
type solo struct {
	relay *server.Server
	bots  bot.Team
}

// startSolo starts the relay, and points the player's cfg at it.
func startSolo(cfg *client.Config) (*solo, error) {
	srv, err := server.Listen("127.0.0.1:0", server.Config{})
	if err != nil {
		return nil, err
	}
	cfg.Relay, cfg.Key, cfg.Name = srv.Addr(), srv.PublicKey(), cmp.Or(cfg.Name, "YOU")
	return &solo{relay: srv, bots: bot.Team{Options: play.Options{Relay: cfg.Relay, Key: cfg.Key}}}, nil
}

func (s *solo) close() error { return errors.Join(s.bots.Close(), s.relay.Close()) }
