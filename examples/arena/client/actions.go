package client

import (
	"context"
	"fmt"

	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

// SetReady says whether this player wants the next match to start.
func (c *Client) SetReady(ready bool) {
	if c.match != nil {
		c.match.SetReady(ready)
	}
}

// SetHull chooses a ship for the next match.
func (c *Client) SetHull(hull scene.Hull) {
	if c.match != nil {
		c.taken(c.match.Choose(hull.String()))
	}
}

// Say sends a line of chat, and reports whether it has gone or was empty.
func (c *Client) Say(text string) bool {
	text = CleanText(text, MaxChat)
	return text == "" || c.match != nil && c.taken(c.match.Send(text))
}

// StartNow is the host's. The match starts without a full room, and others may join it.
func (c *Client) StartNow() { c.ask((*relay.Client).Start) }

// SetSeats is the host's, and changes the number of players.
func (c *Client) SetSeats(players int) {
	settings := c.room.Settings
	settings.Players = min(max(players, 1), rules.MaxPlayers)
	c.ask(func(link *relay.Client) error { return link.SetSettings(settings) })
}

// Remove is the host's, and takes a seat away.
func (c *Client) Remove(seat int, ban bool) {
	c.ask(func(link *relay.Client) error {
		if ban {
			return link.Ban(relay.Seat(seat))
		}
		return link.Kick(relay.Seat(seat))
	})
}

// ToLobby ends a match that this player is alone in, and keeps the room.
func (c *Client) ToLobby() {
	if c.alone() {
		c.leaveMatch()
	}
}

func (c *Client) ask(request func(*relay.Client) error) {
	c.use(func(_ session, link *relay.Client) { c.taken(request(link)) })
}

// taken reports whether the room has taken a request, and else shows why not.
func (c *Client) taken(err error) bool {
	if err != nil {
		c.note("%s", play.Event{Kind: play.EventRefused, Err: err})
	}
	return err == nil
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
