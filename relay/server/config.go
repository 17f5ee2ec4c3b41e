package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/rollback/rollback/internal/relay/relayhub"
)

// Config sets up a relay. The zero value is a good one.
type Config struct {
	// Key is the relay's identity. Without one, each start makes a new key, and
	// clients cannot pin it.
	Key    Key
	Limits Limits
	// Admit, if set, decides who may create, join, watch or list rooms. Its error's
	// text is shown to the client. It is not asked when a token reclaims a seat.
	// It is asked about a Create again when a host makes a room larger or public,
	// or gives it an arbiter.
	// In a fleet it is asked again at the node that a client is sent on to.
	// It may name the player with [Request.Identify], and learn the room with [Request.OnSeat].
	//
	// It may wait, until ctx ends after 10 s. A relay from [Listen]
	// makes each call on a goroutine of its own; one from [New], within Poll.
	Admit func(ctx context.Context, r Request) error
	// Record, if set, takes one record for each match that started, also an abandoned one.
	// [Record.Save] writes it to a folder.
	//
	// It is called for one at a time, on a goroutine of its own, so it holds up no match. It may wait,
	// until ctx ends after 10 s. After an error the record is tried again, behind the others. Up to
	// 16,384 records and 256 MiB of logs wait; beyond that the oldest record, or the newest log, is
	// lost, logged and counted in [Stats].
	Record func(ctx context.Context, r Record) error
	// Logger gets rooms opening, starting and closing, at the debug level, and
	// faults. No code, token or credential appears. Nil logs nothing.
	Logger *slog.Logger
	// Fleet, if it has a Directory, makes the relay one node of several.
	Fleet Fleet
	// InPlayer says that the relay runs in a player's process, or on its machine. It then cannot tell whose line
	// has failed, so one who is left alone is [rollback.Unconfirmed] unless the others have said that they leave.
	InPlayer bool
}

// Limits bound what a relay does for its clients. Zero selects the default. An
// address is an IPv4 address or an IPv6 /64.
type Limits struct {
	// Rooms is the most open rooms: 10,000.
	Rooms int
	// Links is the most clients: 50,000. A tenth is kept for reconnects.
	Links int
	// LinksPerAddress is the most clients at one address, and the most open
	// rooms that it has created: 128.
	LinksPerAddress int
	// JoinAttemptsPerMinute is how often an address may be refused a seat before
	// it has to wait: 60. Attempts that succeed do not count, but for a room opened
	// under a chosen code. It is also how many pages of public rooms an address may ask for.
	JoinAttemptsPerMinute int
	// SeatBytesPerSecond is how much a seat may send, IP headers included:
	// 1 MiB, which lets a large snapshot through. At least 2,048. An arbiter may send
	// the seat as much again.
	SeatBytesPerSecond int
	// LobbyTimeout closes a room that has been a lobby for this long: an hour.
	LobbyTimeout time.Duration
	// MatchTimeout closes a room this long after the start of its match, or an open room
	// this long after anyone last played: 24 hours.
	MatchTimeout time.Duration
	// ArbitratedRooms is the most of the open rooms that may have an arbiter: 1,000.
	// Rooms that come from another node of a fleet are taken beyond it.
	ArbitratedRooms int
	// ArbiterBytes is the most memory for all arbiters' logs and snapshots: 1 GiB. At least
	// 64 KiB. Once a second, the rooms that hold the most are closed until the rest fit.
	ArbiterBytes int
}

// DefaultLimits returns the limits that zero selects.
func DefaultLimits() Limits {
	return Limits{
		Rooms: 10_000, Links: 50_000, LinksPerAddress: 128, JoinAttemptsPerMinute: 60, SeatBytesPerSecond: 1 << 20,
		LobbyTimeout: time.Hour, MatchTimeout: 24 * time.Hour,
		ArbitratedRooms: 1000, ArbiterBytes: 1 << 30,
	}
}

func (l Limits) compile() (relayhub.Limits, error) {
	d := DefaultLimits()
	err := errors.Join(
		limit("Rooms", &l.Rooms, d.Rooms, 1),
		limit("Links", &l.Links, d.Links, 1),
		limit("LinksPerAddress", &l.LinksPerAddress, d.LinksPerAddress, 1),
		limit("JoinAttemptsPerMinute", &l.JoinAttemptsPerMinute, d.JoinAttemptsPerMinute, 1),
		limit("SeatBytesPerSecond", &l.SeatBytesPerSecond, d.SeatBytesPerSecond, 2048),
		limit("LobbyTimeout", &l.LobbyTimeout, d.LobbyTimeout, time.Second),
		limit("MatchTimeout", &l.MatchTimeout, d.MatchTimeout, time.Second),
		limit("ArbitratedRooms", &l.ArbitratedRooms, d.ArbitratedRooms, 1),
		limit("ArbiterBytes", &l.ArbiterBytes, d.ArbiterBytes, 64<<10),
	)
	return relayhub.Limits(l), err
}

