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
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/relay"
)

const (
	maxLoadPlayers  = 40_000 // each takes a port
	maxLoadDuration = time.Hour
)

func relayLoad(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	cfg := relayload.Config{Rooms: 10, Players: 2, Duration: 10 * time.Second}
	flags := flag.NewFlagSet("rollback relay load", flag.ContinueOnError)
	flags.StringVar(&cfg.Client.Address, "relay", "", "the `HOST:PORT` of a relay of your own, or several of a fleet with commas")
	flags.Var((*decimal)(&cfg.Rooms), "rooms", "the `number` of rooms to play")
	flags.Var((*decimal)(&cfg.Players), "players", "the `number` of players in each room, up to 16, or 256 with --arbiter")
	flags.Var((*decimal)(&cfg.Spectators), "spectators", "the `number` who watch each room, up to 1000, with --arbiter")
	flags.BoolVar(&cfg.Arbiter, "arbiter", false, "play real sessions in rooms with an arbiter, and count the inputs that it replaces")
	flags.StringVar(&cfg.Metrics, "metrics", "", "the `URL` of the relay's metrics, to report its CPU and memory for each room")
	flags.Var((*duration)(&cfg.Duration), "duration", "the `time` for which to play them, up to an hour")
	flags.TextVar(&cfg.Client.Key, "key", relay.PublicKey{}, "the relay's public `key`, to pin it")
	credential := flags.String("credential", "", "the `text` for the relay's admission check; it needs --key")
	if err := parseRelayFlags(flags, args, stderr); err != nil {
		return err
	}
	cfg.Client.Credential = []byte(*credential)
	if mistake := loadMistake(cfg); mistake != "" {
		fmt.Fprintln(stderr, mistake)
		return errUsage
	}
	r, err := relayload.Run(ctx, cfg)
	switch {
	case errors.Is(err, relay.ErrRateLimited):
		return fmt.Errorf("%w; start the relay with --max-links-per-address %d or more", err, (cfg.Players+cfg.Spectators)*cfg.Rooms)
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted before the end, so there are no figures")
	case err != nil:
		return err
	}
	printLoad(stdout, cfg, r)
	switch err := r.Shortfall(); {
	case err == nil:
		return nil
	case r.Behind > 0:
		return fmt.Errorf("not every spectator kept up; %w", err)
	case cfg.Arbiter:
		return fmt.Errorf("fewer than 99.9%% of the inputs were played unreplaced; %w", err)
	default:
		return fmt.Errorf("fewer than 99.9%% of the packets were delivered; %w", err)
	}
}

func printLoad(w io.Writer, cfg relayload.Config, r relayload.Report) {
	perSecond, percent := cfg.Rooms*cfg.Players*relayload.Rate, float64(r.Delivered*100_000/r.Due)/1000
	if cfg.Arbiter {
		fmt.Fprintf(w, "played     %d rooms for %v, %d inputs a second\n", cfg.Rooms, cfg.Duration, perSecond)
	} else {
		fmt.Fprintf(w, "played     %d rooms for %v, %d packets a second\n", cfg.Rooms, cfg.Duration, perSecond*(cfg.Players-1))
	}
	fmt.Fprintf(w, "sent       %d of %d, at most %v behind time\n", r.Sent, r.Due, r.Lag.Round(time.Microsecond))
	if cfg.Arbiter {
		fmt.Fprintf(w, "unreplaced %d, %.3f%%\n", r.Delivered, percent)
	} else {
		q := r.Latency.Quantile
		fmt.Fprintf(w, "delivered  %d, %.3f%%\n", r.Delivered, percent)
		fmt.Fprintf(w, "latency    p50 %v  p90 %v  p99 %v  p99.9 %v  max %v\n", q(0.5), q(0.9), q(0.99), q(0.999), q(1))
	}
	if watching := cfg.Spectators * cfg.Rooms; watching > 0 {
		fmt.Fprintf(w, "kept up    %d of %d spectators\n", watching-r.Behind, watching)
	}
	if cfg.Metrics != "" {
		rooms := float64(cfg.Rooms)
		fmt.Fprintf(w, "relay CPU  %.1f%% of a core, %.3f%% a room\n", 100*r.Cores, 100*r.Cores/rooms)
		fmt.Fprintf(w, "memory     %.1f MB more than before, %.0f KB a room\n", float64(r.Memory)/1e6, float64(r.Memory)/1e3/rooms)
	}
	if r.Ended > 0 {
		fmt.Fprintf(w, "ended      %d clients, the first with: %v\n", r.Ended, r.Cause)
	}
}

func loadMistake(cfg relayload.Config) string {
	mostPlayers, _ := relaywire.Settings{Arbiter: cfg.Arbiter}.Bounds()
	switch address := strings.TrimSpace(cfg.Client.Address); {
	case address == "":
		return "rollback relay load needs --relay HOST:PORT, a relay of your own"
	case strings.Contains(address, "/") || !strings.Contains(address, ":"):
		return fmt.Sprintf("--relay is %q; give its UDP address, as HOST:PORT", address)
	case len(cfg.Client.Credential) > 0 && cfg.Client.Key == relay.PublicKey{}:
		return "--credential needs --key, or it would go to whichever relay answers"
	case cfg.Players < 2 || cfg.Players > mostPlayers:
		return fmt.Sprintf("--players is %d; it must be from 2 to %d, or to %d with --arbiter", cfg.Players, relaywire.MeshPlayers, relaywire.MaxPlayers)
	case cfg.Spectators < 0 || cfg.Spectators > relaywire.MaxSpectators || cfg.Spectators > 0 && !cfg.Arbiter:
		return fmt.Sprintf("--spectators is %d; it must be 0, or up to %d with --arbiter", cfg.Spectators, relaywire.MaxSpectators)
	case cfg.Metrics != "" && !strings.HasPrefix(cfg.Metrics, "http://") && !strings.HasPrefix(cfg.Metrics, "https://"):
		return fmt.Sprintf("--metrics is %q; give the URL that the relay prints after \"metrics on\"", cfg.Metrics)
	case cfg.Rooms < 1 || cfg.Rooms > maxLoadPlayers/(cfg.Players+cfg.Spectators):
		return fmt.Sprintf("--rooms is %d; it must be from 1 to %d", cfg.Rooms, maxLoadPlayers/(cfg.Players+cfg.Spectators))
	case cfg.Duration <= 0 || cfg.Duration > maxLoadDuration:
		return fmt.Sprintf("--duration is %v; it must be above 0, and at most %v", cfg.Duration, maxLoadDuration)
	}
	return ""
}
