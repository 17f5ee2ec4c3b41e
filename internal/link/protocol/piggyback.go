package protocol

import (
	"time"

	"github.com/rollback/rollback/internal/link/wire"
)

// A Piggyback puts sections of its own into a link's packets: an arbiter's log, or its acknowledgement.
type Piggyback interface {
	// Fresh reports whether a tick should send a packet for its sake.
	Fresh(now time.Duration) bool
	// AddTo adds to a packet, and reports whether it needs another. It is given at most MaxStreamPackets.
	AddTo(now time.Duration, b *wire.Builder) (more bool)
}

// SetPiggyback gives the link's packets a piggyback.
func (e *UdpProtocol) SetPiggyback(r Piggyback) { e.piggyback = r }

// piggybackIsFresh also hurries a new link's first report and reply, since a clock is set by the round trip.
func (e *UdpProtocol) piggybackIsFresh(now time.Duration) bool {
	return e.piggyback != nil && (e.seq == 0 || e.Reports == 1 && e.owed&wire.HasReply != 0 || e.piggyback.Fresh(now))
}

func (e *UdpProtocol) addPiggyback(now time.Duration, b *wire.Builder) {
	e.makeRoom(now, b)
	for packets := 1; e.piggyback.AddTo(now, b) && packets < MaxStreamPackets; packets++ {
		e.finish(now)
		e.begin(now)
	}
}

// Nonce identifies our end of the link.
func (e *UdpProtocol) Nonce() wire.Nonce { return e.nonce }

// SendProbe asks a silent arbiter whether it still knows the link. One that does not answers
// with a hello of another nonce.
func (e *UdpProtocol) SendProbe() {
	e.local.hello(e.out, &wire.Hello{Request: true, Nonce: e.nonce, Probe: wire.LinkProbe}, e.expects)
}
