package relay

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/rollback/rollback/internal/relay/punch"
	"github.com/rollback/rollback/internal/relay/relayclient"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

const (
	// idleInterval is how often the client's goroutine polls when the game does not.
	idleInterval = 20 * time.Millisecond
	// measureInterval takes its place while round trips to a fleet's regions are timed.
	measureInterval = 2 * time.Millisecond
	// waitInterval is how often the methods that take a context poll.
	waitInterval = 4 * time.Millisecond
)

// Client is one seat in one room: its lobby, and the [socket.NonBlockingSocket]
// for its match. It is safe for use from several goroutines.
//
// Packets go out and come in within the game's own calls. While the game makes
// none, as on a loading screen, a goroutine keeps the seat and the latest 1,024
// packets. Call [Client.Close] when done.
type Client struct {
	now         func() time.Time
	epoch       time.Time
	gameVersion string
	rejoining   bool
	stop        chan struct{} // closed by Close
	done        chan struct{} // closed when the goroutine has ended; nil without one

	mu        sync.Mutex
	machine   *relayclient.Machine
	transport transport
	// paths is nil, for the reason noPaths, unless the client may play past the relay.
	paths    *punch.Machine
	noPaths  error
	ports    ports
	inbox    *socket.Inbox
	signals  *socket.Inbox
	ticket   Ticket
	events   []Event
	polledAt time.Duration
	ended    bool
	err      error // why it ended
	errEnded error // the same, for the socket's methods
	closed   bool
	// played is the ID of the last match that a session played on this client, or nil.
	played *uint64
}

// start reports mistakes, which are the caller's findings, with its own.
func start(cfg Config, t Ticket, enter relaywire.Enter, mistakes error) (*Client, error) {
	if err := errors.Join(cfg.check(), mistakes); err != nil {
		return nil, err
	}
	c := &Client{now: cfg.Clock, gameVersion: cfg.GameVersion, ticket: t, stop: make(chan struct{})}
	c.rejoining = enter.Intent == relaywire.IntentRejoin
	if err := c.transport.open(cfg.Socket, t.address); err != nil {
		return nil, err
	}
	enter.Token, enter.GameVersion, enter.Name, enter.Credential = t.token, cfg.GameVersion, cfg.Name, bytes.Clone(cfg.Credential)
	enter.Data, enter.Guests = cfg.Data, uint8(max(cfg.LocalPlayers, 1)-1)
	c.inbox, c.signals = new(socket.Inbox), &socket.Inbox{Limit: maxSignals}
	c.machine = relayclient.New(relayclient.Config{
		Enter: enter, Key: cfg.Key, Random: secure.System, Addresses: c.transport.given, Send: c.transport.send,
		Signal: func(packet []byte, from relaywire.Seat) { c.signals.Put(packet, seatAddrs[from]) }, Punch: c.hearPunch,
	})
	c.openPaths(cfg.Direct)
	if cfg.Clock != nil {
		c.epoch, c.transport.lookUp = c.now(), func(work, done func()) { work(); done() }
		c.Poll()
		return c, nil
	}
	c.now, c.epoch, c.done, c.transport.lookUp = time.Now, time.Now(), make(chan struct{}), c.lookUp
	c.Poll()
	go c.run()
	return c, nil
}

// lookUp is not waited for by Close: it can take seconds, and ends by itself.
func (c *Client) lookUp(work, done func()) {
	go func() {
		work()
		c.mu.Lock()
		defer c.mu.Unlock()
		done()
	}()
}

func (c *Client) run() {
	defer close(c.done)
	ticker := time.NewTicker(idleInterval)
	defer ticker.Stop()
	for ended, interval := false, idleInterval; !ended; {
		select {
		case <-c.stop:
			return
		case <-ticker.C:
		}
		c.mu.Lock()
		if c.now().Sub(c.epoch)-c.polledAt >= interval/2 {
			c.poll()
		}
		if wanted := c.pollInterval(); wanted != interval {
			interval = wanted
			ticker.Reset(interval)
		}
		ended = c.ended
		c.mu.Unlock()
	}
}

func (c *Client) pollInterval() time.Duration {
	if c.machine.Measuring() {
		return measureInterval
	}
	return idleInterval
}

