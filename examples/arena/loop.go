package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/term"
)

const (
	tickTime = time.Second / rules.FPS
	// maxBacklog is how many ticks a slow drawing may be made up for by.
	maxBacklog = 4
)

// game is what one run of the command holds. All but the client are optional.
type game struct {
	client   *client.Client
	terminal *term.Terminal
	solo     *solo
	replay   *os.File
	fast     bool // nobody watches, so do not keep time
	// ticked is the clock of a fast replay.
	ticked time.Time
}

// loop ticks until the client is done. The first request to quit leaves in good
// order, and the second at once.
func (g *game) loop() error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)

	quitting := false
	for due := time.Now(); !g.client.Done(); {
		quit := g.terminal != nil && g.terminal.ReadKeys(g.client)
		select {
		case <-signals:
			quit = true
		default:
		}
		if quit && quitting {
			break
		} else if quit {
			quitting = true
			g.client.Leave()
		}
		// A slow terminal costs pictures, not game speed, which all players share.
		if earliest := time.Now().Add(-maxBacklog * tickTime); due.Before(earliest) {
			due = earliest
		}
		for now := time.Now(); !due.After(now); due = due.Add(tickTime) {
			if err := g.tick(); err != nil {
				return err
			}
		}
		if g.terminal != nil {
			g.terminal.Draw(g.client.View())
		}
		if g.fast {
			due = time.Time{}
		}
		time.Sleep(time.Until(due))
	}
	return g.client.Err()
}

func (g *game) tick() error {
	g.ticked = g.ticked.Add(tickTime)
	g.client.Tick()
	if g.terminal != nil {
		g.terminal.Update(g.client.View())
	}
	if g.solo != nil {
		return g.solo.bots.Tick(g.client.View())
	}
	return nil
}

func (g *game) close() error {
	var errs []error
	if g.terminal != nil {
		g.terminal.Close()
	}
	if g.client != nil {
		errs = append(errs, g.client.Close())
	}
	if g.solo != nil {
		errs = append(errs, g.solo.close())
	}
	if g.replay != nil {
		errs = append(errs, g.replay.Close())
	}
	return errors.Join(errs...)
}
