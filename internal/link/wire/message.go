package wire

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
)

// MessageKind is the first byte of a message on a link's reliable channel, and
// the rest is its body. Unknown kinds are ignored.
type MessageKind uint8

// The kinds, each with its body.
const (
	MsgSnapshot   MessageKind = iota + 1 // a message of package snapshot, whose data is a Snapshot
	MsgRequest                           // uvarint of a frame + 1: send a snapshot of it or a later one
	MsgMembers                           // a MemberList
	MsgReady                             // uvarint version of the MemberList that a newcomer has links for
	MsgNoSnapshot                        // in place of a snapshot whose state could not be encoded: the cause, as text
	MsgKey                               // a seat, and its 32 bytes of key, for a member that never met its player
	MsgText                              // a Text, sealed
	MsgBuild                             // before a snapshot for a diagnosis: the sender's platform and program, as text
	MsgAddress                           // a seat and the address that its player has moved to, for a member whose packets to it we carry
	MsgOutcome                           // the sender's result, for a player who has come back too late to play the end
	MsgTextKey                           // 1 if it asks for the receiver's, and the sender's TextKey
	MsgWholeLog                          // nothing: the sender can load none of our snapshots, and needs the inputs since frame 0
	MsgCatchUp                           // a CatchUp, from a newcomer or passed on for one
	MsgOffer                             // the first message of the match's parcel, as package snapshot has it, or nothing if it has none
	MsgFetch                             // uvarint: send the parcel's messages from that one on, or with 0 no more
	MsgPiece                             // the uvarint index of one of those, and the message
	MsgProgress                          // one byte: how far the sender has got with the parcel
	MsgResume                            // a Place: feed us from there, or else from a snapshot
)

// Outcome returns a MsgOutcome.
func Outcome(r result.Result) []byte { return r.Append([]byte{byte(MsgOutcome)}) }

// ParseOutcome decodes the body of a MsgOutcome.
func ParseOutcome(body []byte) (result.Result, error) {
	r := codec.NewReader(body)
	told := result.ReadResult(&r)
	return told, r.Err()
}

// AddressOfSeat returns a MsgAddress. The address is cut to MaxAddr bytes.
func AddressOfSeat(seat base.Handle, addr string) []byte {
	return codec.AppendPrefixed([]byte{byte(MsgAddress), byte(seat)}, addr[:min(len(addr), MaxAddr)])
}

// ParseAddressOfSeat decodes the body of a MsgAddress.
func ParseAddressOfSeat(body []byte) (seat base.Handle, addr string, err error) {
	r := codec.NewReader(body)
	seat = r.Seat()
	addr = string(r.Prefixed(MaxAddr))
	return seat, addr, r.Err()
}

// Build returns a MsgBuild.
func Build(text string) []byte { return fmt.Appendf([]byte{byte(MsgBuild)}, "%.*s", MaxCause, text) }

// ParseBuild decodes the body of a MsgBuild.
func ParseBuild(body []byte) string { return fmt.Sprintf("%.*s", MaxCause, body) }

// MaxCause bounds the characters of a MsgNoSnapshot or a MsgBuild.
const MaxCause = 500

// SplitMessage returns a message's kind and body.
func SplitMessage(b []byte) (MessageKind, []byte, error) {
	r := codec.NewReader(b)
	kind := MessageKind(r.Byte())
	return kind, r.Rest(), r.Err()
}

// Request returns a MsgRequest.
func Request(from base.Frame) []byte { return FrameMessage(MsgRequest, from) }

// ParseRequest decodes the body of a MsgRequest.
func ParseRequest(body []byte) (base.Frame, error) {
	r := codec.NewReader(body)
	from := r.Frame()
	return from, r.Err()
}

// Ready returns a MsgReady.
func Ready(version int) []byte { return codec.AppendInt([]byte{byte(MsgReady)}, version) }

// ParseReady decodes the body of a MsgReady.
func ParseReady(body []byte) (int, error) {
	r := codec.NewReader(body)
	version := r.Count()
	return version, r.Err()
}

// KeyOfSeat returns a MsgKey.
func KeyOfSeat(seat base.Handle, key base.SeatKey) []byte {
	return append([]byte{byte(MsgKey), byte(seat)}, key[:]...)
}

// ParseKeyOfSeat decodes the body of a MsgKey.
func ParseKeyOfSeat(body []byte) (seat base.Handle, key base.SeatKey, err error) {
	r := codec.NewReader(body)
	seat = r.Seat()
	copy(key[:], r.Bytes(len(key)))
	return seat, key, r.Err()
}

// NoSnapshot returns a MsgNoSnapshot.
func NoSnapshot(cause error) []byte {
	return fmt.Appendf([]byte{byte(MsgNoSnapshot)}, "%.*s", MaxCause, cause)
}

// Purpose says what a snapshot is for.
type Purpose uint8

// The purposes.
const (
	ForFollowing Purpose = iota // the feed continues from it
	ForRepair
	ForDiagnosis
	ForReplaying // as ForFollowing, but State is every row before Frame, as inputlog.Log.AppendAll writes them
	ForResuming  // as ForFollowing, but with no State: the reader has every row before Frame
	numPurposes
)

// Feeds reports whether a feed follows a snapshot with this purpose.
func (p Purpose) Feeds() bool { return p == ForFollowing || p == ForReplaying || p == ForResuming }

// Snapshot is what a snapshot holds:
//
//	1  Purpose
//	   uvarint Generation
//	   uvarint length, and Row
//	   State
type Snapshot struct {
	Purpose Purpose
	// Frame is that of the state. It travels in the snapshot's own header.
	Frame base.Frame
	// Generation is that of the feed which follows, and Row the row before Frame,
	// which that feed's first delta needs.
	Generation int32
	Row        []byte
	// State is as the game encoded it. It comes last, so a sender may leave it
	// out here and encode it straight onto what Append returns.
	State []byte
}

// Append appends the encoding of p.
func (p *Snapshot) Append(b []byte) []byte {
	b = append(b, byte(p.Purpose))
	b = codec.AppendInt(b, int(p.Generation))
	b = codec.AppendPrefixed(b, p.Row)
	return append(b, p.State...)
}

// ParseSnapshot decodes the data of a snapshot of frame f. The result points into it.
func ParseSnapshot(data []byte, f base.Frame, longestRow int) (Snapshot, error) {
	r := codec.NewReader(data)
	p := Snapshot{
		Purpose: Purpose(r.Int(int(numPurposes) - 1)), Frame: f, Generation: int32(r.Count()),
		Row: r.Prefixed(longestRow), State: r.Rest(),
	}
	if f < 0 || f >= base.MaxFrame {
		r.Fail()
	}
	return p, r.Err()
}
