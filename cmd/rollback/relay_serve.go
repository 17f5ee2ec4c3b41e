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
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/relay/server/redisdir"
)

const defaultRelayPort = 7777

// The relay reports a directory that is down once, and go-redis at every try.
func init() { logging.Disable() }

// serveOptions are those of "relay serve".
type serveOptions struct {
	bind, keyFile, monitor, redis string
	records                       string
	port                          listenPort
	verbose, logJSON              bool
	drainTimeout                  time.Duration
	fleet                         server.Fleet
	limits                        *server.Limits
	web                           *webSocketOptions
}

func serveFlags(flags *flag.FlagSet) *serveOptions {
	o := &serveOptions{port: listenPort{defaultRelayPort}, drainTimeout: 10 * time.Minute, limits: limitFlags(flags), web: webSocketFlags(flags)}
	flags.StringVar(&o.bind, "bind", "", "the `IP` address to listen on (default every one, IPv4 and IPv6)")
	flags.Var(&o.port, "port", "the UDP `port`; 0 picks a free one")
	flags.StringVar(&o.keyFile, "key-file", "", "the `file` that keeps the relay's secret key, made if missing (default a new key at each start)")
	flags.StringVar(&o.records, "records", "", "write each match's record, and with an arbiter its replay, into this `folder`, made if missing")
	flags.BoolVar(&o.verbose, "verbose", false, "log each room that opens, starts, moves and closes")
	flags.BoolVar(&o.logJSON, "log-json", false, "log in JSON")
	flags.StringVar(&o.monitor, "metrics", "", "serve /metrics, /healthz and /readyz on this TCP `address`, such as 127.0.0.1:9777")
	flags.Var((*duration)(&o.drainTimeout), "drain-timeout", "the `time` for which SIGTERM waits for rooms to move or end; 0 does not wait")
	flags.StringVar(&o.redis, "redis", "", "join the fleet whose directory is at this `URL`, such as redis://:password@host:6379/0")
	flags.StringVar(&o.fleet.Address, "advertise", "", "the `HOST:PORT` at which clients reach this node of a fleet (default that of --bind)")
	flags.StringVar(&o.fleet.WebSocketURL, "advertise-websocket", "", "the `URL` at which they reach it over WebSocket")
	flags.StringVar(&o.fleet.Region, "region", "", "the `name` that this node shares with those near it, such as eu-west")
	flags.Var((*duration)(&o.fleet.Lease), "lease", "the `time` for which a silent node keeps its rooms, from 1s to 8s (default 3s)")
	flags.Usage = func() {
		fmt.Fprintf(flags.Output(), "Usage of %s. An option such as --max-rooms may also come from %s_MAX_ROOMS.\n", flags.Name(), envPrefix)
		flags.PrintDefaults()
	}
	return o
}

func (o *serveOptions) mistake(flags *flag.FlagSet) (mistake string) {
	switch _, _, noPort := net.SplitHostPort(strings.TrimSpace(o.bind)); {
	case o.port.decimal < 0 || o.port.decimal > 65535:
		return fmt.Sprintf("--port is %d; it must be from 0 to 65535", o.port.decimal)
	case noPort == nil:
		return fmt.Sprintf("--bind is %q; give it only the IP address, and the port to --port", o.bind)
	case o.drainTimeout < 0:
		return fmt.Sprintf("--drain-timeout is %v; it must not be below 0", o.drainTimeout)
	case o.redis == "" && o.fleet != server.Fleet{}:
		return "--advertise, --advertise-websocket, --region and --lease need --redis"
	case o.redis != "" && o.keyFile == "":
		return "--redis needs --key-file, with the same key at every node"
	case o.redis != "" && o.fleet.Address == "" && (o.host() == "" || net.ParseIP(o.host()).IsUnspecified()):
		return "--redis needs --advertise HOST:PORT, the address at which clients reach this node"
	case o.redis != "" && (o.web.address == "") != (o.fleet.WebSocketURL == ""):
		return "in a fleet, --websocket and --advertise-websocket go together"
	}
	// Zero would select the default, where the operator may mean none or no limit.
	flags.Visit(func(f *flag.Flag) {
		if value := f.Value.String(); f.Name != "port" && f.Name != "drain-timeout" && (value == "0" || value == "0s") {
			mistake = fmt.Sprintf("--%s is 0; it must be above that", f.Name)
		}
	})
	return cmp.Or(mistake, o.web.mistake())
}

