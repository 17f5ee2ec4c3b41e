package relay

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relayclient"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/socket"
)

// Netcode is how a room's match is played. It is never switched during one.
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

// Settings are the host's choices. [Client.SetSettings] changes them in the lobby.
type Settings struct {
	// Players is the number of players' seats, from 1 to 16, or to 256 with Arbiter.
	Players int
	// Spectators is how many may watch at once, from 0 to 64, or to 1,000 with Arbiter.
	Spectators int
	// Netcode is Rollback unless set.
	Netcode Netcode
	// Code asks for a room code of 3 to 32 letters and digits. Empty gets a
	// random one, which unlike a word cannot be guessed. In a [Room] it is the
	// room's code either way.
	Code string
	// Data is the game's own, such as a map's name. At most 1,024 bytes.
	Data []byte
	// Direct lets players link to each other past the relay, by [Config.Direct] or with package
	// direct. Those who do learn each other's IP addresses.
	Direct bool
	// Public shows the room and its code to [List] and [QuickMatch], while it has a free seat.
	Public bool
	// PlayOn has the others go on when a player does not come back within the
	// reconnect window. Otherwise that ends the match.
	PlayOn bool
	// Arbiter has the relay confirm the inputs on its own clock, so that a player with
	// a bad line or a slow machine stalls nobody else: an input that comes too late is
	// replaced. The match then never waits for a player, whatever PlayOn says, and
	// members exchange packets only with the relay, whatever Direct says.
	Arbiter bool
	// Open makes the match a world that players drop into and out of. It starts as soon as those who
	// are there are ready, a seat that is given up takes a new player, and it lasts while anyone plays.
	// It implies PlayOn. Without Arbiter, each client has one player.
	Open bool
	// Pauses says who may pause a match, how often and for how long. The zero value suits strangers.
	Pauses rollback.PauseRules
}

// Seat is a place in a room. A player's seat is its handle, or the lowest of its
// [Room.Handles] if several play at its client. Spectators have seats from 256 on.
type Seat int

// IsSpectator reports whether the seat only watches.
func (s Seat) IsSpectator() bool { return s >= Seat(relaywire.FirstSpectator) }

// Addr returns the seat's address on a [Client], such as "seat-0". It is the
// same at every peer, and after a reconnect or a restart.
func (s Seat) Addr() socket.Addr { return socket.Addr(seatPrefix + strconv.Itoa(int(s))) }

const (
	seatPrefix = "seat-"
	// arbiterAddr is the address on a [Client] of its room's arbiter.
	arbiterAddr socket.Addr = "arbiter"
)

var seatAddrs = func() (addrs [relaywire.FirstAudience]socket.Addr) {
	for s := range addrs {
		addrs[s] = Seat(s).Addr()
	}
	return addrs
}()

// addrOf returns the address of a packet's sender, without allocating.
func addrOf(from relaywire.Seat) socket.Addr {
	if from == relaywire.ArbiterSeat {
		return arbiterAddr
	}
	return seatAddrs[from]
}

// SeatOf undoes [Seat.Addr], as for the address in a session's event.
func SeatOf(addr socket.Addr) (Seat, bool) {
	digits, prefixed := strings.CutPrefix(string(addr), seatPrefix)
	n, err := strconv.ParseUint(digits, 10, 16)
	if !prefixed || err != nil || !relaywire.Seat(n).Valid() || len(digits) > 1 && digits[0] == '0' {
		return 0, false
	}
	return Seat(n), true
}

// Member is the holder of a seat.
type Member struct {
	Seat Seat
	// Name is the member's own choice, and proves nothing.
	Name string
	// Identity is who the relay's admission check says that this is, or empty. The member cannot
	// choose it, it lasts as long as the seat, and nobody else in the room has the same.
	Identity string
	Ready    bool
	// Connected is false while the seat is held for a member who is out of touch.
	Connected bool
	// Data is the member's own choice, such as a character or a team. It does not change
	// during a match. Any printable text may arrive, so check it.
	Data string
}

// Room is a copy of what a client knows of its room.
type Room struct {
	// Settings are the host's. Their Code is the one to read out.
	Settings
	// Self is this client's seat.
	Self Seat
	// Host may change the settings and kick, and is the player whom spectators follow. If the host
	// leaves, the longest-standing connected player takes over.
	Host Seat
	// Members are the players and then the spectators, each in the order of their seats.
	// A spectator who comes while 64 are watching is only in its own Members, and the only
	// spectator there. It gets the room's messages, and cannot send any.
	Members []Member
	// Watching is the number of spectators. For those who are not in Members it lags by
	// up to a second.
	Watching int

	// Started is true from the start of a match until the room is a lobby again.
	Started bool
	// MatchID and Seed are random, the same for everyone, and new for each match.
	// Seed is for the game's own random numbers.
	MatchID, Seed uint64
	// Lineup is the players as they were at the start, whoever has come or gone since.
	// It is the same for everyone, so build the first state from it and not from Members.
	Lineup []Member
	// Result is the relay's word on the match, or in the lobby on the last one. It is nil until
	// that is decided, and stays so if nobody finishes. It is the same for every member, also one
	// who was away or is outvoted, so its Away is never set. If no end had a majority it is
	// Disputed, at [rollback.NullFrame].
	Result *rollback.Result

	holders []holder // by seat
}

