package relaywire

import "bytes"

// FeatureLobby is for an end that understands the messages of this file, and the
// tails of the others.
const FeatureLobby Features = 2

// The bounds of the lobby's messages, the texts' in bytes.
const (
	MaxMemberData = 128
	MaxText       = 512
	PageSize      = 20
)

// Equal reports whether two settings are the same.
func (m Settings) Equal(o Settings) bool {
	return m.Players == o.Players && m.Spectators == o.Spectators && m.Netcode == o.Netcode && bytes.Equal(m.Data, o.Data) &&
		m.Direct == o.Direct && m.Public == o.Public && m.PlayOn == o.PlayOn && m.Arbiter == o.Arbiter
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
	Seats  SeatSet
}

// Lineup comes before Start, and before the RoomState of a started room.
type Lineup struct {
	Players []Member // as they were at the start
	Open    []OpenSeat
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
	Count uint32
	Text  string
}

// Said passes a Say on to every member, its sender too. Number counts the room's.
type Said struct {
	Number uint32
	From   Member
	Say
}

// Listed is one room of the answer to IntentList.
type Listed struct {
	Code     string
	Settings Settings
	Host     string // the host's name
	Free     uint8
	Started  bool
}

// ListEnd ends that answer, and the link. More says that rooms follow the last.
type ListEnd struct{ More bool }

// Request names what an Error that is not fatal refuses.
type Request uint8

// The requests that can be refused.
const (
	RequestStart    = Request(kindReady)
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
func (*Listed) kind() kind      { return kindListed }
func (*ListEnd) kind() kind     { return kindListEnd }

// tail is the part of the settings that older messages have at their end.
func (m *Settings) tail(c *codec) {
	c.flag(&m.Public)
	c.flag(&m.PlayOn)
}

func (m *Settings) whole(c *codec) {
	m.fields(c)
	m.tail(c)
}

func (m *Member) tail(c *codec) {
	m.Guests.fields(c, 1) // the lowest seat is never a guest's
	c.text(&m.Data, MaxMemberData)
}

func (m *Member) whole(c *codec) {
	m.fields(c)
	m.tail(c)
}

func (m *SetData) fields(c *codec) { c.text(&m.Data, MaxMemberData) }

func (m *SetSettings) fields(c *codec) {
	number(c, &m.Round, 4)
	m.Settings.whole(c)
	c.bytes(&m.Credential, MaxCredential)
}

func (m *Return) fields(c *codec) {
	number(c, &m.Round, 4)
	c.flag(&m.All)
}

func (m *Lobby) fields(c *codec) {
	number(c, &m.Round, 4)
	m.Settings.whole(c)
	m.Host.fields(c)
	list(c, &m.Places, MaxPlayers, (*Place).fields)
}

func (m *Place) fields(c *codec) {
	number(c, &m.Serial, 4)
	m.Seats.fields(c, 0)
}

func (m *Lineup) fields(c *codec) {
	list(c, &m.Players, MaxPlayers, (*Member).whole)
	list(c, &m.Open, MaxPlayers, (*OpenSeat).fields)
}

func (m *OpenSeat) fields(c *codec) {
	m.Seat.fields(c)
	c.fixed(m.Key[:])
}

func (m *Say) fields(c *codec) {
	number(c, &m.Count, 4)
	c.text(&m.Text, MaxText)
}

func (m *Said) fields(c *codec) {
	number(c, &m.Number, 4)
	m.From.whole(c)
	m.Say.fields(c)
}

func (m *Listed) fields(c *codec) {
	c.text(&m.Code, maxCode)
	m.Settings.whole(c)
	c.text(&m.Host, MaxName)
	number(c, &m.Free, 1)
	c.flag(&m.Started)
}

func (m *ListEnd) fields(c *codec) { c.flag(&m.More) }
