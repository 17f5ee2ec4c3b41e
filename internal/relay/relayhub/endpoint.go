package relayhub

import (
	"net/netip"
	"time"

	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/relay/room"
)

// Endpoint is where a client's datagrams come from and go to.
type Endpoint struct {
	// IP is what limits count by. It is zero on a network without IP addresses.
	IP netip.AddrPort
	// Name is empty for UDP. Any other transport puts what it needs to find
	// the client here.
	Name string
}

// host returns the endpoint without its port. Having proved an IP address over
// another transport, where a proxy may vouch for it, proves nothing for UDP.
func (e Endpoint) host() Endpoint {
	if !e.IP.IsValid() {
		return e
	}
	host := Endpoint{IP: netip.AddrPortFrom(e.IP.Addr().Unmap(), 0)}
	if e.Name != "" {
		host.Name = "not UDP"
	}
	return host
}

// Source returns what the endpoint counts as: its IPv4 address, or its IPv6
// /64, since one subscriber has all of that.
func (e Endpoint) Source() Endpoint {
	ip := e.IP.Addr().Unmap()
	if !ip.IsValid() {
		return e
	}
	if ip.Is6() {
		ip = netip.PrefixFrom(ip, 64).Masked().Addr()
	}
	return Endpoint{IP: netip.AddrPortFrom(ip, 0)}
}

// bytesOf is valid until its next call.
func (h *Hub) bytesOf(e Endpoint) []byte {
	h.name = append(append(e.IP.AppendTo(h.name[:0]), ' '), e.Name...)
	return h.name
}

// source is what the hub knows of an address that has proved itself.
type source struct {
	links                          int
	rooms                          room.Quota
	handshakes, joins, lists, stun ratelimit.Bucket
}

func (o *source) idle(now time.Duration) bool {
	return o.links == 0 && o.rooms.Rooms == 0 && o.handshakes.Full(now) && o.joins.Full(now) && o.lists.Full(now)
}

// trackSource returns what is known of an endpoint, and remembers a new one. It returns
// nil if there are too many to remember another.
func (h *Hub) trackSource(e Endpoint) *source {
	key := e.Source()
	o := h.sources[key]
	if o == nil && len(h.sources)/4 < h.cfg.Limits.Links {
		o = &source{rooms: room.Quota{Most: h.cfg.Limits.LinksPerAddress}}
		h.sources[key] = o
	}
	return o
}

// handshakeRate bounds the public-key arithmetic that one address can cause.
func (h *Hub) handshakeRate() ratelimit.Rate {
	return ratelimit.Rate{Count: max(h.cfg.Limits.LinksPerAddress, 8), Period: 2 * time.Second}
}

func (h *Hub) joinRate() ratelimit.Rate {
	return ratelimit.Rate{Count: h.cfg.Limits.JoinAttemptsPerMinute, Period: time.Minute}
}