func limit[T int | time.Duration](name string, value *T, byDefault, least T) error {
	*value = cmp.Or(*value, byDefault)
	if *value < least {
		return fmt.Errorf("relay server: the limit %s is %v; it must be at least %v", name, *value, least)
	}
	return nil
}

// Action is what a client asks for.
type Action uint8

const (
	// Create opens a room.
	Create Action = iota
	// Join takes a player's seat.
	Join
	// Watch takes a spectator's seat.
	Watch
	// List asks for a page of public rooms.
	List
)

// String returns "create", "join", "watch" or "list".
func (a Action) String() string {
	if names := [...]string{"create", "join", "watch", "list"}; int(a) < len(names) {
		return names[a]
	}
	return fmt.Sprintf("unknown %d", a)
}

// Request is what [Config.Admit] decides on. Addr has proved that it receives;
// the rest is the client's word.
type Request struct {
	Action Action
	// Addr is zero on a network without IP addresses.
	Addr netip.AddrPort
	// Code is in capitals, without spaces and dashes, and with 0 for O and 1
	// for I and L, so that each room has one spelling. It is empty if the relay
	// is to pick it. The room need not exist.
	Code string
	// GameVersion, Name and Credential are those of the client's Config.
	GameVersion, Name string
	Credential        []byte
	// Players and Spectators are the size of a room to create.
	Players, Spectators int
	// Public says that the room to create is to be listed.
	Public bool
	// QuickMatch marks a Create that takes a seat in a fitting public room instead, if there is one.
	QuickMatch bool
	// LocalPlayers is how many seats a Create or a Join asks for.
	LocalPlayers int
	// Arbiter says that the room to create is to have one.
	Arbiter bool

	answer *answer
}

// Stats is what a relay holds now, and has done since it started.
type Stats struct {
	// Seats counts the held ones too.
	Rooms, Seats, Links int
	// Packets and Bytes count forwarded gameplay datagrams, without IP headers.
	Packets, Bytes uint64
	// Reconnects counts seats reclaimed, and Refusals requests turned down.
	Reconnects, Refusals uint64
	// Requeued counts the players who waited for a quick match, and were sent to a fuller room.
	Requeued uint64
	Dropped  DroppedPackets

	// OtherNodes is the number of the fleet's other nodes, as last heard.
	OtherNodes int
	// Redirects counts clients sent on to another node.
	Redirects uint64
	// RoomsIn and RoomsOut count rooms that came from other nodes, and went to them.
	RoomsIn, RoomsOut uint64
	// DirectoryErrors counts calls to the directory that failed.
	DirectoryErrors uint64

	Arbiters ArbiterStats
	Records  RecordStats
}

// ArbiterStats is the part of [Stats] about rooms with an arbiter.
type ArbiterStats struct {
	// Rooms counts their lobbies too, and Matches does not.
	Rooms, Matches int
	// Players and Spectators are those whom the arbiters serve now.
	Players, Spectators int
	// MemoryBytes is what they hold of logs and snapshots.
	MemoryBytes int
	// These count their datagrams, without IP headers. Stats.Packets does not.
	PacketsIn, BytesIn, PacketsOut, BytesOut uint64
	// Inputs counts the players' inputs that came in time, and Filled those that did not.
	Inputs, Filled uint64
	// Refused counts the inputs that came for frames too far ahead, and Expelled the
	// sessions that lost their place for breaking the protocol.
	Refused, Expelled uint64
	// Snapshots counts the states taken from players, and Desyncs the times that
	// their checksums differed.
	Snapshots, Desyncs uint64
	// Evicted counts the rooms that were closed to keep within Limits.ArbiterBytes.
	Evicted uint64
}

// DroppedPackets counts dropped datagrams by reason.
type DroppedPackets struct {
	Malformed   uint64 // not of this protocol
	UnknownLink uint64 // for a link that is gone
	Forged      uint64 // failed authentication
	Duplicate   uint64 // seen before
	NoRoute     uint64 // to a seat that is empty or out of touch
	SeatRate    uint64 // above a client's allowance
	Handshake   uint64 // above a limit on links
	SendFailed  uint64 // refused by the socket
	SlowReader  uint64 // the oldest of those waiting for a WebSocket
}
