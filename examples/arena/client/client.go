// Package client is the arena on package play, for one player or spectator. It adds
// the effects, the smoothing, a simulated line and what the HUD remembers. It draws nothing,
// reads no keys and never waits, so a terminal and a browser run the same code:
//
//	c, err := client.Open(cfg)
//	defer c.Close()
//	for !c.Done() { // 60 times a second
//		c.Tick()
//		draw(c.View())
//	}
package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

// Game is the arena's name and pace, which is all that [play.List] needs.
var Game = play.Game[rules.Input, rules.World]{Name: rules.Version, FPS: rules.FPS}

// Client is one seat in a room, or a replay of a match.
type Client struct {
	*play.Match[rules.Input, rules.World]
	cfg   Config
	now   func() time.Time
	terms terms
	wire  wire

	world   rules.World
	cues    effects.Queue[rules.Cue]
	changes []effects.Change[rules.Cue]
	motion  motion
	hud     hud
	proof   proof
	played  bool // a match, so far
	err     error
}

// Open starts to enter a room. Its error is about cfg; the relay's answer comes with the ticks.
func Open(cfg Config) (*Client, error) {
	c := &Client{cfg: cfg, now: time.Now}
	if cfg.Clock != nil {
		c.now = cfg.Clock
	}
	err := errors.Join(cfg.check(), c.SetLag(cfg.Lag))
	if err != nil {
		return nil, err
	}
	game := Game
	game.Choices = !cfg.AlwaysReady
	game.New, game.Step, game.Attach, game.Configure = c.begin, c.step, c.attach, c.configure
	cfg.Choice, cfg.Wrap = cfg.Hull.String(), c.wrap
	cfg.Room.Code, cfg.Room.Direct, cfg.Room.Data = cfg.Code, cfg.WebRTC != nil, terms{cfg.Frames, cfg.Rounds, cfg.Room.Open}.data()
	switch cfg.Role {
	case Host:
		c.Match, err = play.Host(game, cfg.Options)
	case Quick:
		c.Match, err = play.Quick(game, cfg.Options)
	case Join:
		c.Match, err = play.Join(game, cfg.Code, cfg.Options)
	case Rejoin:
		c.Match, err = play.Rejoin(game, cfg.Code, cfg.Options)
	case Watch:
		c.Match, err = play.Watch(game, cfg.Code, cfg.Options)
	default:
		c.Match, err = play.Replay(game, cfg.Replay, cfg.Options)
	}
	if err != nil {
		return nil, err
	}
	c.SetReady(true)
	return c, nil
}

// configure fixes the input delay of a rollback mesh, so that it can be compared with lockstep.
func (c *Client) configure(b *rollback.SessionBuilder[rules.Input, rules.World]) {
	b.WithDesyncDetection(checksumInterval).WithDesyncDiagnosis(true)
	if c.Match != nil && c.Room().Netcode == relay.Rollback && !c.Room().Arbiter {
		b.WithAutoInputDelay(1, 1, 0)
	}
}

// begin returns the world of frame 0, and forgets what was shown of the last one.
func (c *Client) begin(s play.Setup) *rules.World {
	c.played, c.terms = true, termsOf(s.Data)
	c.cues = effects.Queue[rules.Cue]{Same: rules.SameCue}
	c.motion = motion{off: c.motion.off}
	c.hud.Outcome = ""
	c.err = cmp.Or(c.err, checkPlayers(len(s.Names))) // the host may be anybody
	if c.Match != nil && len(s.Names) != len(c.Players()) {
		c.err = fmt.Errorf("the unfinished match needs a room of %d", len(s.Names))
	}
	c.world = rules.New(min(len(s.Names), rules.MaxPlayers), s.Seed, c.terms.length)
	c.world.Cues = &c.cues
	return &c.world
}

func (c *Client) attach(w *rules.World) error {
	c.proof.Result = Result{}
	c.motion = motion{off: c.motion.off}
	return w.Check(len(c.Players()))
}

func (c *Client) step(w *rules.World, r rollback.Request[rules.Input, rules.World]) {
	if c.err != nil {
		return
	}
	if c.terms.open {
		w.StepOpen(r)
	} else {
		w.Step(r)
	}
	c.motion.step(w, r.Frame)
	if w.Frame == c.target() {
		c.takeResult() // the last time is with the final inputs
	}
	// The last second of the victory is left for the frames that are played on a guess.
	if w.Over() || c.winner() != rules.Nobody && w.Victory <= rules.FPS {
		r.Finish()
	}
}

// winner is the seat that has won enough rounds, or rules.Nobody.
func (c *Client) winner() int {
	return slices.IndexFunc(c.world.Ships, func(s rules.Ship) bool { return c.terms.rounds > 0 && s.Wins >= c.terms.rounds })
}

// Tick plays the frames that are due. Call it rules.FPS times a second, until Done.
func (c *Client) Tick() {
	c.Update(func(seat rollback.PlayerHandle) rules.Input { return c.cfg.Pilot(&c.world, int(seat)) })
	c.Use(func(s rollback.Session[rules.Input, rules.World], _ *relay.Client) { c.changes = c.cues.Update(s) })
	c.motion.commit()
	c.follow()
	result, over := c.Match.Result()
	if over && c.wire.impaired != nil {
		_ = c.wire.impaired.Flush() // a goodbye may be lost, like any packet
	}
	c.verify(result, over)
	if c.err != nil {
		c.Match.Close()
	} else if c.Phase() == play.Finished {
		c.matchOver(result)
	}
	if c.Phase() == play.Lobby {
		c.world = rules.World{}
	}
}

// TogglePause pauses the match for everyone, or ends a player's pause.
func (c *Client) TogglePause() {
	if _, paused := c.PausedBy(); paused {
		c.Resume()
	} else {
		c.Pause()
	}
}

// matchOver takes the client to the lobby, unless it has failed.
func (c *Client) matchOver(result rollback.Result) {
	switch err := c.Match.Err(); {
	case err != nil && !errors.Is(err, rollback.ErrMatchGone) && !errors.Is(err, rollback.ErrHostLost):
		c.err = err
	case result.Outcome == rollback.Disputed:
		c.err = rollback.ErrMismatchedChecksum
	case result.Outcome.Trusted() && !result.Away && c.winner() != rules.Nobody:
		c.hud.Outcome = c.Players()[c.winner()].Name + " won the match"
		c.note(c.hud.Outcome)
	case err != nil || result.Outcome == rollback.Unconfirmed:
		c.note(c.Status())
	}
	if c.err == nil {
		c.Rematch()
	}
}

// Done reports whether there is nothing left to tick for.
func (c *Client) Done() bool { return c.Phase() == play.Closed }

// Err is why the client failed, or nil. For a spectator, the room's end is no failure.
func (c *Client) Err() error {
	if c.cfg.Role == Watch && c.played && errors.Is(c.Match.Err(), relay.ErrRoomClosed) {
		return cmp.Or(c.err, c.shortfall())
	}
	return cmp.Or(c.err, c.Match.Err())
}

// Close leaves, and finishes the replay. It returns what went wrong beside the match.
func (c *Client) Close() error {
	c.Leave()
	c.Match.Close()
	return errors.Join(c.wire.close(), c.Warning())
}

func checkPlayers(n int) error {
	if n < 1 || n > rules.MaxPlayers {
		return fmt.Errorf("the arena takes 1 to %d players, not %d", rules.MaxPlayers, n)
	}
	return nil
}