func (o *serveOptions) host() string { return strings.Trim(strings.TrimSpace(o.bind), "[]") }

func (o *serveOptions) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{}
	if o.verbose {
		options.Level = slog.LevelDebug
	}
	if o.logJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

func relayServe(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	flags := flag.NewFlagSet("rollback relay serve", flag.ContinueOnError)
	o := serveFlags(flags)
	if err := parseRelayFlags(flags, args, stderr, fromEnvironment); err != nil {
		return err
	}
	if mistake := cmp.Or(misspeltKeyVariable(o.keyFile), o.mistake(flags)); mistake != "" {
		fmt.Fprintln(stderr, mistake)
		return errUsage
	}
	cfg := server.Config{Limits: *o.limits, Logger: o.logger(stderr), Fleet: o.fleet}
	if o.redis != "" {
		dir, err := redisdir.Open(o.redis)
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }() // the process is ending
		cfg.Fleet.Directory = dir
	}
	if o.records != "" {
		if err := checkRecordFolder(o.records); err != nil {
			return fmt.Errorf("--records: %w", err)
		}
		cfg.Record = func(_ context.Context, r server.Record) error { return r.Save(o.records) }
	}
	for _, name := range strayVariables() {
		cfg.Logger.Warn("a variable is no option, and is ignored", "name", name)
	}
	cfg.Key, err = o.key(cfg.Logger)
	if err != nil {
		return err
	}
	return o.serve(ctx, cfg, stdout)
}

// checkRecordFolder finds at the start what would otherwise show only after the first match.
func checkRecordFolder(folder string) error {
	if _, err := os.Stat(folder); err != nil && (slip.MatchString(folder) || strings.HasPrefix(folder, "~")) {
		return fmt.Errorf("there is no folder %q, and the name has a quote, a space, a comment, a variable, a ~ or an option in it, "+
			"so none is made; give the bare path", folder)
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	probe, err := os.CreateTemp(folder, "*.tmp")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// key says so whenever the relay's key is a new one.
func (o *serveOptions) key(logger *slog.Logger) (server.Key, error) {
	if o.keyFile == "" {
		logger.Warn("there is no --key-file, so the key is new, and games cannot pin it")
		return server.Key{}, nil
	}
	key, created, err := loadKey(o.keyFile, true)
	if created {
		logger.Warn("made a new key", "file", o.keyFile)
	}
	return key, err
}

func (o *serveOptions) serve(ctx context.Context, cfg server.Config, stdout io.Writer) error {
	relay, err := server.Listen(net.JoinHostPort(o.host(), o.port.String()), cfg)
	if err != nil {
		return err
	}
	banner := fmt.Sprintf("listening on %s\npublic key %s\n", relay.Addr(), relay.PublicKey())
	if o.web.address != "" {
		address, stop, err := o.web.serve(relay, cfg.Logger)
		if err != nil {
			return errors.Join(err, relay.Close())
		}
		defer stop()
		banner += "websocket on " + address + "\n"
	}
	if o.monitor != "" {
		address, stop, err := serveMonitor(o.monitor, relay, cfg.Logger)
		if err != nil {
			return errors.Join(err, relay.Close())
		}
		defer stop()
		banner += "metrics on " + address + "/metrics\n"
	}
	fmt.Fprint(stdout, banner)
	<-ctx.Done()
	if timeout := drainTimeoutOn(runtime.GOOS, o.drainTimeout); errors.Is(context.Cause(ctx), errTerminated) && timeout > 0 {
		cfg.Logger.Info("draining", "rooms", relay.Stats().Rooms, "timeout", timeout)
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		if relay.Drain(draining) != nil {
			cfg.Logger.Warn("the drain ran out of time")
		}
	}
	stats := relay.Stats()
	cfg.Logger.Info("shutting down", "rooms", stats.Rooms, "packets", stats.Packets, "refusals", stats.Refusals)
	return relay.Close()
}

// drainTimeoutOn leaves time to tell the clients. On Windows, SIGTERM means that the console has closed or the
// system is going down, and the process is ended 5 s later.
func drainTimeoutOn(system string, asked time.Duration) time.Duration {
	if system == "windows" {
		return min(asked, 3*time.Second)
	}
	return asked
}
