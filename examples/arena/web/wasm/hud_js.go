package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

// hud is a client.View as the page's script wants it.
type hud struct {
	Lobby, InMatch, Done    bool
	Code, Netcode, Notice   string
	Arbiter, Paused         bool
	Hosting, Alone, Rematch bool
	Result, Error           string
	Next                    client.Step // about Error
	Cause                   string      // of Error, for the console
	Standing                []string
	Chat                    []line
	Past                    client.Past // for a reload
	Banner                  *banner
	Seats                   []seat
	PingMS                  int64
	Net                     play.Stats
	Unfinished              bool
	Direct                  int
	Seatless                bool // a rejoin has found no seat
}

type banner struct{ Title, Detail, Color string }

type line struct {
	Number            int
	Name, Text, Color string
}

type seat struct {
	Name, Color                    string
	Ship                           scene.Hull
	Taken, Self, Away, Ready, Left bool
	Health, Shots, Score, Wins     int
	Progress                       int // to the round's goal, in percent
}

func (g *game) hud() *hud {
	if g.client == nil {
		return nil
	}
	v := g.client.View()
	h := &hud{
		Lobby: v.Phase == play.Lobby, InMatch: v.World != nil, Done: g.client.Done() || g.err != nil,
		Code: v.Code, Netcode: v.Netcode.String(), Notice: v.Notice, PingMS: v.Net.Ping.Milliseconds(), Net: v.Net,
		Hosting: v.Hosting && g.bots == nil, Alone: v.Alone, Rematch: v.Outcome != "", Standing: v.Standing, Arbiter: v.Arbiter,
		Past: v.Past, Unfinished: v.Unfinished, Direct: v.Direct, Seatless: errors.Is(g.client.Err(), relay.ErrStaleTicket),
	}
	_, h.Paused = g.client.PausedBy()
	for _, l := range v.Chat {
		h.Chat = append(h.Chat, line{l.Number, l.Name, l.Text, cssColor(l.Seat)})
	}
	if b, ok := v.Banner(); ok {
		h.Banner = &banner{b.Title, b.Detail, cssColor(b.Seat)}
	}
	if result, ok := g.client.Result(); ok {
		h.Result = result.String()
	}
	if err := cmp.Or(g.client.Err(), g.err); err != nil {
		h.Error, h.Next, h.Cause = play.Explain(err)+".", g.client.Next(), err.Error()
	}
	for i, s := range v.Seats {
		card := seat{
			Name: s.Name, Color: cssColor(i), Self: s.Local, Ship: v.Hulls[i], Ready: s.Ready && v.World == nil,
			Taken: s.Presence != play.Vacant, Away: s.Presence == play.Awaited || s.Presence == play.Away, Left: s.Presence == play.Left,
		}
		if v.World != nil {
			ship := &v.World.Ships[i]
			card.Away = card.Away || ship.Away
			card.Health, card.Shots = ship.Health, ship.Energy/rules.ShotCost
			card.Score, card.Wins, card.Progress = ship.Score, ship.Wins, min(100*ship.Score/rules.Goal, 100)
		}
		h.Seats = append(h.Seats, card)
	}
	return h
}

func cssColor(seat int) string {
	if seat == rules.Nobody {
		return "white"
	}
	c := scene.SeatColor(seat)
	return fmt.Sprintf("rgb(%.0f %.0f %.0f)", 255*c.R, 255*c.G, 255*c.B)
}
