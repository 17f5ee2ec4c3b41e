package session

import (
	"fmt"
	"iter"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/parcel"
)

// Opening is how a session comes by the parcel that its match begins with, and passes it on. Nobody is sent a
// frame or a state until it has said that it is ready: that its game has built frame 0 from that parcel.
//
// Those who start a match together must bring the same parcel, or none. Whoever comes later has a leader, the peer
// whose log it follows, and takes that one's in place of its own.
type Opening struct {
	port   *Port
	parcel parcel.Parcel
	// data is the parcel's bytes, if we have them all. packer is set while those are our own and not yet
	// packed, and unpacker while they are another's and not yet whole.
	data     []byte
	packer   *parcel.Packer
	unpacker *parcel.Unpacker
	// source is the link that we fetch from, as the peer sourcePeer.
	source     *Link
	sourcePeer *parcel.Peer

	// expected is set once we know of a parcel. confirmed is set once that is the match's, or the match is known to
	// have none, and led if a leader has said so.
	expected, confirmed, led bool
	// linked is set once there has been anybody to pack it for.
	linked   bool
	progress parcel.Progress
	// movedAt is when we, or a peer, last got further. slowest is the least that a peer had been sent in the last poll.
	movedAt time.Duration
	slowest float64
}

// Role is what a link's peer is to an opening.
type Role uint8

// The roles.
const (
	Equal    Role = iota // a player who starts the match with us
	Leader               // one whose log we follow
	Follower             // one who follows ours
	Arbiter              // a leader that may need our parcel
)

func (o *Opening) hold(own []byte) {
	o.data = own
	o.expected = own != nil
	o.port.Local.Settings.Brings = own != nil
	o.packer = nil
	if own != nil {
		o.packer = parcel.NewPacker(own, o.port.cfg.First)
	}
}

// Expected reports whether the match has a parcel, as far as we know.
func (o *Opening) Expected() bool { return o.expected }

// Meet takes a player who starts the match with us.
func (o *Opening) Meet(l *Link) {
	o.expected = o.expected || !o.confirmed && l.Peer.Brings
	o.movedAt = o.port.clock.Now()
}

// Data returns the match's parcel, or nil if it has none, and reports whether that is settled.
func (o *Opening) Data() (data []byte, settled bool) {
	return o.data, o.confirmed && (o.data != nil || !o.expected)
}

// Built takes the share that the game has made of its first state, from that parcel. With 1 it is ready.
func (o *Opening) Built(share float64) {
	o.advance(parcel.Fetched + parcel.Progress(share*float64(parcel.Ready-parcel.Fetched)))
}

func (o *Opening) advance(to parcel.Progress) {
	if to > o.progress {
		o.progress = to
		o.movedAt = o.port.clock.Now()
	}
}

// MovedAt is when we, or a peer, last got further with the parcel.
func (o *Opening) MovedAt() time.Duration { return o.movedAt }

// Share is how much of it has come or, if we hold it, has gone to the slowest peer, from 0 to 1.
func (o *Opening) Share() float64 {
	switch {
	case o.unpacker != nil:
		return o.unpacker.Share()
	case o.data == nil || o.packer != nil && o.linked:
		return 0
	case o.port.cfg.Parcel == nil || !o.linked:
		return 1
	}
	return o.slowest
}

// ReadyFor reports whether a link's peer may be sent frames and states.
func (o *Opening) ReadyFor(l *Link) bool {
	return o.confirmed && (!o.expected || l.peer().Progress == parcel.Ready)
}

func (l *Link) peer() *parcel.Peer {
	if l.parcelOn != l.UdpProtocol {
		l.parcel = new(parcel.Peer)
		l.parcelOn = l.UdpProtocol
	}
	return l.parcel
}

// Work does a poll's share of packing or unpacking, before the Talk of each link. An error means that the session cannot go on.
func (o *Opening) Work() (err error) {
	const unpackedAPoll, millisecondsBefore, millisecondsInPlay = 2 << 20, 8, 2
	o.slowest = 1
	switch {
	case o.packer != nil && o.linked:
		milliseconds := millisecondsBefore
		if o.progress == parcel.Ready {
			milliseconds = millisecondsInPlay
		}
		if o.packer.Work(&o.parcel, milliseconds) {
			o.packer = nil
		}
		o.movedAt = o.port.clock.Now()
	case o.unpacker != nil:
		if o.data, err = o.unpacker.Work(o.parcel.Copy(), unpackedAPoll); err != nil {
			return fmt.Errorf("%w: the match's save or content came damaged: %w", base.ErrSerialization, err)
		}
		o.advance(parcel.Progress(o.unpacker.Share() * float64(parcel.Fetched)))
		if o.data != nil {
			o.unpacker = nil
			o.port.Local.Settings.Brings = true
		}
	}
	return nil
}

// Hear takes a message that concerns the parcel. An error means that the peer broke the protocol.
func (o *Opening) Hear(l *Link, m *Message) error {
	moved, err := o.parcel.Hear(l.peer(), m.Kind, m.Body)
	if moved {
		o.movedAt = o.port.clock.Now()
	}
	return err
}

