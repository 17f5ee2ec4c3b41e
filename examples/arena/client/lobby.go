package client

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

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
	case Quick:
		return relay.QuickMatch(c.cfg.Relay, c.cfg.settings())
	default:
		return relay.Watch(c.cfg.Relay, c.cfg.Code)
	}
}

func (c *Client) tickRoom() {
	events := c.link.Events()
	if len(events) > 0 {
		c.room, _ = c.link.Room()
		c.bout.meet(c.room)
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
	if c.nextMatchIsOn() {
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
		c.note("%s is here", c.nameOf(member))
		c.hud.left = ""
	case relay.EventMemberLeft:
		c.memberLeft(member)
	case relay.EventMessage:
		c.hear(member, event.Text)
	case relay.EventSettingsChanged:
		return c.settingsChanged()
	case relay.EventLobby:
		c.endMatch()
	case relay.EventRefused:
		c.declined(event.Err)
	case relay.EventMemberDisconnected:
		c.note("the relay holds the seat of %s", c.nameOf(member))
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

func (c *Client) memberLeft(member relay.Member) {
	if int(member.Seat) < len(c.bout.gone) && c.session != nil && strings.HasSuffix(c.bout.gone[member.Seat], stopped) {
		c.bout.gone[member.Seat] = c.nameOf(member) + " left"
	} else if c.player != nil && !c.bout.over && !member.Seat.IsSpectator() {
		if !c.room.Arbiter { // which tells the session by itself
			// This fails only if the session has seen the player go already.
			_ = c.player.DisconnectPlayer(rollback.PlayerHandle(member.Seat))
		}
		return
	}
	c.note("%s left", c.nameOf(member))
	if c.session == nil && !member.Seat.IsSpectator() {
		c.hud.left = c.nameOf(member) + " left the room"
	}
}

// acceptTerms checks the room's settings, and takes the frame to verify from them.
func (c *Client) acceptTerms() error {
	t, err := termsOf(c.room.Settings)
	if err == nil && t.length > 0 && c.cfg.Frames > t.length {
		return fmt.Errorf("frame %d never comes: the host ends the match at frame %d", c.cfg.Frames, t.length)
	}
	c.target = cmp.Or(c.cfg.Frames, t.length)
	return err
}

func (c *Client) settingsChanged() error {
	c.note("the room now has %d seats", c.room.Players)
	if c.cfg.AlwaysReady {
		c.link.SetReady(true)
	}
	return c.acceptTerms()
}

// entered checks the room, keeps the ticket, and says that a newcomer is ready.
func (c *Client) entered() error {
	if err := c.acceptTerms(); err != nil {
		return err
	}
	if ticket, ok := c.link.Ticket(); ok && c.cfg.Tickets != nil {
		if err := c.cfg.Tickets.Save(ticket); err != nil {
			return err
		}
	}
	c.log("room " + c.room.Code)
	if c.resumed {
		c.hud.chat, c.hud.outcome = c.cfg.Past.Chat, c.cfg.Past.Outcome
	}
	if !c.resumed || c.cfg.AlwaysReady {
		c.link.SetReady(true)
	}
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
