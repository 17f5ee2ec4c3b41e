package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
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
	flags.IntVar(&l.JoinAttemptsPerMinute, "max-join-attempts", l.JoinAttemptsPerMinute, "the most refused attempts of one address in a minute")
	flags.IntVar(&l.SeatBytesPerSecond, "max-seat-bytes", l.SeatBytesPerSecond, "the most bytes that a seat sends in a second")
	flags.DurationVar(&l.LobbyTimeout, "lobby-timeout", l.LobbyTimeout, "how long a room may wait for its start")
	flags.DurationVar(&l.MatchTimeout, "match-timeout", l.MatchTimeout, "how long a match may last")
	return &l
}

func relayKey(_ context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("rollback relay key", flag.ContinueOnError)
	keyFile := flags.String("key-file", "", "the `file` that keeps the relay's secret key")
	create := flags.Bool("create", false, "make the file if it is missing")
	if err := parseRelayFlags(flags, args, stderr); err != nil {
		return err
	}
	if *keyFile == "" {
		fmt.Fprintln(stderr, "rollback relay key needs --key-file")
		return errUsage
	}
	load := server.LoadKey
	if *create {
		load = server.LoadOrCreateKey
	}
	key, err := load(*keyFile)
	if err == nil {
		_, err = fmt.Fprintln(stdout, key.Public())
	}
	return err
}

func parseRelayFlags(flags *flag.FlagSet, args []string, stderr io.Writer) error {
	flags.SetOutput(stderr)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return err
	case err != nil:
		return errUsage
	case flags.NArg() > 0:
		fmt.Fprintf(stderr, "%s takes only options, not %q; see --help\n", flags.Name(), flags.Arg(0))
		return errUsage
	}
	return nil
}