// Poll receives, runs the timers and sends what is due. ReceiveFrom and Events
// do the same, and so does the client's goroutine, so only a client with a
// [Config.Clock] needs it: several times a second, when nothing else polls.
func (c *Client) Poll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.poll()
}

// finish records the end, once.
func (c *Client) finish(err error) {
	if c.ended {
		return
	}
	c.ended, c.err, c.errEnded = true, err, net.ErrClosed
	if err != nil {
		c.errEnded = closedError{err}
	}
	c.machine.Close()
	c.ports.closeAll()
}

// closedError is a cause that also matches net.ErrClosed, and so ends a session.
type closedError struct{ error }

func (e closedError) Unwrap() []error { return []error{e.error, net.ErrClosed} }

// State returns where the client stands.
func (c *Client) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch room := c.machine.Room(); {
	case c.ended:
		return StateClosed
	case room == nil:
		return StateConnecting
	case c.machine.Interrupted():
		return StateReconnecting
	case room.Started:
		return StateStarted
	}
	return StateLobby
}

// Err returns why the client has closed. It is nil until then, and after Leave
// or Close.
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Room returns the room as last known, or false if there never was a seat.
func (c *Client) Room() (Room, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.machine.Room() != nil {
		return roomOf(c.machine), true
	}
	return Room{}, false
}

// Ticket returns the seat's ticket, or false if there never was a seat.
func (c *Client) Ticket() (Ticket, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.machine.Room()
	if state == nil {
		return Ticket{}, false
	}
	t := c.ticket
	t.code, t.key = state.Code, c.machine.Key()
	return t, true
}

// Ping returns the round trip to the relay, or zero before it is known.
func (c *Client) Ping() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.machine.Ping()
}

// Events polls, and drains the events. The slice is valid until the next call.
// It keeps 4,096 messages, and an [EventMessagesMissed] for any before those. Of more than 256
// other events the oldest are dropped, but never the entry or the latest start.
func (c *Client) Events() []Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.poll()
	c.events = c.events[:0]
	for _, e := range c.machine.TakeEvents() {
		event := Event{Kind: EventKind(e.Kind), Member: memberOf(e.Member), Err: causes[e.Cause]}
		switch event.Kind {
		case EventClosed:
			event.Err = c.err
		case EventMessage:
			event.Text = e.Text
		case EventRefused:
			event.Err = errorOf(&relaywire.Error{Cause: e.Cause, Detail: e.Text})
		}
		c.events = append(c.events, event)
	}
	return c.events
}

// Close frees the client's socket and goroutine, and tells the relay if it can.
// In the lobby, and for a spectator, it gives up the seat. A player's seat in a
// started match is held for its ticket for 15 s, unless Leave came first.
func (c *Client) Close() error {
	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		return net.ErrClosed
	}
	c.finish(nil)
	c.closed, c.inbox = true, new(socket.Inbox)
	close(c.stop)
	err := c.transport.close()
	c.mu.Unlock()
	if c.done != nil {
		<-c.done
	}
	return err
}

// WaitRoom waits until the client has its seat, or returns the refusal. If ctx
// ends first, the client goes on trying.
func (c *Client) WaitRoom(ctx context.Context) (Room, error) { return c.wait(ctx, false) }

// WaitStart waits until the match has started, or returns why it will not. It
// does not call SetReady. After [Client.ReturnToLobby] it waits for the next match.
// If ctx ends first, the client keeps its seat.
func (c *Client) WaitStart(ctx context.Context) (Room, error) { return c.wait(ctx, true) }

func (c *Client) wait(ctx context.Context, started bool) (Room, error) {
	ticker := time.NewTicker(waitInterval)
	defer ticker.Stop()
	for {
		if room, done, err := c.pollRoom(started); done {
			return room, err
		}
		select {
		case <-ctx.Done():
			return Room{}, ctx.Err()
		case <-ticker.C:
		}
	}
}

func (c *Client) pollRoom(started bool) (room Room, done bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.poll()
	switch state := c.machine.Room(); {
	case c.ended:
		return Room{}, true, c.errEnded
	case state != nil && (state.Started && !c.machine.Returning() || !started):
		return roomOf(c.machine), true, nil
	}
	return Room{}, false, nil
}
