// Package client is the arena on package play, for one player or spectator. It adds
// the figures, the words, the effects and a simulated line. It draws nothing, reads
// no keys, opens no files and never waits, so a terminal and a browser run the same code:
//
//	c, err := client.Open(cfg)
//	defer c.Close()
//	for !c.Done() { // 60 times a second
//		c.Tick()
//		draw(c.View())
//	}
//
// A Client is used from one goroutine at a time.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

type (
	session   = rollback.Session[rules.Input, rules.World]
	player    = rollback.P2PSession[rules.Input, rules.World]
	spectator = rollback.SpectatorSession[rules.Input, rules.World]
	builder   = rollback.SessionBuilder[rules.Input, rules.World]
)

// Client is one seat in a room, or a replay of a match.
type Client struct {
	cfg Config
	now func() time.Time

	match  *play.Match[rules.Input, rules.World] // nil for a replay
	replay session
	room   relay.Room
	terms  terms
	wire   wire
	played bool // a match in this room, so far

	world   rules.World // without ships in the lobby
	cues    effects.Queue[rules.Cue]
	changes []effects.Change[rules.Cue]
	motion  motion
	hud     hud

	result   Result // of the target, as last simulated
	verified bool
	leaving  bool
	done     bool
	err      error
}

func newClient(cfg Config) *Client {
	c := &Client{cfg: cfg, now: cfg.Relay.Clock}
	if c.now == nil {
		c.now = time.Now
	}
	return c
}

// Open starts to enter a room. Its error is about cfg; the relay's answer comes
// with the ticks. With a stored ticket for that room it takes the seat back.
func Open(cfg Config) (*Client, error) {
	if cfg.Tickets == nil {
		cfg.Tickets = noTickets{}
	}
	err := cfg.check()
	if err != nil {
		return nil, err
	}
	c := newClient(cfg)
	switch game, options := c.game(), c.options(); cfg.Role {
	case Host:
		c.match, err = play.Host(game, options)
	case Join:
		c.match, err = play.Join(game, cfg.Code, options)
	case Quick:
		c.match, err = play.Quick(game, options)
	default:
		c.match, err = play.Watch(game, cfg.Code, options)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Tick plays the frames that are due. Call it rules.FPS times a second, until Done.
func (c *Client) Tick() {
	c.changes = c.changes[:0]
	if c.done {
		return
	}
	if c.match == nil {
		c.tickReplay()
	} else {
		c.match.Update(c.input)
		c.follow()
	}
	c.motion.commit()
	if c.err != nil || c.leaving && (c.cfg.Role == Watch || c.match.Phase() < play.Playing) {
		c.finish(c.err)
	}
}

// follow acts on what an Update has brought.
func (c *Client) follow() {
	c.match.Use(func(_ session, link *relay.Client) { c.err = cmp.Or(c.err, c.readRoom(link)) })
	if c.err != nil {
		return
	}
	if c.room.Code != c.hud.code {
		c.entered()
	}
	for _, event := range c.match.Events() {
		c.onRoomEvent(event)
	}
	if err := c.match.Warning(); err != nil && !c.hud.warned {
		c.hud.warned = true
		c.show("the replay or the ticket could not be kept")
		c.log(err.Error())
	}
	if c.match.Phase() == play.Finished {
		c.matchOver()
	}
	if c.match.Phase() != play.Closed {
		return
	}
	if err := c.match.Err(); c.cfg.Role == Watch && c.played && errors.Is(err, relay.ErrRoomClosed) {
		c.finish(c.shortfall())
	} else {
		c.finish(err)
	}
}

// readRoom takes the room as it stands, and checks its terms.
func (c *Client) readRoom(link *relay.Client) (err error) {
	room, ok := link.Room()
	if !ok {
		return nil
	}
	if c.room.Code != "" && room.Players != c.room.Players {
		c.note("the room now has %d seats", room.Players)
	}
	c.room, c.hud.relayPing = room, link.Ping()
	c.terms, err = termsOf(room.Settings)
	if err == nil && c.terms.length > 0 && c.cfg.Frames > c.terms.length {
		return fmt.Errorf("frame %d never comes: the host ends the match at frame %d", c.cfg.Frames, c.terms.length)
	}
	return err
}

// entered says that a newcomer is ready. A quick match may enter another room later.
func (c *Client) entered() {
	first := c.hud.code == ""
	c.hud.code = c.room.Code
	c.log("room " + c.room.Code)
	if first && c.match.Rejoined() {
		c.hud.chat, c.hud.outcome = c.cfg.Past.Chat, c.cfg.Past.Outcome
	} else if first {
		c.match.SetReady(true)
	}
}

// Quit leaves in good order, so that the others play on at once. Keep ticking
// until Done, which takes a round trip, or 5 s if a peer does not answer.
func (c *Client) Quit() {
	c.leaving = true
	if !c.leaveMatch() {
		c.finish(nil)
	}
}

// leaveMatch says goodbye to the other players' sessions, and reports whether we were playing.
func (c *Client) leaveMatch() (playing bool) {
	c.use(func(s session, _ *relay.Client) {
		if p, ok := s.(*player); ok {
			p.Leave()
			playing = true
		}
	})
	return playing
}

// use reaches the session and the relay's client, if this is a room.
func (c *Client) use(do func(session, *relay.Client)) {
	if c.match != nil && !c.done {
		c.match.Use(do)
	}
}

// Done reports whether there is nothing left to tick for.
func (c *Client) Done() bool { return c.done }

// Err is why the client failed, or nil.
func (c *Client) Err() error { return c.err }

// Close frees everything, and finishes the replay. It returns what went wrong
// beside the match, with the recording or the ticket. Before Done it tells the
// others that we have left, as best it can.
func (c *Client) Close() error {
	c.finish(nil)
	if c.match == nil {
		return c.replay.Close()
	}
	return errors.Join(c.wire.close(), c.match.Warning())
}

// finish ends the client. After a failure in a match the seat stays held for its ticket.
func (c *Client) finish(err error) {
	if c.done {
		return
	}
	if err != nil {
		c.hud.trouble = c.troubleOf(err)
	}
	c.done, c.err = true, err
	if c.match != nil && err != nil {
		c.match.Close()
	} else if c.match != nil {
		c.match.Leave()
	}
}
