package relaywire

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/core/result"
)

// The bounds of the texts in messages, in bytes.
const (
	MaxName        = 64
	MaxIdentity    = 64
	MaxGameVersion = 128
	MaxData        = 1024
	MaxCredential  = 4096
	MaxDetail      = 400
)

// Message is one message of the reliable channel: a type byte, then its fields.
type Message interface {
	kind() kind
	fields(*coder)
}

type kind uint8

const (
	kindWelcome kind = 1 + iota
	kindEnter
	kindReady
	kindLeave
	kindKick
	kindRoomState
	kindMemberState
	kindMemberLeft
	kindStart
	kindError
	kindNodes
	kindRedirect
	kindSetData
	kindSetSettings
	kindReturn
	kindLobby
	kindLineup
	kindSay
	kindSaid
	kindListed
	kindListEnd
	kindUnnamed
	kindMissed
	kindBallot
	kindVerdict
	kindRequeue
	kindUnsaid
)

// Welcome is the relay's first message.
type Welcome struct {
	Boot uint64 // differs each time a relay starts; zero in a fleet, whose rooms outlive that
}

// Intent is what an Enter asks for.
type Intent uint8

// The intents.
const (
	IntentCreate Intent = 1 + iota // open a room and host it
	IntentJoin                     // take a player's seat
	IntentWatch                    // take a spectator's seat
	IntentRejoin                   // take the token's seat over from an earlier process
	IntentResume                   // get this process's own seat back
	IntentList                     // list the open public rooms that follow Code
	IntentQuick                    // take a seat in a public room with these settings, or open one
)

// Reclaims reports whether the intent asks for a seat that its token has.
func (i Intent) Reclaims() bool { return i == IntentRejoin || i == IntentResume }

// Token proves the right to a seat. The client makes it, so that an Enter whose
// answer was lost can be repeated without taking a second seat.
type Token [32]byte

// Enter is the client's first message, and asks for a seat. RoomState or a fatal Error answers it.
type Enter struct {
	Intent      Intent
	Token       Token
	Process     uint64 // differs for each client that uses the token
	Attempt     uint32 // counts that client's links
	Code        string // may be empty with IntentCreate
	GameVersion string
	Name        string
	Credential  []byte
	Settings    Settings // for IntentCreate and IntentQuick

	Guests uint8      // players at this client besides the first
	Heard  TextNumber // of the last Said that this process has
	Data   string     // for a new seat
	// Requeued says that the token has had a seat in another room, which its ticket may name.
	Requeued bool
	// Nearest says that the client has chosen this region of the fleet for its quick match.
	Nearest bool

	// Identity does not travel. The relay's admission check fills it in.
	Identity string
}

// Settings are the host's choices. Tags, here and below, are for a fleet's stored records.
type Settings struct {
	Players    uint16 `json:"players"`
	Spectators uint16 `json:"spectators,omitempty"`
	Netcode    uint8  `json:"netcode,omitempty"`
	Data       []byte `json:"data,omitempty"`
	Direct     bool   `json:"direct,omitempty"`
	Public     bool   `json:"public,omitempty"`
	PlayOn     bool   `json:"playOn,omitempty"`
	Arbiter    bool   `json:"arbiter,omitempty"`
	Open       bool   `json:"open,omitempty"`

	Pauses pause.Rules `json:"pauses,omitzero"`
}

// Bounds returns the most players and spectators of a room of this kind.
func (m Settings) Bounds() (players, spectators int) {
	if m.Arbiter {
		return MaxPlayers, MaxSpectators
	}
	return MeshPlayers, NamedSpectators
}

// TakesGuests reports whether a client may have several players. A mesh cannot regroup its seats in mid-match.
func (m Settings) TakesGuests() bool { return m.Arbiter || !m.Open }

// Valid reports whether the room's size and its rules for pauses are within their bounds.
func (m Settings) Valid() bool {
	players, spectators := m.Bounds()
	return m.Players >= 1 && int(m.Players) <= players && int(m.Spectators) <= spectators && m.Pauses.Check(ErrMalformed) == nil
}

// Ready says whether a player wants to start.
type Ready struct {
	Ready bool
	Round Round
	Short bool // from the host: empty seats need not hold the start up
}

// Leave gives up the seat. An Error with CauseLeft answers it.
type Leave struct{}

// Kick removes a member. The serial keeps it from hitting a seat's next holder. For a member of the
// audience it may be zero, since the host knows that only of those who have spoken. A MemberLeft answers it.
type Kick struct {
	Serial uint32
	Ban    bool
	Seat   Seat
}

// Member is the holder of a seat.
type Member struct {
	Seat      Seat     `json:"seat"`
	Serial    uint32   `json:"serial"`          // counts the room's arrivals
	Ready     bool     `json:"ready,omitempty"` // in a match, until the player is done with it
	Connected bool     `json:"connected,omitempty"`
	Name      string   `json:"name,omitempty"`
	Guests    base.Set `json:"guests,omitzero"` // its other seats
	Data      string   `json:"data,omitempty"`
	// Identity is the admission check's word, or empty.
	Identity string `json:"identity,omitempty"`
}

// RoomState is the whole room. The messages that follow it are changes.
type RoomState struct {
	Code       string
	Settings   Settings
	Self, Host Seat
	Members    []Member // by seat; too many for one message, so each comes before it as a MemberState
	Started    bool
	Start      Start // if Started

	Round      Round
	Said       uint32   // the Count of the last Say that the relay has from this process
	Invitation [32]byte // the session's token for Self, if that was an OpenSeat
	LastMatch  uint64   // the id of the room's latest match, which may be on, or zero
}

