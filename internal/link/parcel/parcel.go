// Package parcel spreads the one string of bytes that a match begins with, its save and content, from whoever
// holds it to whoever lacks it. It stays packed as the messages of package snapshot, so one copy serves
// every link, and a download that loses its source goes on from another.
package parcel

import (
	"bytes"
	"math"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/reliable"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
)

// Progress is how far a session has got: up to Fetched with the download, and then with building its first state.
type Progress uint8

// The marks on that scale.
const (
	Fetched Progress = 200
	Ready   Progress = 255
)

// A Line is the reliable channel to one peer.
type Line interface {
	Say(message []byte)
	Channel() *reliable.Channel
}

// mostSent bounds how many times over a peer is sent it, however often it asks.
const mostSent = 16

// Peer is what the two ends of one link have said of the parcel.
type Peer struct {
	// Offer is what it holds, once HasOffered. It is empty if its match has no parcel.
	Offer      []byte
	HasOffered bool
	// Progress never falls.
	Progress Progress

	// offered and reported are what we have told it.
	offered  bool
	reported Progress
	// next is the message that it is to be sent, or 0, and sent counts those that it has been.
	next, sent int
}

// Concerns reports whether a message is about the parcel.
func Concerns(kind wire.MessageKind) bool { return kind >= wire.MsgOffer && kind <= wire.MsgProgress }

// Report tells the peer of our progress, if that is news.
func (p *Peer) Report(to Line, ours Progress) {
	if ours > p.reported {
		p.reported = ours
		to.Say([]byte{byte(wire.MsgProgress), byte(ours)})
	}
}

// Parcel is what we hold of it. The zero value knows of none.
type Parcel struct {
	// offer is its first message.
	offer   []byte
	copy    *snapshot.Copy
	scratch []byte
}

// Begin starts afresh, with the parcel that an offer announces, if that has at most limit bytes.
func (p *Parcel) Begin(offer []byte, limit int) error {
	held, err := snapshot.NewCopy(offer, limit)
	if err == nil {
		*p = Parcel{offer: slices.Clone(offer), copy: held}
	}
	return err
}

// Forget gives up all but the offer.
func (p *Parcel) Forget() { p.copy, _ = snapshot.NewCopy(p.offer, math.MaxInt32) } // Begin has checked it

// Known reports whether Begin has been called.
func (p *Parcel) Known() bool { return p.copy != nil }

// Copy is the messages so far, or nil. Those that it has never change.
func (p *Parcel) Copy() *snapshot.Copy { return p.copy }

// First is the frame that its offer says the match begins at, for one who does not unpack it.
func (p *Parcel) First() base.Frame {
	if !p.Known() {
		return 0
	}
	return min(max(base.Frame(p.copy.Frame()), 0), base.MaxFrame/2)
}

// Whole reports whether all of them have come.
func (p *Parcel) Whole() bool { return p.Known() && p.copy.Whole() }

// Matches reports whether a peer has offered the same bytes.
func (p *Parcel) Matches(peer *Peer) bool { return snapshot.SameState(p.offer, peer.Offer) }

// Continues reports whether it has also packed them alike, so that its messages follow ours.
func (p *Parcel) Continues(peer *Peer) bool { return p.Known() && bytes.Equal(p.offer, peer.Offer) }

// Fetch asks a peer for the messages that we lack.
func (p *Parcel) Fetch(from Line) {
	from.Say(codec.AppendInt([]byte{byte(wire.MsgFetch)}, p.copy.Held()))
}

// Cancel takes that back.
func Cancel(from Line) { from.Say([]byte{byte(wire.MsgFetch), 0}) }

// Hear takes a message that it Concerns, and reports whether we or the peer have got further by it.
// An error means that the peer broke the protocol.
func (p *Parcel) Hear(from *Peer, kind wire.MessageKind, body []byte) (moved bool, err error) {
	const longestOffer = 128
	r := codec.NewReader(body)
	switch kind {
	case wire.MsgOffer:
		if from.HasOffered || len(body) > longestOffer {
			r.Fail()
		}
		from.Offer = slices.Clone(r.Rest())
		from.HasOffered = true
	case wire.MsgFetch:
		from.next = r.Count()
	case wire.MsgProgress:
		theirs := Progress(r.Byte())
		moved = theirs > from.Progress
		from.Progress = max(from.Progress, theirs)
	default:
		// One that we have had comes from a source that we gave up on.
		if index := r.Count(); r.Err() == nil && p.Continues(from) && !p.Whole() && index == p.copy.Held() {
			return true, p.copy.Add(r.Rest())
		}
	}
	return moved, r.Err()
}

// Serve offers the parcel to a peer, or says that there is none, and sends its share of what it has asked for. It reports
// whether that was any.
func (p *Parcel) Serve(to *Peer, line Line) (moved bool) {
	if !to.offered {
		to.offered = true
		line.Say(append([]byte{byte(wire.MsgOffer)}, p.offer...))
	}
	for p.Known() && to.next > 0 && to.next < p.copy.Held() && to.sent < mostSent*p.copy.Held() && line.Channel().Hungry() {
		p.scratch = codec.AppendInt(append(p.scratch[:0], byte(wire.MsgPiece)), to.next)
		p.scratch = p.copy.AppendMessage(p.scratch, to.next)
		line.Say(p.scratch)
		to.next++
		to.sent++
		moved = true
	}
	return moved
}

// Sent is the share that a peer has been sent, from 0 to 1.
func (p *Parcel) Sent(to *Peer) float64 {
	if to.Progress >= Fetched {
		return 1
	}
	return p.copy.Share(to.next)
}
