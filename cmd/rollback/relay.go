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
	flags.Var((*decimal)(&l.Rooms), "max-rooms", "the greatest `number` of open rooms")
	flags.Var((*decimal)(&l.Links), "max-links", "the greatest `number` of clients")
	flags.Var((*decimal)(&l.LinksPerAddress), "max-links-per-address", "the greatest `number` of clients and rooms of one IPv4 address or IPv6 /64")
	flags.Var((*decimal)(&l.JoinAttemptsPerMinute), "max-join-attempts", "the greatest `number` of refused attempts, and of lists, of one address in a minute")
	flags.Var((*byteCount)(&l.SeatBytesPerSecond), "max-seat-bytes", "the most `bytes` that a seat sends in a second")
	flags.Var((*duration)(&l.LobbyTimeout), "lobby-timeout", "the `time` for which a room may stay a lobby")
	flags.Var((*duration)(&l.MatchTimeout), "match-timeout", "the `time` for which a match may last")
	flags.Var((*decimal)(&l.ArbitratedRooms), "max-arbitrated-rooms", "the greatest `number` of open rooms that have an arbiter")
	flags.Var((*byteCount)(&l.ArbiterBytes), "max-arbiter-bytes", "the most `bytes` of memory for all arbiters' logs and snapshots")
	return &l
}
