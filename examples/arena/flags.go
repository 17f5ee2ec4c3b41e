package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/relay"
	_ "github.com/rollback/rollback/relay/websocket" // for --relay ws://...
)

const usage = `Usage:
  arena                                       play against bots, with simulated lag
  arena host  --relay HOST:PORT --players N   open a room, and show its code
  arena join  --relay HOST:PORT --code CODE   play in a room
  arena quick --relay HOST:PORT --players N   play with whoever is looking too
  arena quick --relay HOST:PORT --open        drop into an open world, or begin one
  arena list  --relay HOST:PORT               show the public rooms
  arena watch --relay HOST:PORT --code CODE   watch a room
  arena replay FILE                           play what --record wrote

With --bot --frames N, each needs no terminal, and prints last
"verified frame N checksum HEX". "arena COMMAND --help" lists its flags.
`

// options is a command line.
type options struct {
	client.Config
	command          string
	bot, botDropouts bool
	frames           int
	file, record     string
}

func parse(args []string, help io.Writer) (options, error) {
	o := options{command: "solo"}
	o.Dir = os.DevNull
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		o.command, args = args[0], args[1:]
	}
	switch o.command {
	case "solo", "host", "list":
	case "replay":
		o.Role = client.Replay
	case "quick":
		o.Role = client.Quick
	case "join":
		o.Role = client.Join
	case "watch":
		o.Role = client.Watch
	case "help":
		o.command, args = "solo", []string{"--help"}
	default:
		return o, fmt.Errorf("no command %q; there are host, join, quick, list, watch and replay", o.command)
	}
	flags := o.flags()
	err := flags.Parse(args)
	if err == nil && o.command == "replay" && flags.NArg() > 0 {
		o.file = flags.Arg(0)
		err = flags.Parse(flags.Args()[1:])
	}
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(help, "%s\nFlags of %s:\n", usage, flags.Name())
		flags.SetOutput(help)
		flags.PrintDefaults()
	}
	if err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	err = o.complete(flags)
	return o, err
}

func (o *options) flags() *flag.FlagSet {
	f := flag.NewFlagSet(strings.TrimSuffix("arena "+o.command, " solo"), flag.ContinueOnError)
	f.SetOutput(io.Discard)
	if o.command != "solo" && o.command != "replay" {
		f.StringVar(&o.Relay, "relay", "", "the relay's `HOST:PORT`, or its ws:// or wss:// address")
		f.TextVar(&o.Key, "key", relay.PublicKey{}, "the public `key` that the relay must have")
	}
	if o.command == "list" {
		return f
	}
	f.BoolVar(&o.bot, "bot", false, "use no terminal, and let a bot play")
	f.IntVar(&o.frames, "frames", 0, "verify frame `N` and leave; a host's N ends the match for all")
	if o.command == "replay" {
		return f
	}
	f.StringVar(&o.Name, "name", "", "the `name` that the others see")
	f.StringVar(&o.record, "record", "", "write a replay to this `file`")
	var lag time.Duration
	if o.command == "solo" {
		lag = 100 * time.Millisecond
	} else if o.command != "quick" {
		f.StringVar(&o.Code, "code", "", "the room's `code` or link; a host gets a random one without it")
	}
	f.DurationVar(&o.Lag.Delay, "lag", lag, "simulated time added to each round trip")
	f.Float64Var(&o.Lag.Loss, "loss", 0, "simulated `share` of packets lost, from 0 to 1")
	f.BoolVar(&o.Lag.Dropouts, "dropouts", false, "simulate a terrible line, which is dead for half a second in every two")
	if o.command == "solo" {
		f.BoolVar(&o.botDropouts, "bot-dropouts", false, "give that line to one of the bots")
	}
	if o.Role != client.Watch {
		f.TextVar(&o.Hull, "ship", scene.Orb, "your ship's `look`: orb, dart, wing or halo")
	}
	if o.command == "host" {
		f.BoolVar(&o.Room.Public, "public", false, "let strangers find the room")
	}
	if o.Role == client.Host || o.Role == client.Quick {
		f.IntVar(&o.Rounds, "rounds", client.DefaultRounds, "how many rounds win a match, after which comes the lobby; 0, the default with --frames or a hosting --bot, is no end")
		f.IntVar(&o.Room.Players, "players", 2, "the number of players, from 1 to 4")
		f.BoolVar(&o.Room.Open, "open", false, "start at once, and let pilots drop in and out; there are then four seats and no end by default")
		f.TextVar(&o.Room.Netcode, "netcode", relay.Rollback, "the `mode`: rollback or lockstep")
		f.BoolVar(&o.Room.Arbiter, "arbiter", false, "have the relay confirm the inputs, so that a bad line stalls only its owner; a quick match always does")
	}
	if o.command != "solo" && o.command != "watch" {
		f.StringVar(&o.Dir, "ticket", os.DevNull, "keep the seat's ticket in this `folder`; after a crash, the same command takes the seat back")
		f.BoolVar(&o.Direct, "direct", false, "play past the relay with those who also give this, if the host has; they learn your IP address")
	}
	return f
}

// complete checks what the client cannot.
func (o *options) complete(flags *flag.FlagSet) error {
	switch {
	case o.frames < 0 || o.frames > client.MaxFrames:
		return fmt.Errorf("--frames is %d; it must be from 0 to %d", o.frames, client.MaxFrames)
	case o.command == "replay" && o.file == "":
		return errors.New("replay needs a file")
	case o.command != "replay" && o.command != "solo" && o.Relay == "":
		return fmt.Errorf("%s needs --relay HOST:PORT", o.command)
	case (o.Role == client.Join || o.Role == client.Watch) && o.Code == "":
		return fmt.Errorf("%s needs --code CODE", o.command)
	}
	o.Frames, o.AlwaysReady = rollback.Frame(o.frames), o.bot
	chosen := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { chosen[f.Name] = true })
	if o.Room.Open && !chosen["players"] {
		o.Room.Players = rules.MaxPlayers
	}
	if !chosen["rounds"] && (o.frames > 0 || o.Room.Open || o.bot && o.Role == client.Host) {
		o.Rounds = 0
	}
	if o.record != "" {
		if _, err := os.Stat(filepath.Dir(o.record)); err != nil {
			return fmt.Errorf("--record: %w", err)
		}
	}
	return nil
}
