package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/relay"
)

// SetReady says whether this player wants the next match to start.
func (c *Client) SetReady(ready bool) {
	c.act(func() error {
		c.link.SetReady(ready)
		return nil
	})
}

// SetHull chooses a ship for the next match.
func (c *Client) SetHull(hull scene.Hull) {
	c.act(func() error { return c.link.SetData(hull.String()) })
}

// Say sends a line of chat, and reports whether it has gone or was empty.
func (c *Client) Say(text string) bool {
	text = CleanText(text, MaxChat)
	return text == "" || c.act(func() error { return c.link.Send(text) })
}

// StartNow is the host's. The match starts without a full room, and others may join it.
func (c *Client) StartNow() { c.act(func() error { return c.link.Start() }) }

// SetSeats is the host's, and changes the number of players.
func (c *Client) SetSeats(players int) {
	settings := c.room.Settings
	settings.Players = min(max(players, 1), rules.MaxPlayers)
	c.act(func() error { return c.link.SetSettings(settings) })
}

// Remove is the host's, and takes a seat away.
func (c *Client) Remove(seat int, ban bool) {
	c.act(func() error {
		if ban {
			return c.link.Ban(relay.Seat(seat))
		}
		return c.link.Kick(relay.Seat(seat))
	})
}

// ToLobby ends a match that this player is alone in, and keeps the room.
func (c *Client) ToLobby() {
	if c.alone() {
		c.endMatch()
	}
}

// act makes a request of the room, and reports whether it was taken.
func (c *Client) act(request func() error) bool {
	if c.link == nil || c.done {
		return false
	}
	err := request()
	if err != nil {
		c.declined(err)
	}
	return err == nil
}

func (c *Client) declined(err error) {
	switch trouble, known := Explain(err); {
	case errors.Is(err, relay.ErrRoomFull):
		c.note("there would be no seat for somebody who is here")
	case errors.Is(err, relay.ErrMatchStarted):
		c.note("that can be changed only between matches")
	case known:
		c.note("%s", strings.ReplaceAll(trouble.Text, "ROOM", c.room.Code))
	default:
		c.note("that cannot be done now")
	}
}

// OpenRoom is a public room of the arena.
type OpenRoom struct {
	Code, Host    string
	Free, Players int
	Started       bool
}

// String describes the room on one line.
func (r OpenRoom) String() string {
	stage := "in the lobby"
	if r.Started {
		stage = "playing"
	}
	return fmt.Sprintf("%s  %d of %d seats free, %s, hosted by %q", r.Code, r.Free, r.Players, stage, r.Host)
}

// maxPages is as many pages of rooms as anyone will look through.
const maxPages = 3

// List waits for the public rooms that can be joined.
func List(ctx context.Context, cfg relay.Config) (rooms []OpenRoom, err error) {
	cfg.GameVersion = rules.Version
	var page relay.Page
	for i := 0; i == 0 || i < maxPages && page.Next != ""; i++ {
		listing, err := relay.List(cfg, page.Next)
		if err == nil {
			page, err = listing.Wait(ctx)
		}
		if err != nil {
			return nil, err
		}
		for _, r := range page.Rooms {
			if _, err := termsOf(r.Settings); err == nil {
				rooms = append(rooms, OpenRoom{r.Code, r.HostName, r.Free, r.Players, r.Started})
			}
		}
	}
	return rooms, nil
}
