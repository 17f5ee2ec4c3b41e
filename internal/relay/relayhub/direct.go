package relayhub

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

// What the relay does for players who link past it.

// signal passes a packet on to another player.
func (l *link) signal(plain []byte) {
	to, packet, ok := relaywire.Signal(plain)
	if next := l.nextFor(to, plain, ok && len(packet) <= relaywire.MaxSignal); next != nil {
		l.hub.cfg.Send(next.SealSignal(&l.hub.buf, l.member.Seat(), packet), next.at)
	}
}

// punch does so too, and adds both addresses if the sender asks for that.
func (l *link) punch(plain []byte) {
	asked, ok := relaywire.ParsePunch(plain)
	next := l.nextFor(asked.Seat, plain, ok)
	if next == nil {
		return
	}
	told := relaywire.Punch{Seat: l.member.Seat(), Reveal: asked.Reveal, Body: asked.Body}
	if asked.Reveal {
		told.Sender = l.at.udp()
		told.Receiver = next.at.udp()
	}
	l.hub.cfg.Send(next.SealPunch(&l.hub.buf, told), next.at)
}

// nextFor charges such a frame as a gameplay packet, and returns its receiver's link or nil.
func (l *link) nextFor(to relaywire.Seat, plain []byte, sound bool) (next *link) {
	h := l.hub
	if sound && l.member != nil {
		next, _ = l.member.RouteSignal(to).(*link)
	}
	switch {
	case !sound:
		h.stats.Drops[DropMalformed]++
	case next == nil:
		h.stats.Drops[DropNoRoute]++
	case !l.member.Spend(h.now, len(plain)+secure.Overhead+ipOverhead):
		h.stats.Drops[DropSeatRate]++
	default:
		return next
	}
	return nil
}

// udp is the address that a client's datagrams come from, or zero if they come in another way.
func (e Endpoint) udp() netip.AddrPort {
	if e.Name != "" && e.Name != e.IP.String() {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(e.IP.Addr().Unmap(), e.IP.Port())
}

// STUN, by RFC 8489: a header is a type (2), the length of the attributes (2), a cookie (4) and an id (12).
const (
	stunHeader     = 20
	stunCookie     = 0x2112a442
	bindingRequest = 0x0001
	bindingSuccess = 0x0101
	xorMapped      = 0x0020
)

// An answer is longer than its request, whose sender is not proved. So each address
// with a link has stunRate, and all others share it.
var stunRate = ratelimit.Rate{Count: 200, Period: 2 * time.Second}

func isBindingRequest(datagram []byte) bool {
	return len(datagram) >= stunHeader && binary.BigEndian.Uint16(datagram) == bindingRequest &&
		int(binary.BigEndian.Uint16(datagram[2:])) == len(datagram)-stunHeader && binary.BigEndian.Uint32(datagram[4:]) == stunCookie
}

// answerSTUN tells WebRTC its public address.
func (h *Hub) answerSTUN(from Endpoint, request []byte) {
	allowance := &h.strangersSTUN
	if o := h.sources[from.Source()]; o != nil && o.links > 0 {
		allowance = &o.stun
	}
	seen := from.udp()
	if !seen.IsValid() || !allowance.Take(h.now, stunRate, 1) {
		h.stats.Drops[DropHandshake]++
		return
	}
	whole, mask := seen.Addr().As16(), request[4:stunHeader]
	ip, family := whole[:], uint16(2)
	if seen.Addr().Is4() {
		ip, family = whole[12:], 1
	}
	b := binary.BigEndian.AppendUint16(h.buf[:0], bindingSuccess)
	b = append(binary.BigEndian.AppendUint16(b, uint16(8+len(ip))), mask...)
	for _, field := range [...]uint16{xorMapped, uint16(4 + len(ip)), family, seen.Port() ^ stunCookie>>16} {
		b = binary.BigEndian.AppendUint16(b, field)
	}
	for i, part := range ip {
		b = append(b, part^mask[i])
	}
	h.cfg.Send(b, from)
}
