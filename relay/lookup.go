package relay

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/rollback/rollback/socket"
)

const (
	lookupTimeout = 10 * time.Second
	// maxPerFamily is how many of a name's IPv4 addresses are tried, and how many of its IPv6.
	maxPerFamily = 2
)

// lookupIP is replaced by tests, which have no name server.
var lookupIP = net.DefaultResolver.LookupNetIP

// resolveAll returns the addresses of "name:port" that the socket can reach: IPv4
// first, and then each family in turn.
func resolveAll(udp socket.Resolver, typed string) ([]socket.Addr, error) {
	host, port, err := net.SplitHostPort(typed)
	if _, notIP := netip.ParseAddr(host); err != nil || host == "" || notIP == nil {
		return resolveOne(udp, typed)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	ips, err := lookupIP(ctx, "ip", host)
	if err != nil {
		return nil, fmt.Errorf("%q: check the host name, or use an IP address: %w", typed, err)
	}
	err = fmt.Errorf("%q: the host has no IP address; check its name", typed)
	var v4, v6 []socket.Addr
	for _, ip := range ips {
		addr, unreachable := udp.Resolve(socket.Addr(net.JoinHostPort(ip.Unmap().String(), port)))
		switch {
		case unreachable != nil:
			err = unreachable
		case ip.Unmap().Is4():
			v4 = append(v4, addr)
		default:
			v6 = append(v6, addr)
		}
	}
	var addrs []socket.Addr
	for i := range maxPerFamily {
		addrs = slices.Concat(addrs, v4[min(i, len(v4)):min(i+1, len(v4))], v6[min(i, len(v6)):min(i+1, len(v6))])
	}
	if len(addrs) == 0 {
		return nil, err
	}
	return addrs, nil
}

func resolveOne(resolver socket.Resolver, typed string) ([]socket.Addr, error) {
	addr, err := resolver.Resolve(socket.Addr(typed))
	if err != nil {
		return nil, err
	}
	return []socket.Addr{addr}, nil
}