// Talk says what is due on a running link. An error means that the session cannot go on.
func (o *Opening) Talk(l *Link, role Role) error {
	if !o.expected && l.parcel == nil {
		return nil
	}
	o.linked = true
	if o.packer != nil {
		return nil
	}
	peer := l.peer()
	offers := o.data != nil && (role == Equal || role == Arbiter || role == Follower && o.confirmed)
	// One who brings a parcel to a match that has begun without is told so.
	denies := role == Equal && o.confirmed && !o.expected && peer.HasOffered
	// A snapshot goes first, since it grows stale.
	if _, busy := l.Offered(); !busy && (offers || denies) && o.parcel.Serve(peer, l) {
		o.movedAt = o.port.clock.Now()
	}
	if offers {
		o.slowest = min(o.slowest, o.parcel.Sent(peer))
	}
	if role == Follower {
		return nil
	}
	if err := o.weigh(l, role); err != nil {
		return err
	}
	if o.unpacker != nil && !o.parcel.Whole() && o.parcel.Matches(peer) && o.hears(l) && !o.hasSource() {
		return o.fetch(l)
	}
	peer.Report(l, o.progress)
	return nil
}

// weigh compares a peer's offer with what we have.
func (o *Opening) weigh(l *Link, role Role) error {
	peer, leads := l.peer(), role != Equal
	switch {
	case !peer.HasOffered, !leads && o.confirmed:
		return nil
	case o.parcel.Matches(peer):
	case o.confirmed, !leads && o.parcel.Known(), len(peer.Offer) == 0:
		return o.errOtherParcel(l)
	default:
		o.dropOwn(l)
		if err := o.begin(l); err != nil {
			return err
		}
	}
	o.confirmed = o.confirmed || leads
	o.led = o.led || leads
	return nil
}

func (o *Opening) errOtherParcel(l *Link) error {
	return fmt.Errorf("%w: %s begins the match with another save or other content than we do; give WithStartFrom or WithContent to one player, or the same to all",
		base.ErrIncompatiblePeer, l)
}

func (o *Opening) dropOwn(leader *Link) {
	if o.port.cfg.Parcel != nil {
		o.port.host.Warn(contract.AboutSettings, "our save or content is not used, since the match of %s has not begun with it", leader)
		o.port.cfg.Parcel = nil
	}
	o.hold(nil)
}

func (o *Opening) begin(from *Link) error {
	if err := o.parcel.Begin(from.peer().Offer, o.port.cfg.ParcelLimit); err != nil {
		return fmt.Errorf("%w: refused the save or content of %s: %w", base.ErrSerialization, from, err)
	}
	o.expected = true
	o.unpacker = parcel.NewUnpacker()
	o.source = nil
	o.movedAt = o.port.clock.Now()
	return nil
}

func (o *Opening) hears(l *Link) bool {
	return l.Running() && o.port.clock.Now()-l.LastHeard() < o.port.cfg.Notify
}

func (o *Opening) hasSource() bool {
	return o.source != nil && o.source.peer() == o.sourcePeer && o.hears(o.source)
}

func (o *Opening) fetch(from *Link) error {
	if o.source != nil && o.source.Running() {
		parcel.Cancel(o.source)
	}
	if !o.parcel.Continues(from.peer()) {
		if err := o.begin(from); err != nil {
			return err
		}
	}
	o.source = from
	o.sourcePeer = from.peer()
	o.parcel.Fetch(from)
	return nil
}

// Followed says that a leader has sent a frame or a state. Unless it has offered a parcel, the match has none.
// An error means that the session cannot go on.
func (o *Opening) Followed(leader *Link) error {
	switch {
	case o.led:
		return nil
	case leader.peer().HasOffered && o.packer == nil:
		return o.weigh(leader, Leader)
	case o.confirmed && o.expected:
		return o.errOtherParcel(leader)
	}
	o.dropOwn(leader)
	o.parcel = parcel.Parcel{}
	o.unpacker = nil
	o.confirmed = true
	o.led = true
	return nil
}

// Start is for a player who has met all whom it starts the match with, and reports whether they are ready.
// An error means that they never will be.
func (o *Opening) Start(equals iter.Seq[*Link]) (ready bool, err error) {
	if !o.expected {
		o.confirmed = true
		return true, nil
	}
	ready = o.progress == parcel.Ready
	compared, held := true, o.data != nil || o.parcel.Whole()
	for l := range equals {
		peer := l.peer()
		ready = ready && peer.Progress == parcel.Ready
		compared = compared && (!l.Peer.Brings || o.packer == nil && o.parcel.Matches(peer))
		held = held || l.Peer.Brings || peer.HasOffered
	}
	o.confirmed = o.confirmed || compared
	switch cfg := o.port.cfg; {
	case !held:
		return false, fmt.Errorf("%w: the player who brought its save or content has gone before we had it", base.ErrMatchGone)
	case !ready && cfg.SyncTimeout > 0 && o.port.clock.Now()-o.movedAt >= cfg.SyncTimeout && o.port.clock.MayTimeOut():
		return false, fmt.Errorf("%w: for %v nobody has got further with the match's save or content: %s", base.ErrSyncTimeout, cfg.SyncTimeout, o.obstacle())
	}
	return ready, nil
}

func (o *Opening) obstacle() string {
	switch {
	case o.data == nil:
		return "it has stopped coming"
	case o.progress < parcel.Ready:
		return "call Tick or AdvanceFrame once Opening reports it"
	}
	return "another player has not loaded it"
}
