package play

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

// Player is one of those who play.
type Player struct {
	Handle rollback.PlayerHandle
	// Name and Choice are the player's own words: printable and on one line, but escape them in
	// a page. No two players have the same Name.
	Name, Choice string
	// Local says that it plays at this machine, and Ready that it wants the next match to start.
	Local, Ready bool
	Presence     Presence
	// Lagging says that the arbiter keeps having to replace its inputs.
	Lagging bool
	// Direct says that our packets to it go past the relay, as [Options.Direct] allows.
	Direct bool
	// Ping is the round trip to that player, or to the relay for a local one. It is zero until it is known.
	Ping time.Duration
	// Until is when the match goes on without an Awaited or Idle player.
	Until time.Time
	// Loading is zero unless the player is on its way into the match, and that takes long.
	Loading Progress
}

// Progress is how far a player or a spectator is on its way into a match.
type Progress struct {
	// Received is the share that has come of what it needs, and Played that of the frames which it must catch up on.
	Received, Played float64
	// Remaining is an estimate for those frames, or 0.
	Remaining time.Duration
}

// Presence says whether a player is there.
type Presence uint8

// The presences.
const (
	Present Presence = iota
	Idle             // connected, but holding up the match, as on a loading screen
	Away             // out of touch, or out of the match; it may come back
	Awaited          // away, and the match is paused for it
	Left             // for good
	Vacant           // an empty seat of an open world, or of a match that was started early
)

// cast is who plays, and what the game is to be told of them.
type cast struct {
	news
	players []Player
	// parts are the players', in a match.
	parts []part
	// paused is set while the match waits for a player or the relay, and held while a player has paused it.
	paused, held bool
	// own is our way into the match.
	own Progress
}

// part is what a match knows of one player, beyond what the game is shown.
type part struct {
	// out says why the match goes on without the player, or is empty.
	out string
	// played says that the seat has been played in this match.
	played bool
	// seat is that of the member who plays it.
	seat relay.Seat
	line lateness
	// holder is the room's number for the player, or 0 until it has been seen there.
	holder uint32
	// loadingAt is when its progress was last told.
	loadingAt time.Time
}

// tellApart gives a name to those without, and a number to those who share one.
func tellApart(names []string) {
	for i, name := range names {
		if name == "" {
			name = fmt.Sprint("Player ", i+1)
		}
		names[i] = unlike(names[:i], name)
	}
}

func unlike(taken []string, wanted string) string {
	name := wanted
	for n := 2; slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, name) }); n++ {
		name = fmt.Sprintf("%s (%d)", wanted, n)
	}
	return name
}

// seatLatecomer gives a vacant seat to one who joins a running match.
func (c *cast) seatLatecomer(p *Player, member relay.Member) {
	var taken []string
	for _, other := range c.players {
		if other.Handle != p.Handle && other.Presence != Vacant {
			taken = append(taken, other.Name)
		}
	}
	p.Name = unlike(taken, cmp.Or(member.Name, fmt.Sprint("Player ", p.Handle+1)))
	p.Choice = member.Data
	p.Presence = Present
}

// fromLineup makes the players those of a match's start.
func (c *cast) fromLineup(room *relay.Room) {
	c.fromSetup(setupOf(room), false)
	for i := range c.players {
		c.players[i].Presence = Vacant
		c.parts[i].seat = relay.Seat(i)
	}
	for _, member := range room.Lineup {
		for _, handle := range room.Handles(member.Seat) {
			c.players[handle].Presence = Present
			c.parts[handle].played = true
			c.parts[handle].seat = member.Seat
		}
	}
}

func (c *cast) fromSetup(setup Setup, local bool) {
	c.players = nil
	c.parts = make([]part, len(setup.Names))
	c.paused = false
	c.held = false
	c.own = Progress{}
	for i, name := range setup.Names {
		c.players = append(c.players, Player{Handle: rollback.PlayerHandle(i), Name: name, Choice: setup.Choices[i], Local: local})
	}
}

