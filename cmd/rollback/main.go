// Command rollback holds the tools that go with the library. Run it without
// arguments for a list.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/rollback/rollback/internal/tools/safetext"
)

// A runner gets the arguments after its command's name.
type runner func(ctx context.Context, args []string, stdout, stderr io.Writer) error

type command struct {
	name, summary string
	run           runner
}

var commands = []command{
	{"relay", "run a relay that players meet at by room code", stopsGently(runRelay)},
	{"replay", "describe, print or compare recorded matches", runReplay},
	{"report", "print the fields that differ in a desync report", runReport},
	{"timeline", "turn a session's timeline into a page that says why it lagged", runTimeline},
}

// errUsage ends the program with status 2. Its cause has been printed.
var errUsage = errors.New("wrong usage")

// errTerminated is the cause with which SIGTERM ends a command's context. Unlike
// an interrupt, it lets a relay drain.
var errTerminated = errors.New("terminated")

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

// stopsGently gives a command a context that the first signal ends. A second one kills
// it, as the first does any other command.
func stopsGently(run runner) runner {
	return func(ctx context.Context, args []string, stdout, stderr io.Writer) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		go func() {
			defer cancel(nil)
			defer signal.Stop(signals)
			select {
			case first := <-signals:
				if first == syscall.SIGTERM {
					cancel(errTerminated)
				}
			case <-ctx.Done():
			}
		}()
		return run(ctx, args, stdout, stderr)
	}
}

// run returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	switch err := dispatch(ctx, "rollback", commands, args, stdout, stderr); {
	case err == nil, errors.Is(err, flag.ErrHelp):
		return 0
	case errors.Is(err, errUsage):
		return 2
	default:
		fmt.Fprintln(stderr, "rollback:", safetext.EscapeLines(err.Error()))
		return 1
	}
}

// dispatch runs the command of the table that args names. path is what was
// typed before args.
func dispatch(ctx context.Context, path string, table []command, args []string, stdout, stderr io.Writer) error {
	out, result := stderr, errUsage
	if len(args) > 0 {
		for _, c := range table {
			if c.name == strings.TrimSuffix(args[0], "\r") { // as a script from Windows ends a line
				return c.run(ctx, args[1:], stdout, stderr)
			}
		}
		switch args[0] {
		case "help", "-h", "-help", "--help":
			out, result = stdout, nil
		default:
			fmt.Fprintf(stderr, "%s has no command %q\n\n", path, args[0])
		}
	}
	fmt.Fprintf(out, "Usage: %s COMMAND [options]\n\n", path)
	for _, c := range table {
		fmt.Fprintf(out, "  %-8s %s\n", c.name, c.summary)
	}
	return result
}