// holder is the member whose first handle a seat is.
type holder struct {
	serial uint32
	guests base.Set // its further seats
}

// Member returns the holder of a seat, if there is one. For the further seats of a
// member with several local players, its Seat is not the one asked for.
func (r Room) Member(seat Seat) (Member, bool) {
	for _, m := range r.Members {
		if m.Seat == seat || !r.seatsOf(m.Seat).Intersect(base.SetOf(seat)).Empty() {
			return m, true
		}
	}
	return Member{}, false
}

// Handles returns the player handles of the member with that Seat, in order: the seat's
// own, and one more for each further local player. During a match it knows those of
// the Lineup who have left, too. A spectator has none.
func (r Room) Handles(seat Seat) (handles []rollback.PlayerHandle) {
	for handle := range r.seatsOf(seat).All() {
		handles = append(handles, rollback.PlayerHandle(handle))
	}
	return handles
}

// seatsOf returns a player's seat, with those of its holder's further local players.
func (r *Room) seatsOf(seat Seat) base.Set { return r.holder(seat).guests.Union(base.SetOf(seat)) }

// Holder tells one player of a seat from the next, in an open room. It is the same while that player keeps the seat.
func (r Room) Holder(seat Seat) uint32 { return r.holder(seat).serial }

func (r *Room) holder(seat Seat) holder {
	if seat < 0 || int(seat) >= len(r.holders) {
		return holder{}
	}
	return r.holders[seat]
}

func memberOf(m relaywire.Member) Member {
	return Member{Seat: Seat(m.Seat), Name: m.Name, Identity: m.Identity, Ready: m.Ready, Connected: m.Connected, Data: m.Data}
}

func (s Settings) wire() relaywire.Settings {
	return relaywire.Settings{
		Players: uint16(s.Players), Spectators: uint16(s.Spectators), Netcode: uint8(s.Netcode), Data: bytes.Clone(s.Data),
		Direct: s.Direct, Public: s.Public, PlayOn: s.PlayOn, Arbiter: s.Arbiter, Open: s.Open,
		Pauses: pause.Rules{Who: pause.Who(s.Pauses.Who), Count: s.Pauses.Count, Every: s.Pauses.Every, Longest: s.Pauses.Longest},
	}
}

func publicPauses(r pause.Rules) rollback.PauseRules {
	return rollback.PauseRules{Who: rollback.Pausers(r.Who), Count: r.Count, Every: r.Every, Longest: r.Longest}
}

func settingsOf(s relaywire.Settings, code string) Settings {
	return Settings{
		Players: int(s.Players), Spectators: int(s.Spectators), Netcode: Netcode(s.Netcode), Code: code, Data: bytes.Clone(s.Data),
		Direct: s.Direct, Public: s.Public, PlayOn: s.PlayOn, Arbiter: s.Arbiter, Open: s.Open,
		Pauses: publicPauses(s.Pauses),
	}
}

// roomOf takes a machine that has had a seat.
func roomOf(m *relayclient.Machine) Room {
	s := m.Room()
	r := Room{
		Settings: settingsOf(s.Settings, s.Code), Self: Seat(s.Self), Host: Seat(s.Host),
		Started: s.Started, MatchID: s.Start.MatchID, Seed: s.Start.Seed,
	}
	r.Lineup, r.Members = r.take(m.Lineup().Players), r.take(s.Members)
	if match, ok := m.Result(); ok {
		r.Result = new(publicResult(match))
	}
	r.Watching = m.Unnamed()
	for _, member := range s.Members {
		if member.Seat.IsSpectator() {
			r.Watching++
		}
	}
	return r
}

// take converts members, and notes their further seats.
func (r *Room) take(members []relaywire.Member) (converted []Member) {
	converted = slices.Grow(converted, len(members))
	for _, m := range members {
		converted = append(converted, memberOf(m))
		if !m.Seat.IsSpectator() {
			r.holders = append(r.holders, make([]holder, max(int(m.Seat)+1-len(r.holders), 0))...)
			r.holders[m.Seat] = holder{m.Serial, m.Guests}
		}
	}
	return converted
}

func publicResult(match result.Result) rollback.Result {
	public := rollback.Result{Outcome: match.Outcome, Frame: rollback.Frame(match.Shown()), Checksum: match.Sum}
	for handle := range match.Absent.All() {
		public.Absent = append(public.Absent, rollback.PlayerHandle(handle))
	}
	return public
}
