// Package client takes one player or spectator through an arena room: the
// lobby, each match and an orderly end. It draws nothing, reads no keys, opens
// no files and never waits, so a terminal and a browser run the same code:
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
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/direct"
	"github.com/rollback/rollback/socket"
)

// Client is one seat in a room, or a replay of a match.
type Client struct {
	cfg Config
	now func() time.Time

	link      *relay.Client    // nil for a replay
	direct    *direct.Socket   // link, with short cuts; nil unless asked for
	impaired  *socket.Impaired // either, with the simulated lag
	room      relay.Room
	following relay.Seat // the player whom a spectator's session follows
	resumed   bool       // an earlier session had this seat

	session rollback.Session[rules.Input, rules.World]           // nil in the lobby
	player  *rollback.P2PSession[rules.Input, rules.World]       // session, if we play
	watcher *rollback.SpectatorSession[rules.Input, rules.World] // session, if we watch a room
	world   rules.World
	cues    effects.Queue[rules.Cue]
	changes []effects.Change[rules.Cue]
	motion  motion
	hud     hud
	bout    bout

	recorder  *rollback.Recorder
	recording io.Closer
	closeErr  error // what went wrong beside the match

	target   rollback.Frame // the frame to verify, or 0
	result   Result         // of target, as last simulated
	verified bool
	leaving  bool
	done     bool
	err      error
}

// Result is a state on which every peer agrees.
type Result struct {
	Frame    rollback.Frame
	Checksum uint64
}

// String returns the line that is the same on every peer.
func (r Result) String() string {
	return fmt.Sprintf("verified frame %d checksum %016x", r.Frame, r.Checksum)
}

func newClient(cfg Config) *Client {
	c := &Client{cfg: cfg, now: cfg.Relay.Clock, target: cfg.Frames}
	if c.now == nil {
		c.now = time.Now
	}
	c.cues.Same = rules.SameCue
	return c
}

// Open starts to enter a room. Its error is about cfg; the relay's answer comes
// with the ticks. With a stored ticket for that room it takes the seat back.
func Open(cfg Config) (*Client, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cfg.Relay.GameVersion, cfg.Relay.Data = rules.Version, cfg.Hull.String()
	c := newClient(cfg)
	ticket, ok, err := c.storedTicket()
	if err != nil {
		return nil, err
	}
	c.resumed = ok
	if ok {
		c.link, err = relay.Rejoin(cfg.Relay, ticket)
	} else {
		c.link, err = c.enter()
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// OpenReplay plays a replay, a frame a tick. Its Result is that of the frame
// given, or with 0 of the last. log is as in Config.
func OpenReplay(r io.Reader, frame rollback.Frame, log func(string)) (*Client, error) {
	if err := checkFrames(frame); err != nil {
		return nil, err
	}
	replay, err := rollback.NewSessionBuilder[rules.Input, rules.World]().
		WithGameVersion(rules.Version).
		StartReplaySession(r)
	if err != nil {
		return nil, err
	}
	if err := checkPlayers(replay.NumPlayers()); err != nil {
		return nil, err
	}
	c := newClient(Config{Role: Watch, Frames: frame, Log: log})
	c.session, c.world = replay, rules.New(replay.NumPlayers(), 0, 0)
	c.world.Cues = &c.cues
	return c, nil
}

// Tick does one frame's work. Call it rules.FPS times a second, until Done.
func (c *Client) Tick() {
	c.changes = nil
	if !c.done && c.link != nil {
		c.tickRoom()
	}
	if !c.done && c.session != nil {
		c.tickMatch()
	}
}

// Quit leaves in good order, so that the others play on at once. Keep ticking
// until Done, which takes a round trip, or 5 s if a peer does not answer.
func (c *Client) Quit() {
	c.leaving = true
	if c.player != nil {
		c.player.Leave()
	} else {
		c.finish(nil)
	}
}

// Done reports whether there is nothing left to tick for.
func (c *Client) Done() bool { return c.done }

// Err is why the client failed, or nil.
func (c *Client) Err() error { return c.err }

// Result returns the frame that was to be verified, once it has been.
func (c *Client) Result() (Result, bool) { return c.result, c.verified && c.err == nil }

// SetLag changes the simulated lag.
func (c *Client) SetLag(lag Lag) error {
	conditions, err := lag.conditions()
	if err != nil {
		return err
	}
	c.cfg.Lag = lag
	if c.impaired == nil {
		return nil
	}
	return c.impaired.SetConditions(conditions)
}

// Close frees everything, and finishes the replay. It returns what went wrong
// beside the match, with the recording or the ticket. Before Done it tells the
// others that we have left, as best it can.
func (c *Client) Close() error {
	c.finish(nil)
	c.closeRecording()
	if c.direct != nil {
		c.mishap(c.direct.Close())
	}
	if c.link != nil {
		c.mishap(c.link.Close())
	}
	return c.closeErr
}

// finish ends the client. After a failure the seat stays held for its ticket.
func (c *Client) finish(err error) {
	if c.done {
		return
	}
	if c.session != nil {
		if closeErr := c.session.Close(); err == nil {
			err = closeErr
		}
	}
	c.done, c.err = true, err
	if c.impaired != nil {
		_ = c.impaired.Flush() // a goodbye may be lost, like any packet
	}
	if c.link == nil || err != nil {
		return
	}
	c.link.Leave()
	if c.cfg.Tickets != nil && c.room.Code != "" {
		c.mishap(c.cfg.Tickets.Delete())
	}
}

// mishap keeps, for Close, an error that need not end the match.
func (c *Client) mishap(err error) {
	if err != nil {
		c.show("the replay or the ticket could not be kept")
		c.log(err.Error())
		c.closeErr = errors.Join(c.closeErr, err)
	}
}
