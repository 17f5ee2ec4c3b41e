package relaywire

// Seat is a place in a room. Players have 0 to MaxPlayers-1, spectators the rest.
type Seat uint8

// The bounds of a room and of the texts in messages, the latter in bytes.
const (
	MaxPlayers    = 16
	MaxSpectators = 64
	NumSeats      = 128

	MaxName        = 64
	MaxGameVersion = 128
	MaxData        = 1024
	MaxCredential  = 4096
	MaxDetail      = 400
)

// IsSpectator reports whether the seat only watches.
func (s Seat) IsSpectator() bool { return s >= MaxPlayers }

// Message is one message of the reliable channel: a type byte, then its fields.
type Message interface {
	kind() kind
	fields(*codec)
}

type kind uint8

const (
	kindHello kind = 1 + iota
	kindWelcome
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
)

// Features has a bit for each optional part of the protocol that the sender
// knows.
type Features uint32

// Hello is the client's first message.
type Hello struct {
	Version  uint16
	Features Features
}

// Welcome answers Hello.
type Welcome struct {
	Version  uint16
	Features Features
	Boot     uint64 // differs each time a relay starts; zero in a fleet, whose rooms outlive that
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
)

// Token proves the right to a seat. The client makes it, so that an Enter whose
// answer was lost can be repeated without taking a second seat.
type Token [32]byte

// Enter asks for a seat. RoomState or a fatal Error answers it.
type Enter struct {
	Intent      Intent
	Token       Token
	Process     uint64 // differs for each client that uses the token
	Attempt     uint32 // counts that client's links
	Code        string // may be empty with IntentCreate
	GameVersion string
	Name        string
	Credential  []byte
	Settings    Settings // for IntentCreate
}

// Settings are fixed when a room is made.
type Settings struct {
	Players    uint8
	Spectators uint8
	Netcode    uint8
	Data       []byte
	Direct     bool
}

// Ready says whether a player wants to start.
type Ready struct{ Ready bool }

// Leave gives up the seat. An Error with CauseLeft answers it.
type Leave struct{}

// Kick removes a member. The serial keeps it from hitting a seat's next holder.
type Kick struct{ Serial uint32 }

// Member is the holder of a seat.
type Member struct {
	Seat      Seat
	Serial    uint32 // counts the room's arrivals
	Ready     bool
	Connected bool
	Name      string
}

// RoomState is the whole room. The messages that follow it are changes.
type RoomState struct {
	Code       string
	Settings   Settings
	Self, Host Seat
	Members    []Member // by seat
	Started    bool
	Start      Start // if Started
}

// MemberState says that a member came, changed readiness, lost its link or got
// it back.
type MemberState struct{ Member Member }

// MemberLeft says that a seat is free, and who is host now.
type MemberLeft struct {
	Seat, Host Seat
	Cause      Cause
}

// Start begins the match. It is the same for everyone.
type Start struct {
	MatchID, Seed uint64
	Host          Seat   // at the start
	Spectators    []Seat // at the start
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
	CauseUnsupported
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
}

func (*Hello) kind() kind       { return kindHello }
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

func (m *Hello) fields(c *codec) {
	number(c, &m.Version, 2)
	number(c, &m.Features, 4)
}

func (m *Welcome) fields(c *codec) {
	number(c, &m.Version, 2)
	number(c, &m.Features, 4)
	number(c, &m.Boot, 8)
}

func (m *Enter) fields(c *codec) {
	number(c, &m.Intent, 1)
	c.fixed(m.Token[:])
	number(c, &m.Process, 8)
	number(c, &m.Attempt, 4)
	c.text(&m.Code, maxCode)
	c.text(&m.GameVersion, MaxGameVersion)
	c.text(&m.Name, MaxName)
	c.bytes(&m.Credential, MaxCredential)
	m.Settings.fields(c)
}

func (m *Settings) fields(c *codec) {
	number(c, &m.Players, 1)
	number(c, &m.Spectators, 1)
	number(c, &m.Netcode, 1)
	c.bytes(&m.Data, MaxData)
	c.flag(&m.Direct)
}

func (m *Ready) fields(c *codec) { c.flag(&m.Ready) }
func (*Leave) fields(*codec)     {}
func (m *Kick) fields(c *codec)  { number(c, &m.Serial, 4) }

func (m *Member) fields(c *codec) {
	m.Seat.fields(c)
	number(c, &m.Serial, 4)
	c.flag(&m.Ready)
	c.flag(&m.Connected)
	c.text(&m.Name, MaxName)
}

func (m *RoomState) fields(c *codec) {
	c.text(&m.Code, maxCode)
	m.Settings.fields(c)
	m.Self.fields(c)
	m.Host.fields(c)
	list(c, &m.Members, MaxPlayers+MaxSpectators, (*Member).fields)
	if c.flag(&m.Started); m.Started {
		m.Start.fields(c)
	}
}

func (m *MemberState) fields(c *codec) { m.Member.fields(c) }

func (m *MemberLeft) fields(c *codec) {
	m.Seat.fields(c)
	m.Host.fields(c)
	number(c, &m.Cause, 1)
}

func (m *Start) fields(c *codec) {
	number(c, &m.MatchID, 8)
	number(c, &m.Seed, 8)
	m.Host.fields(c)
	list(c, &m.Spectators, MaxSpectators, (*Seat).fields)
}

func (m *Error) fields(c *codec) {
	number(c, &m.Cause, 1)
	c.flag(&m.Fatal)
	c.text(&m.Detail, MaxDetail)
}

func (s *Seat) fields(c *codec) {
	number(c, s, 1)
	c.require(*s < NumSeats, "a seat is out of range")
}
