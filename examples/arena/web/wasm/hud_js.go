package main

import (
	"cmp"
	"fmt"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
)

// hud is a client.View as the page's script wants it.
type hud struct {
	Lobby, InMatch, Done  bool
	Code, Netcode, Notice string
	Result, Error         string
	Banner                *banner
	Seats                 []seat
	PingMS                int64
	Net                   client.Net
}

type banner struct{ Title, Detail, Color string }

type seat struct {
	Name, Color                string
	Taken, Self, Away          bool
	Health, Shots, Score, Wins int
	Progress                   int // to the round's goal, in percent
}

func (g *game) hud() *hud {
	if g.client == nil {
		return nil
	}
	v := g.client.View()
	h := &hud{
		Lobby: v.Phase == client.Lobby, InMatch: v.World != nil, Done: g.client.Done() || g.err != nil,
		Code: v.Code, Netcode: v.Netcode.String(), Notice: v.Notice, PingMS: v.Net.Ping.Milliseconds(), Net: v.Net,
	}
	if b, ok := v.Banner(); ok {
		h.Banner = &banner{b.Title, b.Detail, cssColor(b.Seat)}
	}
	if result, ok := g.client.Result(); ok {
		h.Result = result.String()
	}
	if err := cmp.Or(g.client.Err(), g.err); err != nil {
		h.Error = err.Error()
	}
	for i, s := range v.Seats {
		card := seat{Name: s.Name, Color: cssColor(i), Taken: s.Taken, Self: i == v.Self, Away: s.Awaited}
		if v.World != nil {
			ship := &v.World.Ships[i]
			card.Taken, card.Away = true, card.Away || ship.Away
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
