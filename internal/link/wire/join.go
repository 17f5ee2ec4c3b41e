package wire

import (
	"encoding/binary"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// JoinNote follows the inputs in one of the sponsor's records, and makes a seat
// live from a later frame. Nobody can confirm that frame without the record, so
// everyone learns of it in time, and if the sponsor is lost the flush settles
// whether it happened.
//
//	1  Seat
//	   uvarint of From + 1
//	8  Nonce
//	1  Votes
//	32 Key, unless that is zero
type JoinNote struct {
	Seat base.Handle
	From base.Frame
	// Nonce is that of the session which takes the seat.
	Nonce Nonce
	// Votes says that it becomes a voter.
	Votes bool
	// Key is that of a stranger, who takes the place of the seat's last player.
	Key base.SeatKey
}

// Append appends the encoding of n.
func (n JoinNote) Append(b []byte) []byte {
	b = append(b, byte(n.Seat))
	b = codec.AppendFrame(b, n.From)
	b = binary.LittleEndian.AppendUint64(b, uint64(n.Nonce))
	b = append(b, bit(n.Votes))
	if n.Key != (base.SeatKey{}) {
		b = append(b, n.Key[:]...)
	}
	return b
}

// ParseJoinNote decodes the rest of a record, which must be one note.
func ParseJoinNote(b []byte) (JoinNote, error) {
	r := codec.NewReader(b)
	n := JoinNote{Seat: r.Seat(), From: r.Frame(), Nonce: Nonce(r.Uint64()), Votes: r.Bool()}
	if r.Len() > 0 {
		n.Key = readKey(&r)
	}
	if r.Len() > 0 {
		r.Fail()
	}
	return n, r.Err()
}

// MemberList is what the members of a match tell a newcomer:
//
//	uvarint Version
//	uvarint of Target + 1
//	uvarint length, and Note
//	View
//	for each seat: uvarint of From + 1, 32 bytes of Key, 1 if Moved, and the
//	uvarint length and bytes of Addr
type MemberList struct {
	// Version counts the sponsor's lists from 1. Other members send 0, so that a
	// newcomer can find a sponsor whose address it lacks.
	Version int
	// Target is the frame that the newcomer must reach before it is ready.
	Target base.Frame
	// Note is nil until the sponsor has written the JoinNote.
	Note  []byte
	View  News
	Seats [base.MaxSeats]Member
}

// Member is one seat of a MemberList.
type Member struct {
	// From is the first frame of the seat's current incarnation.
	From base.Frame
	Key  base.SeatKey
	// Moved says that Addr was learnt mid-match, so a newcomer's settings lack it.
	Moved bool
	// Addr is cut to MaxAddr bytes.
	Addr string
}

// MaxAddr bounds the address of a Member.
const MaxAddr = 1024

// Append appends the message, for a match that has these seats.
func (l *MemberList) Append(b []byte, seats base.Set) []byte {
	b = append(b, byte(MsgMembers))
	b = codec.AppendInt(b, l.Version)
	b = codec.AppendFrame(b, l.Target)
	b = codec.AppendPrefixed(b, l.Note)
	b = l.View.Append(b)
	for seat := range seats.All() {
		m := &l.Seats[seat]
		b = codec.AppendFrame(b, m.From)
		b = append(b, m.Key[:]...)
		b = append(b, bit(m.Moved))
		b = codec.AppendPrefixed(b, m.Addr[:min(len(m.Addr), MaxAddr)])
	}
	return b
}

// ParseMemberList decodes the body of a MsgMembers. The list does not point into it.
func ParseMemberList(body []byte, seats base.Set) (*MemberList, error) {
	r := codec.NewReader(body)
	l := &MemberList{Version: r.Count(), Target: r.Frame()}
	l.Note = append(l.Note, r.Prefixed(MaxPacket)...)
	l.View = readNews(&r)
	for seat := range seats.All() {
		m := &l.Seats[seat]
		m.From = r.Frame()
		copy(m.Key[:], r.Bytes(len(m.Key)))
		m.Moved = r.Bool()
		m.Addr = string(r.Prefixed(MaxAddr))
	}
	return l, r.Err()
}
