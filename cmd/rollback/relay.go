package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"

	"github.com/rollback/rollback/relay/server"
)

const defaultRelayPort = 7777

var relayCommands = []command{
	{"serve", "run a relay until interrupted", relayServe},
	{"key", "print the public key of a key file", relayKey},
}

func runRelay(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	return dispatch(ctx, "rollback relay", relayCommands, args, stdout, stderr)
}

func relayServe(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("rollback relay serve", flag.ContinueOnError)
	bind := flags.String("bind", "", "the `IP` address to listen on (default every one, IPv4 and IPv6)")
	port := flags.Uint("port", defaultRelayPort, "the UDP port; 0 picks a free one")
	keyFile := flags.String("key-file", "", "the `file` that keeps the relay's secret key, made if missing (default a new key at each start)")
	verbose := flags.Bool("verbose", false, "log each room that opens, starts and closes")
	limits, web := limitFlags(flags), webSocketFlags(flags)
	if err := parseRelayFlags(flags, args, stderr); err != nil {
		return err
	}
	if mistake := cmp.Or(serveMistake(flags, *bind, *port), web.mistake()); mistake != "" {
		fmt.Fprintln(stderr, mistake)
		return errUsage
	}

	logging := &slog.HandlerOptions{}
	if *verbose {
		logging.Level = slog.LevelDebug
	}
	cfg := server.Config{Limits: *limits, Logger: slog.New(slog.NewTextHandler(stderr, logging))}
	if *keyFile != "" {
		var err error
		if cfg.Key, err = server.LoadOrCreateKey(*keyFile); err != nil {
			return err
		}
	}
	host := strings.Trim(strings.TrimSpace(*bind), "[]")
	relay, err := server.Listen(net.JoinHostPort(host, strconv.Itoa(int(*port))), cfg)
	if err != nil {
		return err
	}
	banner := fmt.Sprintf("listening on %s\npublic key %s\n", relay.Addr(), relay.PublicKey())
	if web.address != "" {
		address, stop, err := web.serve(relay, cfg.Logger)
		if err != nil {
			return errors.Join(err, relay.Close())
		}
		defer stop()
		banner += "websocket on " + address + "\n"
	}
	fmt.Fprint(stdout, banner)
	<-ctx.Done()
	stats := relay.Stats()
	cfg.Logger.Info("shutting down", "rooms", stats.Rooms, "packets", stats.Packets, "refusals", stats.Refusals)
	return relay.Close()
}

func serveMistake(flags *flag.FlagSet, bind string, port uint) (mistake string) {
	if port > 65535 {
		return fmt.Sprintf("--port is %d; it must be from 0 to 65535", port)
	}
	if _, _, err := net.SplitHostPort(strings.TrimSpace(bind)); err == nil {
		return fmt.Sprintf("--bind is %q; give it only the IP address, and the port to --port", bind)
	}
	// Zero would select the default, where the operator may mean none or no limit.
	flags.Visit(func(f *flag.Flag) {
		if value := f.Value.String(); f.Name != "port" && (value == "0" || value == "0s") {
			mistake = fmt.Sprintf("--%s is 0; it must be above that", f.Name)
		}
	})
	return mistake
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
