package client

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

func (c *Client) game() play.Game[rules.Input, rules.World] {
	return play.Game[rules.Input, rules.World]{
		Name: rules.Version, Players: c.cfg.Players, FPS: rules.FPS, Choices: !c.cfg.AlwaysReady,
		New:  func(s play.Setup) *rules.World { return c.begin(len(s.Names), s.Seed) },
		Step: c.step, Configure: c.configure, Ticked: c.ticked,
	}
}

func (c *Client) options() play.Options {
	r := c.cfg.Relay
	options := play.Options{
		Relay: r.Address, Key: r.Key, Name: r.Name, Socket: r.Socket, Clock: r.Clock,
		Choice: c.cfg.Hull.String(), Tickets: c.cfg.Tickets, Room: c.cfg.choose, Wrap: c.wrap, NoKeepAlive: true,
	}
	if c.cfg.Record != nil {
		options.Record = func() (io.WriteCloser, error) { return c.cfg.Record(c.played || c.match.Rejoined()) }
	}
	return options
}

// configure fixes the input delay of a rollback mesh, so that it can be compared with lockstep.
func (c *Client) configure(b *builder) {
	b.WithDesyncDetection(checksumInterval).WithDesyncDiagnosis(true)
	if c.room.Netcode == relay.Rollback && !c.room.Arbiter {
		b.WithAutoInputDelay(1, 1, 0)
	}
}

// begin returns the world of frame 0, and forgets what was shown of the last one.
func (c *Client) begin(players int, seed uint64) *rules.World {
	c.played = true
	c.cues = effects.Queue[rules.Cue]{Same: rules.SameCue}
	c.motion = motion{off: c.motion.off}
	c.hud.bout = bout{}
	c.hud.outcome, c.hud.left = "", ""
	c.world = rules.New(players, seed, c.terms.length)
	c.world.Cues = &c.cues
	return &c.world
}

func (c *Client) input(handle rollback.PlayerHandle) rules.Input {
	return c.cfg.Pilot(&c.world, int(handle))
}

func (c *Client) step(w *rules.World, r rollback.Request[rules.Input, rules.World]) {
	w.Step(r)
	c.motion.step(w, r.Frame)
	if w.Frame == c.target() {
		c.takeResult() // the last time is with the final inputs
	}
	// The last second of the victory is left for the frames that are played on a guess.
	if c.match != nil && (w.Over() || c.winner() != rules.Nobody && w.Victory <= rules.FPS) {
		r.Finish()
	}
}

// winner is the seat that has won enough rounds, or rules.Nobody.
func (c *Client) winner() int {
	return slices.IndexFunc(c.world.Ships, func(s rules.Ship) bool { return c.terms.rounds > 0 && s.Wins >= c.terms.rounds })
}

func (c *Client) ticked(s session, events []rollback.Event) {
	c.changes = append(c.changes, c.cues.Update(s)...)
	for _, event := range events {
		c.onSessionEvent(s, event)
	}
	c.measure(s)
	c.verifyMidway(s)
}

// matchOver ends the client, or takes it to the lobby.
func (c *Client) matchOver() {
	if c.wire.impaired != nil {
		_ = c.wire.impaired.Flush() // a goodbye may be lost, like any packet
	}
	result, _ := c.match.Result()
	trusted := result.Outcome.Trusted() && !result.Away
	if trusted && c.world.Frame == c.target() {
		c.takeResult()
	}
	c.verified = c.verified || trusted && c.target() > 0 && c.result.Frame == c.target()
	switch err := c.match.Err(); {
	case c.verified || c.leaving:
		c.finish(nil)
	case err != nil && !errors.Is(err, rollback.ErrMatchGone) && !errors.Is(err, rollback.ErrHostLost):
		c.finish(err)
	case result.Outcome == rollback.Disputed:
		c.finish(cmp.Or(err, rollback.ErrMismatchedChecksum))
	case c.cfg.Frames != 0:
		c.finish(c.shortfall())
	default:
		if trusted && c.winner() != rules.Nobody {
			c.hud.outcome = fmt.Sprintf("%s won the match", c.nameAt(c.winner()))
			c.note("%s", c.hud.outcome)
		} else if err != nil || result.Outcome == rollback.Unconfirmed {
			c.note("%s", c.match.Status())
		}
		c.world, c.changes, c.hud.bout = rules.World{}, nil, bout{}
		c.match.Rematch()
	}
}

// alone reports whether we play a match whose other players have all gone.
func (c *Client) alone() bool {
	return c.match != nil && c.cfg.Role != Watch && len(c.world.Ships) > 1 && !slices.ContainsFunc(c.match.Players(), func(p play.Player) bool {
		return !p.Local && (p.Presence < play.Left || !c.world.Ships[p.Handle].Away)
	})
}
