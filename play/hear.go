package play

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

// How the room's events and the session's become the game's, and change who is present.

var memberEvents = map[relay.EventKind]Event{
	relay.EventMemberJoined:       {Kind: EventJoined, Text: " is here"},
	relay.EventMemberDisconnected: {Kind: EventAway, Text: " is away"},
	relay.EventMemberReconnected:  {Kind: EventBack, Text: " is back"},
	relay.EventMemberLeft:         {Kind: EventLeft, Text: " left"},
	relay.EventMessage:            {Kind: EventMessage},
}

func (c *cast) hearRoom(e *relay.Event, before []Player) {
	if e.Kind != relay.EventMemberLeft {
		before = nil
	}
	switch event, ok := memberEvents[e.Kind]; {
	case ok:
		event.Name = c.nameOf(e.Member, before)
		event.Text = event.Name + event.Text
		if e.Kind == relay.EventMessage {
			event.Text = e.Text
		}
		event.Handle = rollback.PlayerHandle(e.Member.Seat)
		if e.Member.Seat.IsSpectator() {
			event.Handle = nobody
		}
		if errors.Is(e.Err, relay.ErrSeatLost) && event.Handle != nobody && int(event.Handle) < len(c.parts) {
			c.parts[event.Handle].out = lostConnection
		}
		c.tell(event)
	case e.Kind == relay.EventRefused:
		c.tell(Event{Kind: EventRefused, Text: refusal(e.Err), Err: e.Err})
	case e.Kind == relay.EventMessagesMissed:
		c.tell(messagesMissed)
	}
}

func (c *cast) hearSession(now time.Time, event rollback.Event) {
	switch e := event.(type) {
	case rollback.PausedEvent:
		c.set(e.Handles, Awaited, now.Add(e.Remaining))
		c.pause()
	case rollback.ResumedEvent:
		c.resume()
	case rollback.CatchingUpEvent:
		c.hearProgress(now, e)
	case rollback.StalledEvent:
		c.set(e.Handles, Idle, now.Add(longestHoldUp))
	case rollback.StallEndedEvent:
		c.replace(e.Handles, Idle, Present)
	case rollback.JoinedEvent:
		c.set(e.Handles, Present, time.Time{})
		c.takeIn(e)
	case rollback.DisconnectedEvent:
		c.set(e.Handles, Away, time.Time{})
		c.putOut(e)
	case rollback.DesyncDetectedEvent, rollback.DesyncDiagnosedEvent, rollback.DesyncResolvedEvent:
		c.tell(Event{Kind: EventDesync, Text: e.String()})
	case rollback.FrameBudgetEvent:
		c.tell(Event{Kind: EventBudget, Text: e.String()})
	}
}

func (c *cast) pause() {
	if c.paused {
		return
	}
	c.paused = true
	if c.held {
		return
	}
	text := "Paused"
	if names := c.others(func(p *Player) bool { return p.Presence == Awaited }); names != "" {
		text += " for " + names
	}
	c.tell(Event{Kind: EventPaused, Text: text})
}

func (c *cast) resume() {
	for i := range c.players {
		if p := &c.players[i]; p.Presence == Awaited && c.out(p) != "" {
			p.Presence = Away
		}
	}
	c.replace(nil, Awaited, Present)
	c.paused = false
	if !c.held {
		c.tell(Event{Kind: EventResumed, Text: "The match goes on"})
	}
}

func (c *cast) hearProgress(now time.Time, e rollback.CatchingUpEvent) {
	progress := Progress{e.Received, e.Played, e.Remaining}
	if len(e.Handles) == 0 {
		c.own = progress
	}
	for _, handle := range e.Handles {
		if p := c.find(handle); p != nil && p.Local {
			c.own = progress
		} else if p != nil {
			p.Loading = progress
			c.parts[handle].loadingAt = now
		}
	}
}

// forgetProgress drops that of the players who have not told it since a time.
func (c *cast) forgetProgress(since time.Time) {
	for i := range c.parts {
		if !c.parts[i].loadingAt.After(since) {
			c.players[i].Loading = Progress{}
		}
	}
}

func (c *cast) takeIn(e rollback.JoinedEvent) {
	for _, handle := range e.Handles {
		p := c.find(handle)
		if p == nil {
			continue
		}
		verb := "joins"
		if c.parts[handle].played {
			verb = "is back"
		}
		c.parts[handle] = part{played: true, holder: c.parts[handle].holder}
		p.Loading = Progress{}
		c.tell(Event{Kind: EventIn, Name: p.Name, Handle: handle, Text: fmt.Sprintf("%s %s at frame %d", p.Name, verb, e.Frame)})
	}
}

// putOut says why a player is out of the match. One who is still in the room has not left.
func (c *cast) putOut(e rollback.DisconnectedEvent) {
	why := lostConnection
	switch e.Reason {
	case rollback.DisconnectRestarted:
		why = reconnecting
	case rollback.DisconnectLeft, rollback.DisconnectKicked:
		why = stoppedPlaying
	case rollback.DisconnectDroppedUs:
		return // it is we who are out
	}
	for _, handle := range e.Handles {
		if p := c.find(handle); p != nil && p.Presence < Left {
			c.parts[handle].out = why
			c.tell(Event{Kind: EventOut, Name: p.Name, Handle: handle, Text: p.Name + why})
		}
	}
}
