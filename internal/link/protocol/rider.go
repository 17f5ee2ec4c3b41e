package protocol

import (
	"time"

	"github.com/rollback/rollback/internal/link/wire"
)

// A Rider puts sections of its own into a link's packets: an arbiter's log, or its acknowledgement.
type Rider interface {
	// Fresh reports whether a tick should send a packet for its sake.
	Fresh(now time.Duration) bool
	// Ride adds to a packet, and reports whether it needs another. It is given at most MaxStreamPackets.
	Ride(now time.Duration, b *wire.Builder) (more bool)
}

// SetRider gives the link's packets a rider.
func (e *UdpProtocol) SetRider(r Rider) { e.rider = r }

// riderIsFresh also hurries a new link's first report and reply, since a clock is set by the round trip.
func (e *UdpProtocol) riderIsFresh(now time.Duration) bool {
	return e.rider != nil && (e.seq == 0 || e.Reports == 1 && e.owed&wire.HasReply != 0 || e.rider.Fresh(now))
}

func (e *UdpProtocol) addRider(now time.Duration, b *wire.Builder) {
	e.makeRoom(now, b)
	for packets := 1; e.rider.Ride(now, b) && packets < MaxStreamPackets; packets++ {
		e.finish(now)
		e.begin(now)
	}
}

// Nonce identifies our end of the link.
func (e *UdpProtocol) Nonce() wire.Nonce { return e.nonce }

// CallRoll asks a silent arbiter whether it still knows the link. One that does not answers
// with a hello of another nonce.
func (e *UdpProtocol) CallRoll() {
	e.local.hello(e.out, &wire.Hello{Request: true, Nonce: e.nonce, Probe: wire.Roll}, e.expects)
}
