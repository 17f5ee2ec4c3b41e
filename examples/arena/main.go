// Arena is a small action game for 1 to 4 players in a terminal, on rollback
// netcode. Run it with no arguments to play against a bot, or see "arena help".
//
// Its parts are separate packages: rules is the simulation, bot a player, client
// the game on package play, scene the look, and term the terminal. Command web
// serves the same game to a browser.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/rollback/rollback/examples/arena/bot"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/term"
	"github.com/rollback/rollback/play"
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	o, err := parse(args, stdout)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "arena: %v\nRun \"arena help\" for usage.\n", err)
		return 2
	}
	do := enter
	if o.command == "list" {
		do = list
	}
	if err := do(o, stdout); err != nil {
		fmt.Fprintln(stderr, "arena:", err)
		return 1
	}
	return 0
}

func list(o options, stdout io.Writer) error {
	rooms, err := play.List(context.Background(), client.Game, o.Options)
	if err != nil {
		return errors.New(play.Explain(err))
	}
	if len(rooms) == 0 {
		fmt.Fprintln(stdout, `no public room has a free seat; "arena quick" opens one`)
	}
	for _, room := range rooms {
		stage := map[bool]string{false: "in the lobby", true: "playing"}[room.Started]
		fmt.Fprintf(stdout, "%s  %d of %d seats free, %s, hosted by %q\n", room.Code, room.Free, room.Players, stage, room.HostName)
	}
	return nil
}

// inWords returns the client's failure as a player is told it. A bot's log has the cause itself.
func inWords(o options, c *client.Client) error {
	text := play.Explain(c.Err()) + "."
	if o.bot && !strings.Contains(text, c.Err().Error()) {
		text += " (" + c.Err().Error() + ")"
	}
	return errors.New(text + map[client.Step]string{
		client.TryAgain:  "\nRun the same command to try again.",
		client.WatchRoom: fmt.Sprintf("\nTo watch: arena watch --relay %s --code %s", o.Relay, cmp.Or(c.View().Code, o.Code)),
		client.FindRoom:  "\nTo find other players: arena quick --relay " + o.Relay,
	}[c.Next()])
}

func enter(o options, stdout io.Writer) error {
	g := &game{fast: o.bot && o.command == "replay"}
	keys := new(term.Keys)
	if o.bot {
		o.Pilot = bot.New(rand.Uint64()).Input
		o.Log = func(line string) { fmt.Fprintln(stdout, line) }
	} else {
		var err error
		g.terminal, err = term.Open(keys)
		if err != nil {
			return fmt.Errorf("no terminal to draw in (--bot needs none): %w", err)
		}
		o.Pilot = keys.Input
	}
	err := g.open(o)
	if err == nil {
		err = g.loop()
	}
	if g.client != nil && g.client.Err() != nil && o.Relay != "" {
		err = inWords(o, g.client)
	}
	if closing := g.close(); closing != nil && (err == nil || !strings.Contains(closing.Error(), err.Error())) {
		err = errors.Join(err, closing)
	}
	if g.client == nil {
		return err
	}
	if code := g.client.View().Code; !o.bot && o.command == "host" && code != "" {
		fmt.Fprintln(stdout, "room", code) // the screen that showed it is gone
	}
	if result, ok := g.client.Result(); ok {
		fmt.Fprintln(stdout, result)
	}
	return err
}

// open makes the client that the command asks for.
func (g *game) open(o options) (err error) {
	switch o.command {
	case "replay":
		g.replay, err = os.Open(o.file)
		if err != nil {
			return err
		}
		o.Replay = g.replay
		if g.fast {
			o.Clock = func() time.Time { return g.ticked }
		}
	case "solo":
		g.solo, err = startSolo(&o.Config)
		if err != nil {
			return err
		}
		g.solo.bots.Dropouts = o.botDropouts
	}
	if parts := 0; o.record != "" {
		o.Record = func() (io.WriteCloser, error) {
			parts++
			return replayFile(o.record).create(parts > 1 || g.client.Rejoined())
		}
	}
	if g.client, err = client.Open(o.Config); err != nil {
		return errors.New(play.Explain(err))
	}
	return g.client.Warning() // a ticket was asked for, and cannot be kept
}
