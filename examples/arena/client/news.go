package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

// How events become notices, chat and lines of the log.

const stopped = " has stopped playing"

func (c *Client) onRoomEvent(e play.Event) {
	switch e.Kind {
	case play.EventJoined:
		c.note("%s", e)
		c.hud.left = ""
	case play.EventAway:
		c.note("the relay holds the seat of %s", e.Name)
	case play.EventLeft:
		c.note("%s", e)
		if seat := slices.Index(c.hud.gone[:], e.Name+stopped); seat >= 0 {
			c.hud.gone[seat] = e.String()
		} else if c.world.Ships == nil && e.Handle != play.NoHandle {
			c.hud.left = e.Name + " left the room"
		}
	case play.EventMessage:
		c.hear(e)
	case play.EventRefused, play.EventMessagesMissed:
		c.note("%s", e)
	}
}

func (c *Client) hear(e play.Event) {
	line := Line{Number: 1, Seat: int(e.Handle), Name: e.Name, Text: e.Text, At: c.now()}
	if e.Handle == play.NoHandle {
		line.Seat = rules.Nobody
	}
	if n := len(c.hud.chat); n > 0 {
		line.Number = c.hud.chat[n-1].Number + 1
	}
	c.hud.chat = append(c.hud.chat[max(len(c.hud.chat)+1-chatLines, 0):], line)
	c.log(fmt.Sprintf("%q says %q", line.Name, line.Text))
}

func (c *Client) onSessionEvent(s session, event rollback.Event) {
	switch e := event.(type) {
	case rollback.PausedEvent:
		if !c.hud.paused {
			c.hud.paused = true
			c.hud.net.Pauses++
			c.note("paused: waiting for %s", c.names(e.Handles))
		}
	case rollback.ResumedEvent:
		c.hud.paused = false
		c.note("resumed")
	case rollback.JoinedEvent:
		c.joined(e)
	case rollback.DisconnectedEvent:
		if len(e.Handles) > 0 && e.Handles[0].IsValidPlayerFor(s.NumPlayers()) && !c.world.Over() && c.winner() == rules.Nobody {
			c.lost(e)
		}
	case rollback.SnapshotLoadedEvent:
		if err := c.world.Check(s.NumPlayers()); err != nil {
			c.err = errors.Join(rollback.ErrSerialization, err)
			c.world = rules.New(s.NumPlayers(), 0, 0)
		}
		c.result = Result{}
		c.motion = motion{off: c.motion.off}
	case rollback.DesyncDetectedEvent:
		c.show("the games disagree, and are being put right")
		c.log(e.String())
	case rollback.DesyncDiagnosedEvent, rollback.DesyncResolvedEvent:
		c.log(e.String())
	}
}

func (c *Client) joined(e rollback.JoinedEvent) {
	for _, handle := range e.Handles {
		verb := "joins"
		if slices.ContainsFunc(c.room.Lineup, func(m relay.Member) bool { return int(m.Seat) == int(handle) }) || c.hud.gone[handle] != "" {
			verb = "is back"
		}
		c.hud.gone[handle], c.hud.lines[handle] = "", lateness{}
		c.show(c.nameAt(int(handle)) + " " + verb)
		c.log(fmt.Sprintf("%s %s at frame %d", c.nameAt(int(handle)), verb, e.Frame))
	}
}

// lost says why a player is out of the match. One who is still in the room has not left.
func (c *Client) lost(e rollback.DisconnectedEvent) {
	for _, handle := range e.Handles {
		why := " lost the connection"
		switch p := c.playerAt(int(handle)); e.Reason {
		case rollback.DisconnectRestarted:
			why = " is reconnecting"
		case rollback.DisconnectLeft, rollback.DisconnectKicked:
			why = stopped
			if p.Presence == play.Left {
				why = " left"
			}
		}
		c.hud.gone[handle] = c.nameAt(int(handle)) + why
		c.note("%s", c.hud.gone[handle])
	}
}

// playerAt returns a seat's player. In a replay each is present, and has no name of its own.
func (c *Client) playerAt(seat int) play.Player {
	unnamed := play.Player{Name: fmt.Sprint("Player ", seat+1)}
	if c.match == nil {
		return unnamed
	}
	for _, p := range c.match.Players() {
		if int(p.Handle) == seat {
			return p
		}
	}
	unnamed.Presence = play.Vacant
	return unnamed
}

func (c *Client) nameAt(seat int) string { return c.playerAt(seat).Name }

func (c *Client) names(handles []rollback.PlayerHandle) string {
	names := []string{"the relay"}
	for i, handle := range handles {
		names = append(names[:i], c.nameAt(int(handle)))
	}
	return strings.Join(names, ", ")
}

// note shows a line, and logs it.
func (c *Client) note(format string, args ...any) {
	c.show(fmt.Sprintf(format, args...))
	c.log(c.hud.notice)
}

func (c *Client) show(notice string) { c.hud.notice, c.hud.noticeAt = notice, c.now() }

func (c *Client) log(line string) {
	if c.cfg.Log != nil {
		c.cfg.Log(line)
	}
}
