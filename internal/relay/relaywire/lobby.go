package relaywire

import (
	"bytes"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/pause"
)

// The bounds of the lobby's messages, the texts' in bytes.
const (
	MaxMemberData = 128
	MaxText       = 512
	PageSize      = 20
)

// Equal reports whether two settings are the same.
func (m Settings) Equal(o Settings) bool {
	return m.Players == o.Players && m.Spectators == o.Spectators && m.Netcode == o.Netcode && bytes.Equal(m.Data, o.Data) &&
		m.Direct == o.Direct && m.Public == o.Public && m.PlayOn == o.PlayOn && m.Arbiter == o.Arbiter && m.Open == o.Open && m.Pauses == o.Pauses
}

// Round counts a room's changes of settings and returns to the lobby. A request
// that names an earlier one has been overtaken, or is a repeat, and is ignored.
type Round uint32

// SetData changes the sender's Member.Data, in the lobby.
type SetData struct{ Data string }

// SetSettings is the host's. Lobby or an Error answers it.
type SetSettings struct {
	Round      Round
	Settings   Settings
	Credential []byte // for the admission check, if the room grows
}

// Return says that a player is done with the round's match.
type Return struct {
	Round Round
	All   bool // from the host: the room need not wait for the others
}

// Lobby begins a round: no match is on, and nobody is ready.
type Lobby struct {
	Round    Round
	Settings Settings
	Host     Seat
	Places   []Place // of every player
}

// Place says where a player sits.
type Place struct {
	Serial uint32
	Seats  base.Set
}

// Lineup comes before Start, and before the RoomState of a started room.
type Lineup struct {
	Players []Member // as they were at the start
	Open    []OpenSeat
}

// Parts splits a lineup into messages that fit a link. The receiver joins them.
func (m Lineup) Parts() []Lineup {
	const mostPlayers, mostOpen = 16, 64
	first := Lineup{Players: m.Players[:min(len(m.Players), mostPlayers)], Open: m.Open[:min(len(m.Open), mostOpen)]}
	if rest := (Lineup{m.Players[len(first.Players):], m.Open[len(first.Open):]}); len(rest.Players)+len(rest.Open) > 0 {
		return append([]Lineup{first}, rest.Parts()...)
	}
	return []Lineup{first}
}

// OpenSeats returns the seats of Open.
func (m Lineup) OpenSeats() (seats base.Set) {
	for _, open := range m.Open {
		seats = seats.Union(base.SetOf(open.Seat))
	}
	return seats
}

// OpenSeat was empty at the start. Key is the public half of the token that the
// relay gives to whoever takes it.
type OpenSeat struct {
	Seat Seat
	Key  [32]byte
}

// Say sends a text to the room. Count numbers a process's texts from 1, so that
// one can be repeated on a new link.
type Say struct {
	Count uint32 `json:"count"`
	Text  string `json:"text"`
}

// TextNumber orders a room's texts. It rises by one, but by more at a room's new node.
type TextNumber uint64

// Said passes a Say on to every member, its sender too.
type Said struct {
	Number TextNumber `json:"number"`
	From   Member     `json:"from"`
	// Process is the low half of the sender's, within which Count counts.
	Process uint32 `json:"process,omitempty"`
	Say
}

// Unsaid refuses the Say with this Count, of a member of the audience, for being over the limit.
type Unsaid struct{ Count uint32 }

// Missed says that the receiver will never get some texts. The next Said follows Through, if that is set.
type Missed struct{ Through TextNumber }

// Listed is one room of the answer to IntentList.
type Listed struct {
	Code     string
	Settings Settings
	Host     string // the host's name
	Free     uint16
	Started  bool
}

// ListEnd ends that answer, and the link. More says that rooms follow the last.
type ListEnd struct{ More bool }

// Unnamed is how many spectators the room has that the receiver is not told of.
type Unnamed struct{ Count uint16 }

// Request names what an Error that is not fatal refuses.
type Request uint8

// The requests that can be refused.
const (
	RequestKick     = Request(kindKick)
	RequestSettings = Request(kindSetSettings)
)

func (*SetData) kind() kind     { return kindSetData }
func (*SetSettings) kind() kind { return kindSetSettings }
func (*Return) kind() kind      { return kindReturn }
func (*Lobby) kind() kind       { return kindLobby }
func (*Lineup) kind() kind      { return kindLineup }
func (*Say) kind() kind         { return kindSay }
func (*Said) kind() kind        { return kindSaid }
func (*Unsaid) kind() kind      { return kindUnsaid }
func (*Missed) kind() kind      { return kindMissed }
func (*Listed) kind() kind      { return kindListed }
func (*ListEnd) kind() kind     { return kindListEnd }
func (*Unnamed) kind() kind     { return kindUnnamed }

func (m *SetData) fields(c *coder) { c.text(&m.Data, MaxMemberData) }

func (m *SetSettings) fields(c *coder) {
	number(c, &m.Round, 4)
	m.Settings.fields(c)
	c.bytes(&m.Credential, MaxCredential)
}

func (m *Return) fields(c *coder) {
	number(c, &m.Round, 4)
	c.flag(&m.All)
}

func (m *Lobby) fields(c *coder) {
	number(c, &m.Round, 4)
	m.Settings.fields(c)
	m.Host.fields(c)
	list(c, &m.Places, MaxPlayers, (*Place).fields)
}

func (m *Place) fields(c *coder) {
	number(c, &m.Serial, 4)
	c.seats(&m.Seats)
	c.require(!m.Seats.Empty(), "a player has no seat")
}

func (m *Lineup) fields(c *coder) {
	list(c, &m.Players, MaxPlayers, (*Member).fields)
	list(c, &m.Open, MaxPlayers, (*OpenSeat).fields)
}

func (m *OpenSeat) fields(c *coder) {
	m.Seat.fields(c)
	c.fixed(m.Key[:])
}

func (m *Say) fields(c *coder) {
	number(c, &m.Count, 4)
	c.text(&m.Text, MaxText)
}

func (m *Said) fields(c *coder) {
	number(c, &m.Number, 8)
	m.From.fields(c)
	number(c, &m.Process, 4)
	m.Say.fields(c)
}

func (m *Unsaid) fields(c *coder) { number(c, &m.Count, 4) }

func (m *Missed) fields(c *coder) { number(c, &m.Through, 8) }

func (m *Listed) fields(c *coder) {
	c.text(&m.Code, maxCode)
	m.Settings.fields(c)
	c.text(&m.Host, MaxName)
	number(c, &m.Free, 2)
	c.flag(&m.Started)
}

func (m *ListEnd) fields(c *coder) { c.flag(&m.More) }

func (m *Unnamed) fields(c *coder) {
	number(c, &m.Count, 2)
	c.require(m.Count <= MaxSpectators, "it counts too many spectators")
}

// pauseRules keeps whole milliseconds.
func pauseRules(c *coder, r *pause.Rules) {
	count, every, longest := uint8(r.Count), uint32(r.Every.Milliseconds()), uint32(r.Longest.Milliseconds())
	number(c, &r.Who, 1)
	number(c, &count, 1)
	number(c, &every, 4)
	number(c, &longest, 4)
	if c.reading {
		*r = pause.Rules{Who: r.Who, Count: int(count), Every: time.Duration(every) * time.Millisecond, Longest: time.Duration(longest) * time.Millisecond}
	}
}
