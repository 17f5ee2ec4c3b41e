package client

import (
	"errors"
	"fmt"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

// storedTicket returns the ticket for the room that was asked for, if there is one.
func (c *Client) storedTicket() (relay.Ticket, bool, error) {
	if c.cfg.Tickets == nil {
		return relay.Ticket{}, false, nil
	}
	ticket, ok, err := c.cfg.Tickets.Load()
	return ticket, ok && (c.cfg.Code == "" || relay.SameCode(c.cfg.Code, ticket.Code())), err
}

// enter asks for a new seat.
func (c *Client) enter() (*relay.Client, error) {
	switch c.cfg.Role {
	case Host:
		return relay.Create(c.cfg.Relay, c.cfg.settings())
	case Join:
		return relay.Join(c.cfg.Relay, c.cfg.Code)
	default:
		return relay.Watch(c.cfg.Relay, c.cfg.Code)
	}
}

func (c *Client) tickRoom() {
	events := c.link.Events()
	if len(events) > 0 {
		c.room, _ = c.link.Room()
	}
	for _, event := range events {
		if err := c.onRoomEvent(event); err != nil {
			c.finish(err)
			return
		}
	}
	if c.session != nil || c.room.Code == "" {
		return
	}
	if c.link.State() == relay.StateStarted {
		if err := c.startSession(); err != nil {
			c.finish(err)
		}
	} else if err := c.link.Err(); c.resumed && c.cfg.Role == Watch && errors.Is(err, relay.ErrRoomClosed) {
		c.finish(c.shortfall())
	} else if err != nil {
		c.finish(err)
	}
}

func (c *Client) onRoomEvent(event relay.Event) error {
	member := event.Member
	switch event.Kind {
	case relay.EventEntered:
		return c.entered()
	case relay.EventMemberJoined:
		c.note("%s is here", nameOf(member))
	case relay.EventMemberLeft:
		if c.player != nil && !member.Seat.IsSpectator() {
			// This fails only if the session has seen the player go already.
			_ = c.player.DisconnectPlayer(rollback.PlayerHandle(member.Seat))
		}
		if c.session == nil || member.Seat.IsSpectator() {
			c.note("%s left", nameOf(member))
		}
	case relay.EventMemberDisconnected:
		c.note("the relay holds the seat of %s", nameOf(member))
	case relay.EventHostChanged:
		c.stopWaitingForHost()
	case relay.EventInterrupted:
		c.note("the relay does not answer")
	case relay.EventResumed:
		c.note("the relay answers again")
	case relay.EventClosed:
		c.stopWaitingForHost()
		if c.room.Code == "" {
			return c.refused(event.Err)
		}
	}
	return nil
}

// entered checks the room, keeps the ticket, and says that we are ready.
func (c *Client) entered() error {
	length, err := matchLength(c.room.Settings)
	switch {
	case err != nil:
		return err
	case c.target == 0:
		c.target = length
	case length > 0 && c.target > length:
		return fmt.Errorf("frame %d never comes: the host ends the match at frame %d", c.target, length)
	}
	if ticket, ok := c.link.Ticket(); ok && c.cfg.Tickets != nil {
		if err := c.cfg.Tickets.Save(ticket); err != nil {
			return err
		}
	}
	c.log("room " + c.room.Code)
	c.link.SetReady(true)
	return nil
}

// refused asks for a new seat if it was a stale ticket that the relay refused.
func (c *Client) refused(cause error) error {
	if !errors.Is(cause, relay.ErrStaleTicket) {
		return cause
	}
	c.resumed = false
	c.mishap(c.link.Close())
	link, err := c.enter()
	if err == nil {
		c.link = link
	}
	return err
}

// stopWaitingForHost drops a spectator's session whose host will never answer.
func (c *Client) stopWaitingForHost() {
	if c.player == nil && c.session != nil && c.session.CurrentState() == rollback.StateSynchronizing {
		c.dropSession()
	}
}

func nameOf(m relay.Member) string {
	switch {
	case m.Name != "":
		return m.Name
	case m.Seat.IsSpectator():
		return "a spectator"
	}
	return fmt.Sprintf("P%d", m.Seat+1)
}
