package punch

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/socket"
)

// A message of kindAddresses has the attempt (4), the number of the sender's socket (2), and
// up to maxOwn addresses of its machine (16 each).
const (
	addressesHeader = 7
	maxOwn          = 6
)

var errNoUDP = errors.New("one of the two reaches the relay without UDP")

// addresses is what the relay has seen of both ends.
type addresses struct {
	// ours and theirs are zero until it has told us.
	ours, theirs netip.AddrPort
	// theirPort is the number of the peer's socket, which its router may not have kept.
	theirPort uint16
	// refusal is set if there can be no path.
	refusal error
}

// mayUse reports whether an address of one's own machine is shown to the other, and whether the other
// tries it. A private one means something only behind the same router.
func (a *addresses) mayUse(ip netip.Addr) bool {
	sameRouter := a.ours.IsValid() && a.ours.Addr() == a.theirs.Addr()
	return ip.IsGlobalUnicast() && (sameRouter && ip.IsPrivate() || ip.Is6() && !ip.IsPrivate())
}

func (l *link) sendAddresses() {
	body := binary.BigEndian.AppendUint32([]byte{kindAddresses}, uint32(l.attempt))
	body = binary.BigEndian.AppendUint16(body, l.cfg.Port)
	for _, ip := range l.cfg.Own {
		if whole := ip.As16(); l.mayUse(ip) && len(body) < addressesHeader+maxOwn*len(whole) {
			body = append(body, whole[:]...)
		}
	}
	l.signal(body, true)
}

func (l *link) hearAddresses(message relaywire.Punch) {
	body := message.Body
	if len(body) < addressesHeader || binary.BigEndian.Uint32(body[1:]) != uint32(l.attempt) || !message.Reveal {
		return
	}
	if !message.Sender.IsValid() || !message.Receiver.IsValid() {
		l.refusal = errNoUDP
		return
	}
	if !l.theirs.IsValid() {
		l.guess.at = l.now + guessAfter
	}
	l.ours = message.Receiver
	l.theirs = message.Sender
	l.theirPort = binary.BigEndian.Uint16(body[5:])
	// A relay inside the peer's process sees it at an address that is ours too.
	if !l.theirs.Addr().IsLoopback() || l.ours.Addr().IsLoopback() {
		l.try(wayTo(0, l.theirs))
	}
	own := body[addressesHeader:min(len(body), addressesHeader+maxOwn*16)]
	for ; len(own) >= 16 && l.theirPort != 0; own = own[16:] {
		if ip := netip.AddrFrom16([16]byte(own)).Unmap(); l.mayUse(ip) {
			l.try(wayTo(0, netip.AddrPortFrom(ip, l.theirPort)))
		}
	}
}

func wayTo(port Port, addr netip.AddrPort) Way { return Way{port, socket.Addr(addr.String())} }
