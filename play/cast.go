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
	// Ping is the round trip to that player, or to the relay for a local one. It is zero until it is known.
	Ping time.Duration
	// Until is when the match goes on without an Awaited player.
	Until time.Time
}

// Presence says whether a player is there.
type Presence uint8

// The presences.
const (
	Present Presence = iota
	Idle             // connected, but holding up the match, as on a loading screen
	Away             // out of touch; it may come back
	Awaited          // away, and the match is paused for it
	Left             // for good
	Vacant           // nobody has taken this seat of a match that was started early
)

// Event is something that has happened in the room.
type Event struct {
	Kind EventKind
	// Name is the player's or spectator's that it is about, if any. Text is a message's.
	Name, Text string
	// Handle is that player's, or NoHandle.
	Handle rollback.PlayerHandle
	// Err is the reason for an EventRefused.
	Err error
}

// NoHandle is in an Event that is about a spectator, or about nobody.
const NoHandle rollback.PlayerHandle = -1

// EventKind says what an Event is about. Later releases may add kinds.
type EventKind uint8

// The kinds.
const (
	EventJoined EventKind = iota
	EventAway
	EventBack
	EventLeft
	EventMessage
	EventMessagesMissed // stands where some are lost for good
	EventStarted
	EventFinished
	EventRefused // the room has not done what this player asked
)

// String describes the event for a log or a line of chat.
func (e Event) String() string {
	switch e.Kind {
	case EventMessage:
		return e.Name + ": " + e.Text
	case EventMessagesMissed:
		return "Some messages are lost"
	case EventRefused:
		return refusal(e.Err)
	case EventStarted:
		return "The match starts"
	case EventFinished:
		return "The match is over"
	}
	return e.Name + map[EventKind]string{EventJoined: " is here", EventAway: " is away", EventBack: " is back", EventLeft: " left"}[e.Kind]
}

// maxEvents bounds those that wait for a game that does not ask. Beyond it the older half makes way for an EventMessagesMissed.
const maxEvents = 4096

// cast is who plays, and what the game is to be told of them.
type cast struct {
	players []Player
	events  []Event
	// quit is the players who have left this match by their own choice.
	quit []rollback.PlayerHandle
}

func (c *cast) tell(e Event) {
	if e.Name == "" {
		e.Handle = NoHandle
	}
	if len(c.events) == maxEvents {
		c.events = slices.Replace(c.events, 0, maxEvents/2, Event{Kind: EventMessagesMissed, Handle: NoHandle})
	}
	c.events = append(c.events, e)
}

func (c *cast) drain() []Event {
	events := c.events
	c.events = c.events[:0]
	return events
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
	if member.Name != "" {
		var taken []string
		for _, other := range c.players {
			taken = append(taken, other.Name)
		}
		p.Name = unlike(taken, member.Name)
	}
	p.Choice = member.Data
	p.Presence = Present
}

// fromLineup makes the players those of a match's start.
func (c *cast) fromLineup(room *relay.Room) {
	c.fromSetup(setupOf(room), false)
	for i := range c.players {
		c.players[i].Presence = Vacant
	}
	for _, member := range room.Lineup {
		for _, handle := range room.Handles(member.Seat) {
			c.players[handle].Presence = Present
		}
	}
}

func (c *cast) fromSetup(setup Setup, local bool) {
	c.players = nil
	c.quit = nil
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
		case member.Connected && p.Presence == Away:
			p.Presence = Present
		}
	}
}

func (c *cast) fromLobby(room *relay.Room) {
	names := make([]string, room.Players)
	c.players = nil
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

var roomEvents = map[relay.EventKind]EventKind{
	relay.EventMemberJoined: EventJoined, relay.EventMemberDisconnected: EventAway, relay.EventMemberReconnected: EventBack,
	relay.EventMemberLeft: EventLeft, relay.EventMessage: EventMessage,
}

func (c *cast) hearRoom(e *relay.Event, before []Player) {
	if e.Kind != relay.EventMemberLeft {
		before = nil
	}
	if kind, ok := roomEvents[e.Kind]; ok {
		handle := rollback.PlayerHandle(e.Member.Seat)
		if e.Member.Seat.IsSpectator() {
			handle = NoHandle
		}
		c.tell(Event{Kind: kind, Name: c.nameOf(e.Member, before), Text: e.Text, Handle: handle})
	}
	if e.Kind == relay.EventRefused {
		c.tell(Event{Kind: EventRefused, Err: e.Err})
	}
	if e.Kind == relay.EventMessagesMissed {
		c.tell(Event{Kind: EventMessagesMissed})
	}
	if e.Kind == relay.EventMemberLeft && e.Err == nil && !slices.Contains(c.quit, rollback.PlayerHandle(e.Member.Seat)) {
		c.quit = append(c.quit, rollback.PlayerHandle(e.Member.Seat))
	}
}

func (c *cast) hearSession(now time.Time, event rollback.Event) {
	switch e := event.(type) {
	case rollback.PausedEvent:
		c.set(e.Handles, Awaited, now.Add(e.Remaining))
	case rollback.StalledEvent:
		c.set(e.Handles, Idle, time.Time{})
	case rollback.StallEndedEvent:
		c.replace(e.Handles, Idle, Present)
	case rollback.JoinedEvent:
		c.set(e.Handles, Present, time.Time{})
	case rollback.DisconnectedEvent:
		c.set(e.Handles, Away, time.Time{})
	case rollback.ResumedEvent:
		c.replace(nil, Awaited, Present)
	}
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
		}
	}
}

// allLeft reports whether these players have left the room by their own choice.
func (c *cast) allLeft(handles []rollback.PlayerHandle) bool {
	return !slices.ContainsFunc(handles, func(h rollback.PlayerHandle) bool { return !slices.Contains(c.quit, h) })
}

func (c *cast) measure(client *relay.Client, stats func(rollback.PlayerHandle) (rollback.NetworkStats, error)) {
	for i := range c.players {
		switch p := &c.players[i]; {
		case client == nil || p.Presence > Idle:
			p.Ping = 0
		case p.Local:
			p.Ping = client.Ping()
		default:
			link, _ := stats(p.Handle) // zero while there is none
			p.Ping = link.Ping
		}
	}
}

// names lists the other players for whom something holds, as in "Al, Bo and 3 more".
func (c *cast) names(holds func(*Player) bool) string {
	const most = 3
	var names []string
	for i := range c.players {
		if p := &c.players[i]; !p.Local && holds(p) {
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
