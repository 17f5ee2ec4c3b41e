package client

import (
	"fmt"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/relay"
)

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

func (c *Client) measureLateInputs(p *player) {
	h := &c.hud
	var bad []rollback.PlayerHandle
	for handle := range rollback.PlayerHandle(p.NumPlayers()) {
		link, err := p.NetworkStats(handle)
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

// measure updates the figures, once a second so that they can be read.
func (c *Client) measure(s session) {
	h := &c.hud
	if second := s.ConfirmedFrame() / rules.FPS; second > h.second && c.match != nil && !c.world.Over() {
		h.second = second
		c.log(fmt.Sprintf("frame %d ping %v rollbacks %d", second*rules.FPS, h.net.Ping.Round(time.Millisecond), h.stats.Rollbacks))
	}
	if c.now().Sub(h.measured) < time.Second {
		return
	}
	h.measured = c.now()
	h.detours = nil
	h.net = Net{Pauses: h.net.Pauses, Verified: rollback.NullFrame}
	if w, ok := s.(*spectator); ok {
		link, _ := w.NetworkStats() // zero until it is known
		h.net.Ping, h.net.Verified = link.Ping, checkedFrame(w)
	}
	p, ok := s.(*player)
	if !ok {
		return
	}
	for _, handle := range p.RemotePlayerHandles() {
		link, _ := p.NetworkStats(handle)
		h.net.Ping = max(h.net.Ping, link.Ping)
		c.measureRoute(relay.Seat(handle))
	}
	if own, err := p.NetworkStats(rollback.PlayerHandle(c.room.Self)); err == nil { // to the arbiter
		h.net.Ping = max(h.net.Ping, own.Ping)
	}
	c.measureLateInputs(p)
	stats := p.Stats()
	h.net.Rollbacks, h.net.Stalls = int(stats.Rollbacks-h.stats.Rollbacks), int(stats.Stalls-h.stats.Stalls)
	for depth, count := range stats.RollbackDepths {
		if count > h.stats.RollbackDepths[depth] {
			h.net.Depth = depth
		}
	}
	h.stats, h.net.Verified = stats, p.LastVerifiedFrame()
	h.net.InputDelay, _ = p.InputDelay(rollback.PlayerHandle(c.room.Self))
}

func (c *Client) measureRoute(seat relay.Seat) {
	if _, here := c.room.Member(seat); c.wire.direct == nil || c.room.Arbiter || !here {
		return
	}
	if why := c.wire.direct.PeerErr(seat); why != nil {
		c.hud.detours = append(c.hud.detours, detour(c.nameAt(int(seat)), why))
	} else {
		c.hud.net.Direct++
	}
}
