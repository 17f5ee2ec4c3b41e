package server

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/rollback/rollback/internal/relay/relaydial"
)

// Bans and limits go by address, so a request is refused rather than counted as its proxy's.
var (
	errUntrustedProxy = errors.New("the relay does not trust its proxy; name that in --trusted-proxy, or TrustedProxies")
	errUnnamedClient  = errors.New("the relay's proxy does not name the client; have it append to X-Forwarded-For")
)

// clientOf returns the address of a request's client. It reads X-Forwarded-For from its end, for as
// long as the hop that wrote the entry is trusted. What comes before that is the client's own word.
func (cfg WebSocketConfig) clientOf(r *http.Request) (netip.AddrPort, error) {
	peer, notIP := netip.ParseAddrPort(r.RemoteAddr) // as on a Unix socket
	switch {
	case notIP != nil && len(cfg.TrustedProxies) > 0, cfg.trusts(peer.Addr()):
	case notIP != nil, fromOurProxy(r, peer.Addr().Unmap()):
		return netip.AddrPort{}, errUntrustedProxy
	default:
		return unmapped(peer), nil
	}
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	var client netip.AddrPort
	for _, hop := range slices.Backward(hops) {
		var ok bool
		client, ok = parseHop(strings.TrimSpace(hop))
		if !ok {
			return netip.AddrPort{}, errUnnamedClient
		}
		if !cfg.trusts(client.Addr()) {
			break
		}
	}
	return unmapped(client), nil
}

func parseHop(text string) (netip.AddrPort, bool) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(ip, 0), true
	}
	withPort, err := netip.ParseAddrPort(text)
	return withPort, err == nil
}

func (cfg WebSocketConfig) trusts(ip netip.Addr) bool {
	return slices.ContainsFunc(cfg.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(ip.Unmap().WithZone("")) })
}

// fromOurProxy reports whether a request was passed on by this machine or its private network.
// A proxy anywhere else is the player's own, and counts as its address, as a NAT does.
func fromOurProxy(r *http.Request, peer netip.Addr) bool {
	var local netip.AddrPort
	if addr, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		local = unmapped(addr.AddrPort())
	}
	sameMachine := peer.IsLoopback() || peer == local.Addr()
	forwarded := slices.ContainsFunc([]string{"X-Forwarded-For", "Forwarded", "X-Real-Ip", "Via"}, func(name string) bool {
		return r.Header.Get(name) != ""
	})
	if forwarded {
		return sameMachine || peer.IsPrivate()
	}
	// A proxy need add no header, but on this machine it has another port than ours.
	dialled, known := relaydial.DialledPort(r.Header.Values("Sec-Websocket-Protocol"))
	return sameMachine && known && local.IsValid() && dialled != local.Port()
}
