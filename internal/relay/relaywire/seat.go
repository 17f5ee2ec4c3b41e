package relaywire

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Seat is a place in a room:
//
//	  0 to  255  the player with that handle; those from MaxPlayers on are not yet used
//	256 to  367  the spectators that the room is told of by name
//	368 to 2159  the audience: further spectators, who are only counted
type Seat uint16

// The bounds of a room.
const (
	MaxPlayers    = 64
	MaxSpectators = 1000
	// MeshPlayers is the most players of a room without an arbiter.
	MeshPlayers = 16
	// NamedSpectators is the most spectators outside the audience.
	NamedSpectators = 64
	// MaxNamed is the most members that a client is told of.
	MaxNamed = MaxPlayers + NamedSpectators
)

// The ranges of seats.
const (
	FirstSpectator Seat = 256
	FirstAudience  Seat = 368
	NumSeats       Seat = 2160

	// ArbiterSeat stands for the arbiter as a packet's sender or receiver. It is in no message.
	ArbiterSeat = NumSeats
)

// Valid reports whether a member can have the seat.
func (s Seat) Valid() bool { return s < MaxPlayers || s >= FirstSpectator && s < NumSeats }

// InMesh reports whether a room without an arbiter has the seat.
func (s Seat) InMesh() bool { return s < MeshPlayers || s >= FirstSpectator && s < FirstAudience }

// IsSpectator reports whether the seat only watches.
func (s Seat) IsSpectator() bool { return s >= FirstSpectator }

// InAudience reports whether the seat's holder is only counted.
func (s Seat) InAudience() bool { return s >= FirstAudience }

func (s *Seat) fields(c *coder) {
	number(c, s, 2)
	c.require(s.Valid(), "a seat is out of range")
}

// SeatSet holds some players' seats, with a bit for each.
type SeatSet uint64

// FirstSeats returns the seats below n.
func FirstSeats(n uint16) SeatSet { return 1<<n - 1 }

// Len returns the number of seats.
func (s SeatSet) Len() int { return bits.OnesCount64(uint64(s)) }

// Has reports whether the set has a seat.
func (s SeatSet) Has(seat Seat) bool { return s>>seat&1 != 0 }

// Lowest returns the first seat of a set that is not empty.
func (s SeatSet) Lowest() Seat { return Seat(bits.TrailingZeros64(uint64(s))) }

// First returns the n lowest seats of a set that has as many.
func (s SeatSet) First(n int) SeatSet {
	rest := s
	for range n {
		rest &= rest - 1
	}
	return s &^ rest
}

// fields is a byte string, lowest seats first, that ends with the last byte that has any.
func (s *SeatSet) fields(c *coder) {
	mask := bytes.TrimRight(binary.LittleEndian.AppendUint64(nil, uint64(*s)), "\x00")
	c.bytes(&mask, MaxPlayers/8)
	if c.reading && c.require(!bytes.HasSuffix(mask, []byte{0}), "a set of seats ends in a zero") {
		var padded [8]byte
		copy(padded[:], mask)
		*s = SeatSet(binary.LittleEndian.Uint64(padded[:]))
	}
}

// Seats returns the players' seats that the member holds: none for a spectator.
func (m Member) Seats() SeatSet { return 1<<m.Seat | m.Guests }

// Sit puts a player into seats, of which the lowest is its address.
func (m *Member) Sit(seats SeatSet) { m.Seat, m.Guests = seats.Lowest(), seats&(seats-1) }
