package play

import (
	"cmp"
	"net"
	"net/netip"

	"github.com/rollback/rollback/internal/relay/lan"
	"github.com/rollback/rollback/relay/server"
)

// ownRelay is a relay in the host's process, for its one room.
type ownRelay struct {
	server *server.Server
	// invitation has the address for others, and loopback that for the host.
	invitation invitation
	loopback   string
	// stopAnnouncing is nil unless it is announced.
	stopAnnouncing func()
}

func startOwnRelay(listen string) (*ownRelay, error) {
	listen = cmp.Or(listen, ":0")
	s, err := server.Listen(listen, server.Config{Limits: server.Limits{Rooms: 1}, InPlayer: true})
	if err != nil {
		return nil, err
	}
	own := &ownRelay{server: s, loopback: s.Addr(), invitation: invitation{address: s.Addr(), key: s.PublicKey()}}
	host, _, _ := net.SplitHostPort(listen) // Listen has taken it
	if bound, err := netip.ParseAddr(host); host == "" || err == nil && bound.IsUnspecified() {
		own.invitation.address = withIP(s.Addr(), outwardIP())
	}
	return own, nil
}

// outwardIP is this machine's first IPv4 address that others may reach, or the zero one.
func outwardIP() netip.Addr {
	addresses, _ := net.InterfaceAddrs() // with none, the invitation is for this machine
	for _, a := range addresses {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().Is4() && prefix.Addr().IsGlobalUnicast() {
			return prefix.Addr()
		}
	}
	return netip.Addr{}
}

func withIP(address string, ip netip.Addr) string {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil || !ip.IsValid() {
		return address
	}
	return netip.AddrPortFrom(ip, parsed.Port()).String()
}

func (r *ownRelay) announce(game, name, invitation string) (err error) {
	r.stopAnnouncing, err = lan.Announce(lan.Host{Game: game, Name: name, Invitation: invitation})
	return err
}

func (r *ownRelay) close() error {
	if r.stopAnnouncing != nil {
		r.stopAnnouncing()
	}
	return r.server.Close()
}