// fromRoom follows the room's members. In the match with this id, the players stay those of its start.
func (c *cast) fromRoom(room *relay.Room, inMatch bool, id uint64) {
	switch {
	case !inMatch:
		c.fromLobby(room)
	case len(c.players) == 0 && room.Started:
		c.fromLineup(room)
	}
	for i := range c.players {
		p := &c.players[i]
		member, seated := room.Member(relay.Seat(p.Handle))
		p.Local = seated && member.Seat == room.Self
		// During a match the relay calls those ready who have yet to return from it.
		p.Ready = seated && member.Ready != (room.Started && room.MatchID == id)
		if inMatch && room.Open && room.Started && room.MatchID == id {
			c.followSeat(p, room)
		}
		if p.Presence == Vacant && seated && room.Started && room.MatchID == id {
			c.seatLatecomer(p, member)
		}
		switch {
		case p.Presence == Vacant:
		case !seated:
			p.Presence = Left
		case p.Presence == Left:
		case !member.Connected && p.Presence != Awaited:
			p.Presence = Away
		case member.Connected && p.Presence == Away && c.out(p) == "":
			p.Presence = Present
		}
	}
}

// followSeat forgets a player of an open world whose seat is empty now, or somebody else's.
func (c *cast) followSeat(p *Player, room *relay.Room) {
	_, seated := room.Member(relay.Seat(p.Handle))
	if holder := room.Holder(relay.Seat(p.Handle)); !seated || holder != c.parts[p.Handle].holder {
		*p = Player{Handle: p.Handle, Name: p.Name, Local: p.Local, Ready: p.Ready, Presence: Vacant}
		c.parts[p.Handle] = part{holder: holder}
	}
}

func (c *cast) fromLobby(room *relay.Room) {
	names := make([]string, room.Players)
	c.players = nil
	c.parts = nil
	for _, member := range room.Members {
		for _, handle := range room.Handles(member.Seat) {
			names[handle] = member.Name
			c.players = append(c.players, Player{Handle: handle, Choice: member.Data})
		}
	}
	tellApart(names)
	for i := range c.players {
		c.players[i].Name = names[c.players[i].Handle]
	}
}

// out says why the match goes on without a player, or is empty.
func (c *cast) out(p *Player) string {
	if int(p.Handle) >= len(c.parts) {
		return ""
	}
	return c.parts[p.Handle].out
}

// alone reports whether there were seats for others, and nobody has one.
func (c *cast) alone() bool {
	return slices.ContainsFunc(c.players, func(p Player) bool { return !p.Local }) &&
		!slices.ContainsFunc(c.players, func(p Player) bool { return !p.Local && p.Presence < Left })
}

// find returns the player with a handle, or nil.
func (c *cast) find(handle rollback.PlayerHandle) *Player {
	if i := slices.IndexFunc(c.players, func(p Player) bool { return p.Handle == handle }); i >= 0 {
		return &c.players[i]
	}
	return nil
}

// nameOf returns a member's name as the players had it, now or before the room's latest changes.
func (c *cast) nameOf(member relay.Member, before []Player) string {
	if i := slices.IndexFunc(before, func(p Player) bool { return int(p.Handle) == int(member.Seat) && p.Presence < Left }); i >= 0 {
		return before[i].Name
	}
	switch p := c.find(rollback.PlayerHandle(member.Seat)); {
	case member.Seat.IsSpectator() && member.Name == "":
		return "A spectator"
	case member.Seat.IsSpectator():
		return member.Name + " (watching)"
	case p != nil && p.Presence < Left:
		return p.Name
	}
	return cmp.Or(member.Name, fmt.Sprint("Player ", member.Seat+1))
}

func (c *cast) set(handles []rollback.PlayerHandle, to Presence, until time.Time) {
	for _, handle := range handles {
		if p := c.find(handle); p != nil && p.Presence < Left {
			p.Presence = to
			p.Until = until
		}
	}
}

// replace changes one presence into another, for some handles or with nil for all.
func (c *cast) replace(handles []rollback.PlayerHandle, from, to Presence) {
	for i := range c.players {
		if p := &c.players[i]; p.Presence == from && (handles == nil || slices.Contains(handles, p.Handle)) {
			p.Presence = to
			p.Until = time.Time{}
		}
	}
}

// others lists the other players for whom something holds.
func (c *cast) others(holds func(*Player) bool) string {
	return c.names(func(p *Player) bool { return !p.Local && holds(p) })
}

// names lists the players for whom something holds, as in "Al, Bo and 3 more".
func (c *cast) names(holds func(*Player) bool) string {
	const most = 3
	var names []string
	for i := range c.players {
		if p := &c.players[i]; holds(p) {
			names = append(names, p.Name)
		}
	}
	if len(names) > most {
		names = append(names[:most-1], fmt.Sprintf("%d more", len(names)-most+1))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