// MemberState says that a member came, changed readiness or data, lost its link
// or got it back.
type MemberState struct{ Member Member }

// MemberLeft says that a seat is free, and who is host now.
type MemberLeft struct {
	Seat, Host Seat
	Cause      Cause
}

// Start begins the match. It is the same for everyone.
type Start struct {
	MatchID    uint64 `json:"id"`
	Seed       uint64 `json:"seed"`
	Host       Seat   `json:"host"`                 // at the start
	Spectators []Seat `json:"spectators,omitempty"` // at the start; none with an arbiter
}

// Cause names a refusal or a departure.
type Cause uint8

// The causes.
const (
	CauseLeft Cause = 1 + iota
	CauseKicked
	CauseSeatExpired
	CauseReplaced
	CauseNoSuchRoom
	CauseRoomFull
	CauseMatchStarted
	CauseGameVersion
	CauseProtocolVersion
	CauseCodeTaken
	CauseRelayFull
	CauseRateLimited
	CauseDenied
	CauseRoomClosed
	CauseRoomLost
	CauseBadRequest
	CauseNotHost
	CauseRoomExpired
	CauseUnavailable

	// The client finds these by itself.
	CauseUnreachable Cause = 254
	CauseWrongKey    Cause = 255
)

// Error refuses a request. A fatal one ends the link, and the seat with it.
type Error struct {
	Cause  Cause
	Fatal  bool
	Detail string
	About  Request // unless Fatal
	// Missed is, with CauseSeatExpired, the result of a match that the seat was lost in. Otherwise it is zero.
	Missed result.Result
}

func (*Welcome) kind() kind     { return kindWelcome }
func (*Enter) kind() kind       { return kindEnter }
func (*Ready) kind() kind       { return kindReady }
func (*Leave) kind() kind       { return kindLeave }
func (*Kick) kind() kind        { return kindKick }
func (*RoomState) kind() kind   { return kindRoomState }
func (*MemberState) kind() kind { return kindMemberState }
func (*MemberLeft) kind() kind  { return kindMemberLeft }
func (*Start) kind() kind       { return kindStart }
func (*Error) kind() kind       { return kindError }

func (m *Welcome) fields(c *coder) { number(c, &m.Boot, 8) }

func (m *Enter) fields(c *coder) {
	number(c, &m.Intent, 1)
	c.fixed(m.Token[:])
	number(c, &m.Process, 8)
	number(c, &m.Attempt, 4)
	c.text(&m.Code, maxCode)
	c.text(&m.GameVersion, MaxGameVersion)
	c.text(&m.Name, MaxName)
	c.bytes(&m.Credential, MaxCredential)
	m.Settings.fields(c)
	number(c, &m.Guests, 1)
	number(c, &m.Heard, 8)
	c.text(&m.Data, MaxMemberData)
	c.flag(&m.Requeued)
	c.flag(&m.Nearest)
}

func (m *Settings) fields(c *coder) {
	number(c, &m.Players, 2)
	number(c, &m.Spectators, 2)
	number(c, &m.Netcode, 1)
	c.bytes(&m.Data, MaxData)
	c.flag(&m.Direct)
	c.flag(&m.Public)
	c.flag(&m.PlayOn)
	c.flag(&m.Arbiter)
	c.flag(&m.Open)
	pauseRules(c, &m.Pauses)
}

func (m *Ready) fields(c *coder) {
	c.flag(&m.Ready)
	number(c, &m.Round, 4)
	c.flag(&m.Short)
}

func (*Leave) fields(*coder) {}

func (m *Kick) fields(c *coder) {
	number(c, &m.Serial, 4)
	c.flag(&m.Ban)
	m.Seat.fields(c)
}

func (m *Member) fields(c *coder) {
	m.Seat.fields(c)
	number(c, &m.Serial, 4)
	c.flag(&m.Ready)
	c.flag(&m.Connected)
	c.text(&m.Name, MaxName)
	c.seats(&m.Guests)
	c.text(&m.Data, MaxMemberData)
	c.text(&m.Identity, MaxIdentity)
}

func (m *RoomState) fields(c *coder) {
	c.text(&m.Code, maxCode)
	m.Settings.fields(c)
	m.Self.fields(c)
	m.Host.fields(c)
	c.flag(&m.Started)
	if m.Started {
		m.Start.fields(c)
	}
	number(c, &m.Round, 4)
	number(c, &m.Said, 4)
	c.fixed(m.Invitation[:])
	number(c, &m.LastMatch, 8)
}

func (m *MemberState) fields(c *coder) { m.Member.fields(c) }

func (m *MemberLeft) fields(c *coder) {
	m.Seat.fields(c)
	m.Host.fields(c)
	number(c, &m.Cause, 1)
}

func (m *Start) fields(c *coder) {
	number(c, &m.MatchID, 8)
	number(c, &m.Seed, 8)
	m.Host.fields(c)
	list(c, &m.Spectators, NamedSpectators, (*Seat).fields)
}

func (m *Error) fields(c *coder) {
	number(c, &m.Cause, 1)
	c.flag(&m.Fatal)
	c.text(&m.Detail, MaxDetail)
	number(c, &m.About, 1)
	if m.Cause == CauseSeatExpired {
		c.result(&m.Missed)
	}
}
