package relaywire

import (
	"cmp"
	"math/bits"
)

// Seat is a place in a room. A room without an arbiter has only the first two ranges:
//
//	  0 to   15  the players with those handles
//	 16 to  127  the spectators that the room is told of by name
//	128 to  175  the players with the handles 16 to 63
//	256 to 2047  the audience: further spectators, who are only counted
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
	FirstSpectator Seat = MeshPlayers
	// MeshSeats ends the seats that a FrameGame can name.
	MeshSeats     Seat = 128
	FirstAudience Seat = 256
	NumSeats      Seat = 2048

	endOfPlayers = MeshSeats + MaxPlayers - MeshPlayers
)

// PlayerSeat returns the seat of a handle below MaxPlayers.
func PlayerSeat(handle int) Seat {
	if handle < MeshPlayers {
		return Seat(handle)
	}
	return MeshSeats + Seat(handle-MeshPlayers)
}

// Handle undoes PlayerSeat. For a spectator it returns MaxPlayers or more.
func (s Seat) Handle() int {
	switch {
	case s < FirstSpectator:
		return int(s)
	case s >= MeshSeats && s < endOfPlayers:
		return int(s-MeshSeats) + MeshPlayers
	}
	return MaxPlayers + int(s)
}

// Valid reports whether the seat is in one of the ranges.
func (s Seat) Valid() bool { return s < endOfPlayers || s >= FirstAudience && s < NumSeats }

// IsSpectator reports whether the seat only watches.
func (s Seat) IsSpectator() bool { return s.Handle() >= MaxPlayers }

// InAudience reports whether the seat's holder is only counted.
func (s Seat) InAudience() bool { return s >= FirstAudience }

// Compare orders players before named spectators, and those before the audience.
func (s Seat) Compare(other Seat) int { return cmp.Compare(s.Handle(), other.Handle()) }

// fields has one byte for a seat below MeshSeats, and for the others two, with the top bit set.
func (s *Seat) fields(c *codec) {
	wide := *s >= MeshSeats
	if c.reading {
		wide = len(c.buf) > 0 && c.buf[0] >= 0x80
	}
	if !wide {
		number(c, s, 1)
		return
	}
	marked := *s | 0x8000
	number(c, &marked, 2)
	if c.reading {
		*s = marked &^ 0x8000
		c.require(*s >= MeshSeats && s.Valid(), "a seat is out of range")
	}
}

// SeatSet holds some players' seats, with a bit for each one's handle.
type SeatSet uint64

// FirstSeats returns the seats of the handles below n.
func FirstSeats(n uint8) SeatSet { return 1<<n - 1 }

// Len returns the number of seats.
func (s SeatSet) Len() int { return bits.OnesCount64(uint64(s)) }

// Has reports whether the set has a seat.
func (s SeatSet) Has(seat Seat) bool { return s>>seat.Handle()&1 != 0 }

// Lowest returns the first seat of a set that is not empty.
func (s SeatSet) Lowest() Seat { return PlayerSeat(bits.TrailingZeros64(uint64(s))) }

// Take returns the n lowest seats of a set that has as many.
func (s SeatSet) Take(n int) SeatSet {
	rest := s
	for range n {
		rest &= rest - 1
	}
	return s &^ rest
}

// fields has two bytes, or else escape, which the field cannot otherwise hold, and then eight.
func (s *SeatSet) fields(c *codec, escape SeatSet) {
	narrow := *s
	if narrow > FirstSeats(MeshPlayers) {
		narrow = escape
	}
	number(c, &narrow, 2)
	if narrow == escape {
		number(c, s, 8)
		c.require(*s > FirstSeats(MeshPlayers), "a set of seats is out of range")
	} else if c.reading {
		*s = narrow
	}
}

// Seats returns the players' seats that the member holds: none for a spectator.
func (m Member) Seats() SeatSet { return 1<<m.Seat.Handle() | m.Guests }

// Sit puts a player into seats, of which the lowest is its address.
func (m *Member) Sit(seats SeatSet) { m.Seat, m.Guests = seats.Lowest(), seats&(seats-1) }
