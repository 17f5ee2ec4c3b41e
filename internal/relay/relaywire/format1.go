package relaywire

import "github.com/rollback/rollback/internal/core/base"

// A fleet's room records of format 1 hold four messages as version 1 of the protocol laid them out.
// This file reads those, into today's seats. Nothing sends them.

// SeatOfFormat1 renumbers a seat of such a record.
func SeatOfFormat1(s Seat) Seat {
	switch {
	case s < 16:
		return s
	case s < 128:
		return s - 16 + FirstSpectator
	case s < 256:
		return s - 128 + 16
	}
	return s - 256 + FirstAudience
}

// DecodeFormat1 parses a RoomState, a MemberState, a Lineup or a Said of such a record.
// The members of a RoomState lack their Guests and Data.
func DecodeFormat1[M Message](b []byte) (message M, err error) {
	c := format1{newDecoder(b)}
	var stored kind
	number(c.coder, &stored, 1)
	var decoded Message
	switch stored {
	case 7:
		decoded = c.roomState()
	case 8:
		decoded = &MemberState{c.wholeMember()}
	case 18:
		decoded = c.lineup()
	case 20:
		decoded = c.said()
	}
	message, ok := decoded.(M)
	c.require(ok, "it is of another type")
	return message, c.err(stored)
}

type format1 struct{ *coder }

func (c format1) uint(size int) (n uint64) {
	number(c.coder, &n, size)
	return n
}

// seat takes one byte, or two with the top bit set.
func (c format1) seat() Seat {
	s := Seat(c.uint(1))
	if s >= 0x80 {
		s = s&^0x80<<8 | Seat(c.uint(1))
	}
	return SeatOfFormat1(s)
}

func (c format1) member() (m Member) {
	m.Seat = c.seat()
	number(c.coder, &m.Serial, 4)
	c.flag(&m.Ready)
	c.flag(&m.Connected)
	c.text(&m.Name, MaxName)
	return m
}

func (c format1) wholeMember() Member {
	m := c.member()
	if c.in.Len() == 0 { // a MemberState left out what is zero
		return m
	}
	guests := c.uint(2)
	if guests == 1 { // which stands for a wider set
		guests = c.uint(8)
	}
	m.Guests = base.Words{guests}.Set()
	c.text(&m.Data, MaxMemberData)
	return m
}

func (c format1) settings() (s Settings) {
	players := uint16(c.uint(1))
	s.Players = players &^ 0x80
	s.Arbiter = players&0x80 != 0
	if s.Arbiter {
		number(c.coder, &s.Spectators, 2)
	} else {
		number(c.coder, &s.Spectators, 1)
	}
	number(c.coder, &s.Netcode, 1)
	c.bytes(&s.Data, MaxData)
	c.flag(&s.Direct)
	return s
}

func (c format1) roomState() *RoomState {
	m := new(RoomState)
	c.text(&m.Code, maxCode)
	m.Settings = c.settings()
	m.Self = c.seat()
	m.Host = c.seat()
	for range c.uint(1) {
		m.Members = append(m.Members, c.member())
	}
	c.flag(&m.Started)
	if m.Started {
		m.Start = Start{MatchID: c.uint(8), Seed: c.uint(8), Host: c.seat()}
		for range c.uint(1) {
			m.Start.Spectators = append(m.Start.Spectators, c.seat())
		}
	}
	if c.in.Len() > 0 { // the first release ends here, and the second if the rest is zero
		c.flag(&m.Settings.Public)
		c.flag(&m.Settings.PlayOn)
		number(c.coder, &m.Round, 4)
	}
	return m
}

func (c format1) lineup() *Lineup {
	m := new(Lineup)
	for range c.uint(1) {
		m.Players = append(m.Players, c.wholeMember())
	}
	for range c.uint(1) {
		open := OpenSeat{Seat: c.seat()}
		c.fixed(open.Key[:])
		m.Open = append(m.Open, open)
	}
	return m
}

func (c format1) said() *Said {
	m := &Said{Number: TextNumber(c.uint(4)), From: c.wholeMember()}
	number(c.coder, &m.Count, 4)
	c.text(&m.Text, MaxText)
	return m
}
