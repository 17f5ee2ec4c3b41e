package socket

import (
	"net"
	"net/netip"
)

// parserFor returns the way to make a peer's net.Addr for a connection whose
// own address is local.
func parserFor(local net.Addr) func(Addr) (net.Addr, error) {
	switch local := local.(type) {
	case *net.UDPAddr:
		ip := local.AddrPort().Addr()
		if !ip.IsValid() {
			ip = netip.IPv6Unspecified()
		}
		resolver := newIPResolver(ip)
		return func(addr Addr) (net.Addr, error) {
			e, err := resolver.resolve(addr)
			if err != nil {
				return nil, err
			}
			return net.UDPAddrFromAddrPort(e.addr), nil
		}
	case *net.UnixAddr:
		return func(addr Addr) (net.Addr, error) { return &net.UnixAddr{Net: "unixgram", Name: string(addr)}, nil }
	}
	network := ""
	if local != nil {
		network = local.Network()
	}
	return func(addr Addr) (net.Addr, error) { return plainAddr{network, string(addr)}, nil }
}

// plainAddr is a net.Addr that is nothing but its text.
type plainAddr struct{ network, text string }

func (a plainAddr) Network() string { return a.network }
func (a plainAddr) String() string  { return a.text }

// addrOf spells a net.Addr. It is nil for a sender without a name, such as an
// unbound Unix socket.
func addrOf(addr net.Addr) Addr {
	if addr == nil {
		return ""
	}
	return Addr(addr.String())
}
