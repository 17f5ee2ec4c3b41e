package client

import "github.com/rollback/rollback"

const (
	// badSeconds with late inputs make a bad line. One gap, as for a reload, has fewer.
	badSeconds = 4
	// calmSeconds in a row without any make it a good one again.
	calmSeconds = 5
)

// lateness judges a player's line by the inputs that the arbiter has replaced.
type lateness struct {
	counting   bool
	total      int
	late, calm int // seconds
}

// second takes the match's total, once a second, and returns how many are new.
func (l *lateness) second(total int) (added int) {
	if l.counting {
		added = max(total-l.total, 0)
	}
	l.counting, l.total = true, total
	l.calm++
	if added > 0 {
		l.late++
		l.calm = 0
	} else if l.calm >= calmSeconds {
		l.late = 0
	}
	return added
}

func (c *Client) measureLateInputs() {
	h := &c.hud
	var bad []rollback.PlayerHandle
	for handle := range rollback.PlayerHandle(c.session.NumPlayers()) {
		link, err := c.player.NetworkStats(handle)
		if err != nil || c.world.Ships[handle].Away {
			h.lines[handle] = lateness{}
			continue
		}
		h.net.Late += h.lines[handle].second(link.FilledInputs)
		if h.lines[handle].late >= badSeconds {
			bad = append(bad, handle)
		}
	}
	switch len(bad) {
	case 0:
		h.late = ""
	case 1:
		h.late = c.names(bad) + " has a bad line"
	default:
		h.late = c.names(bad) + " have bad lines"
	}
}
