package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/relay/relayload"
	"github.com/rollback/rollback/relay"
)

const (
	maxLoadRooms    = 20_000 // each takes two ports
	maxLoadDuration = time.Hour
)

func relayLoad(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var cfg relayload.Config
	flags := flag.NewFlagSet("rollback relay load", flag.ContinueOnError)
	flags.StringVar(&cfg.Client.Address, "relay", "", "the `HOST:PORT` of a relay of your own, or several of a fleet with commas")
	flags.IntVar(&cfg.Rooms, "rooms", 10, "how many rooms of two to play")
	flags.DurationVar(&cfg.Duration, "duration", 10*time.Second, "how long to play them, up to an hour")
	flags.TextVar(&cfg.Client.Key, "key", relay.PublicKey{}, "the relay's public `key`, to pin it")
	credential := flags.String("credential", "", "the `text` for the relay's admission check")
	if err := parseRelayFlags(flags, args, stderr); err != nil {
		return err
	}
	if mistake := loadMistake(cfg); mistake != "" {
		fmt.Fprintln(stderr, mistake)
		return errUsage
	}
	cfg.Client.Credential = []byte(*credential)
	r, err := relayload.Run(ctx, cfg)
	switch {
	case errors.Is(err, relay.ErrRateLimited):
		return fmt.Errorf("%w; start the relay with --max-links-per-address %d or more", err, 2*cfg.Rooms)
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted before the end, so there are no figures")
	case err != nil:
		return err
	}
	q := r.Latency.Quantile
	fmt.Fprintf(stdout, "played     %d rooms for %v, %d packets a second\n", cfg.Rooms, cfg.Duration, 2*cfg.Rooms*relayload.Rate)
	fmt.Fprintf(stdout, "sent       %d of %d, at most %v behind time\n", r.Sent, r.Due, r.Lag.Round(time.Microsecond))
	fmt.Fprintf(stdout, "delivered  %d, %.3f%%\n", r.Delivered, float64(r.Delivered*100_000/r.Due)/1000)
	fmt.Fprintf(stdout, "latency    p50 %v  p90 %v  p99 %v  p99.9 %v  max %v\n", q(0.5), q(0.9), q(0.99), q(0.999), q(1))
	if r.Ended > 0 {
		fmt.Fprintf(stdout, "ended      %d clients, the first with: %v\n", r.Ended, r.Cause)
	}
	if err := r.Shortfall(); err != nil {
		return fmt.Errorf("fewer than 99.9%% of the packets were delivered; %w", err)
	}
	return nil
}

func loadMistake(cfg relayload.Config) string {
	switch address := strings.TrimSpace(cfg.Client.Address); {
	case address == "":
		return "rollback relay load needs --relay HOST:PORT, a relay of your own"
	case strings.Contains(address, "/") || !strings.Contains(address, ":"):
		return fmt.Sprintf("--relay is %q; give its UDP address, as HOST:PORT", address)
	case cfg.Rooms < 1 || cfg.Rooms > maxLoadRooms:
		return fmt.Sprintf("--rooms is %d; it must be from 1 to %d", cfg.Rooms, maxLoadRooms)
	case cfg.Duration <= 0 || cfg.Duration > maxLoadDuration:
		return fmt.Sprintf("--duration is %v; it must be above 0, and at most %v", cfg.Duration, maxLoadDuration)
	}
	return ""
}
