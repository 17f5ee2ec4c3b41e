package relay

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/socket"
)

// Netcode is how a room's match is played. It is never switched.
type Netcode uint8

const (
	// Rollback predicts late inputs, and corrects.
	Rollback Netcode = iota
	// Lockstep waits for every input.
	Lockstep
)

// String returns "rollback" or "lockstep".
func (n Netcode) String() string { return nameOf(n, "rollback", "lockstep") }

// MarshalText returns the same as String.
func (n Netcode) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText reads "rollback" or "lockstep", as for [flag.TextVar].
func (n *Netcode) UnmarshalText(text []byte) error {
	for _, known := range []Netcode{Rollback, Lockstep} {
		if strings.EqualFold(strings.TrimSpace(string(text)), known.String()) {
			*n = known
			return nil
		}
	}
	return invalid("the netcode is %.40q; it must be rollback or lockstep", text)
}

func nameOf[T ~uint8](v T, names ...string) string {
	if int(v) < len(names) {
		return names[v]
	}
	return "unknown " + strconv.Itoa(int(v))
}

// Settings are the host's choices. They are fixed for the life of the room.
type Settings struct {
	// Players is the number of players, from 1 to 16.
	Players int
	// Spectators is how many may watch at once, from 0 to 64.
	Spectators int
	// Netcode is Rollback unless set.
	Netcode Netcode
	// Code asks for a room code of 3 to 32 letters and digits. Empty gets a
	// random one, which unlike a word cannot be guessed. In a [Room] it is the
	// room's code either way.
	Code string
	// Data is the game's own, such as a map's name. At most 1,024 bytes.
	Data []byte
	// Direct lets players link to each other past the relay, with package
	// direct. Those who do learn each other's IP addresses.
	Direct bool
}

// Seat is a place in a room. A player's seat is its player handle, from 0.
// Spectators have seats from 16 on.
type Seat int

// IsSpectator reports whether the seat only watches.
func (s Seat) IsSpectator() bool { return s >= relaywire.MaxPlayers }

// Addr returns the seat's address on a [Client], such as "seat-0". It is the
// same at every peer, and after a reconnect or a restart.
func (s Seat) Addr() socket.Addr { return socket.Addr(seatPrefix + strconv.Itoa(int(s))) }

const seatPrefix = "seat-"

var seatAddrs = func() (addrs [relaywire.NumSeats]socket.Addr) {
	for s := range addrs {
		addrs[s] = Seat(s).Addr()
	}
	return addrs
}()

// SeatOf undoes [Seat.Addr], as for the address in a session's event.
func SeatOf(addr socket.Addr) (Seat, bool) {
	n, err := strconv.Atoi(strings.TrimPrefix(string(addr), seatPrefix))
	if err != nil || n < 0 || n >= len(seatAddrs) || seatAddrs[n] != addr {
		return 0, false
	}
	return Seat(n), true
}

// Member is the holder of a seat.
type Member struct {
	Seat Seat
	// Name is the member's own choice, and proves nothing.
	Name  string
	Ready bool
	// Connected is false while the seat is held for a member who is out of touch.
	Connected bool
}

// Room is a copy of what a client knows of its room.
type Room struct {
	// Settings are the host's. Their Code is the one to read out.
	Settings
	// Self is this client's seat.
	Self Seat
	// Host may kick, and is the player whom spectators follow. If the host
	// leaves, the longest-standing connected player takes over.
	Host Seat
	// Members are in the order of their seats.
	Members []Member

	// Started is true from the start of the match on.
	Started bool
	// MatchID and Seed are random, the same for everyone, and set at the start.
	// Seed is for the game's own random numbers.
	MatchID, Seed uint64
}

// Member returns the holder of a seat, if there is one.
func (r Room) Member(seat Seat) (Member, bool) {
	for _, m := range r.Members {
		if m.Seat == seat {
			return m, true
		}
	}
	return Member{}, false
}

func memberOf(m relaywire.Member) Member {
	return Member{Seat: Seat(m.Seat), Name: m.Name, Ready: m.Ready, Connected: m.Connected}
}

func roomOf(s *relaywire.RoomState) Room {
	r := Room{
		Settings: Settings{
			Players: int(s.Settings.Players), Spectators: int(s.Settings.Spectators), Netcode: Netcode(s.Settings.Netcode),
			Code: s.Code, Data: bytes.Clone(s.Settings.Data), Direct: s.Settings.Direct,
		},
		Self: Seat(s.Self), Host: Seat(s.Host), Members: make([]Member, len(s.Members)),
		Started: s.Started, MatchID: s.Start.MatchID, Seed: s.Start.Seed,
	}
	for i, m := range s.Members {
		r.Members[i] = memberOf(m)
	}
	return r
}

// State is where a client stands.
type State uint8

const (
	// StateConnecting lasts until the client has a seat.
	StateConnecting State = iota
	// StateLobby lasts until the match starts.
	StateLobby
	// StateStarted means that the match has started.
	StateStarted
	// StateReconnecting means that the client has a seat, and is out of touch.
	StateReconnecting
	// StateClosed is final. [Client.Err] says why.
	StateClosed
)

// String returns a word such as "lobby".
func (s State) String() string {
	return nameOf(s, "connecting", "lobby", "started", "reconnecting", "closed")
}

// EventKind says what an [Event] is about. Later releases may add kinds.
type EventKind uint8

const (
	// EventEntered comes once, when the client has its seat. Member is itself.
	EventEntered EventKind = iota
	// EventMemberJoined comes for each other member, also those who came first.
	EventMemberJoined
	// EventMemberReady means that Member.Ready has changed.
	EventMemberReady
	// EventMemberDisconnected means that the relay now holds Member's seat.
	EventMemberDisconnected
	// EventMemberReconnected means that Member is back.
	EventMemberReconnected
	// EventMemberLeft means that Member is gone for good. Err is [ErrKicked],
	// [ErrSeatLost], or nil if it left by choice or the cause is not known.
	EventMemberLeft
	// EventHostChanged means that Member is the host now.
	EventHostChanged
	// EventStarted comes once, when the client learns that the match has started.
	EventStarted
	// EventInterrupted means that the relay has not answered for about a second.
	EventInterrupted
	// EventResumed ends an interruption.
	EventResumed
	// EventClosed is the last event. Err is that of [Client.Err].
	EventClosed
)

// String returns a phrase such as "member joined".
func (k EventKind) String() string {
	return nameOf(k, "entered", "member joined", "member ready", "member disconnected", "member reconnected",
		"member left", "host changed", "started", "interrupted", "resumed", "closed")
}

// Event is a change in the room or in the link to the relay. Its kind says
// which other fields are set.
type Event struct {
	Kind   EventKind
	Member Member
	Err    error
}

// String describes the event for a log.
func (e Event) String() string {
	text := e.Kind.String()
	if e.Kind == EventMemberReady && !e.Member.Ready {
		text = "member not ready"
	}
	if e.Kind <= EventHostChanged {
		text += fmt.Sprintf(": seat %d %q", e.Member.Seat, e.Member.Name)
	}
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	return text
}
