package client

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/play"
)

// Banner is a message to show over the field.
type Banner struct {
	Title, Detail string
	// Seat is the player whose colour it takes, or rules.Nobody.
	Seat int
}

// Banner returns the message that the moment calls for, if any.
func (v View) Banner() (Banner, bool) {
	b := Banner{Seat: rules.Nobody}
	switch w := v.World; {
	case v.Phase == play.Lobby && v.Public && slices.ContainsFunc(v.Seats, func(p play.Player) bool { return p.Presence == play.Vacant }):
		// It names every choice that another player must share to be matched with us.
		b.Title, b.Detail = "LOOKING FOR PLAYERS", fmt.Sprintf("%d players, %s, rounds to win: %d", len(v.Seats), v.Mode(), v.Rounds)
		if v.Settings.Direct {
			b.Detail += ", direct play"
		}
	case v.Phase == play.Lobby:
		b.Title, b.Detail = "ROOM "+v.Code, v.Status
	case v.Phase != play.Playing:
		b.Title, b.Detail = strings.ToUpper(v.Phase.String()), v.Status
	case w.Over():
		b.Title, b.Detail = "MATCH OVER", "thanks for playing"
	case w.Countdown > 0:
		b.Title, b.Seat = fmt.Sprintf("ROUND %d", w.Round), v.Self
		b.Detail = fmt.Sprintf("first to %d: a rival is worth %d, a drone 1", rules.Goal, rules.ShipPoints)
	case w.Winner != rules.Nobody:
		b.Title, b.Seat = v.Seats[w.Winner].Name+" WINS", w.Winner
		b.Detail = fmt.Sprintf("round %d", w.Round)
		if v.Rounds > 0 && w.Ships[w.Winner].Wins >= v.Rounds {
			b.Detail += ", and the match"
		}
	default:
		return b, false
	}
	if v.Phase == play.Lobby && v.Outcome != "" {
		b.Detail = v.Outcome + ". " + b.Detail
	}
	return b, true
}

// Mode names the netcode, and the arbiter if there is one.
func (v View) Mode() string {
	if v.Arbiter {
		return "arbitrated " + v.Netcode.String()
	}
	return v.Netcode.String()
}
