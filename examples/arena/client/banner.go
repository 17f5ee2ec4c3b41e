package client

import (
	"fmt"
	"math"
	"strings"

	"github.com/rollback/rollback/examples/arena/rules"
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
	case v.Phase == Connecting:
		b.Title, b.Detail = "CONNECTING", "calling the relay"
	case v.Seeking != "":
		b.Title, b.Detail = "LOOKING FOR PLAYERS", v.Seeking
		if v.Outcome != "" {
			b.Detail = v.Outcome + "; next: " + v.Seeking
		}
	case v.Phase == Lobby:
		b.Title, b.Detail = "ROOM "+v.Code, "the match starts when every seat is taken and ready"
		if v.Outcome != "" {
			b.Detail = v.Outcome + "; get ready for a rematch"
		}
	case v.Phase == Syncing:
		b.Title, b.Detail = "SYNCHRONIZING", "meeting the other players"
	case v.Phase == Paused:
		var names []string
		for _, seat := range v.Seats {
			if seat.Awaited {
				names = append(names, seat.Name)
			}
		}
		b.Title, b.Detail = "PAUSED", "the relay does not answer"
		if names == nil {
			break
		}
		b.Detail = fmt.Sprintf("waiting for %s, %.0f s left", strings.Join(names, ", "), math.Ceil(v.PauseLeft.Seconds()))
	case v.Phase == Leaving:
		b.Title, b.Detail = "LEAVING", "saying goodbye"
	case v.Phase == Ended, w.Over():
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
	return b, true
}
