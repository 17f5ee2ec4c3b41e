package main

import (
	"context"
	"flag"
	"io"

	"github.com/rollback/rollback/relay/server"
)

var relayCommands = []command{
	{"serve", "run a relay until interrupted", relayServe},
	{"key", "print the public key of a key file", relayKey},
	{"load", "measure a relay of your own under load", relayLoad},
}

func runRelay(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	return dispatch(ctx, "rollback relay", relayCommands, args, stdout, stderr)
}

func limitFlags(flags *flag.FlagSet) *server.Limits {
	l := server.DefaultLimits()
	flags.IntVar(&l.Rooms, "max-rooms", l.Rooms, "the most open rooms")
	flags.IntVar(&l.Links, "max-links", l.Links, "the most clients")
	flags.IntVar(&l.LinksPerAddress, "max-links-per-address", l.LinksPerAddress, "the most clients and rooms of one IPv4 address or IPv6 /64")
	flags.IntVar(&l.JoinAttemptsPerMinute, "max-join-attempts", l.JoinAttemptsPerMinute, "the most refused attempts, and the most lists, of one address in a minute")
	flags.IntVar(&l.SeatBytesPerSecond, "max-seat-bytes", l.SeatBytesPerSecond, "the most bytes that a seat sends in a second")
	flags.DurationVar(&l.LobbyTimeout, "lobby-timeout", l.LobbyTimeout, "how long a room may stay a lobby")
	flags.DurationVar(&l.MatchTimeout, "match-timeout", l.MatchTimeout, "how long a match may last")
	flags.IntVar(&l.ArbitratedRooms, "max-arbitrated-rooms", l.ArbitratedRooms, "the most open rooms that have an arbiter")
	flags.IntVar(&l.ArbiterBytes, "max-arbiter-bytes", l.ArbiterBytes, "the most memory for all arbiters' logs and snapshots")
	return &l
}
