package relaywire

import "github.com/rollback/rollback/internal/core/base"

// Seat is a place in a room:
//
//	  0 to  255  the player with that handle
//	256 to  367  the spectators that the room is told of by name
//	368 to 2159  the audience: further spectators, who are only counted
type Seat uint16

// The bounds of a room.
const (
	MaxPlayers    = base.MaxPlayers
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
func (s Seat) Valid() bool { return s < NumSeats }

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

// In reports whether a set of players' seats has this one.
func (s Seat) In(seats base.Set) bool { return !s.IsSpectator() && seats.Has(base.Handle(s)) }

// seats is a byte string of players' seats, in ascending order.
func (c *coder) seats(s *base.Set) {
	var listed []byte
	for seat := range s.All() {
		listed = append(listed, byte(seat))
	}
	c.bytes(&listed, MaxPlayers)
	for i := 0; c.reading && i < len(listed); i++ {
		c.require(i == 0 || listed[i] > listed[i-1], "a set of seats is out of order")
		*s = s.With(base.Handle(listed[i]))
	}
}

// Seats returns the players' seats that the member holds: none for a spectator.
func (m Member) Seats() base.Set { return base.SetOf(m.Seat).Union(m.Guests) }

// Sit puts a player into seats, of which the lowest is its address.
func (m *Member) Sit(seats base.Set) {
	m.Seat = Seat(seats.First())
	m.Guests = seats.Without(seats.First())
}
