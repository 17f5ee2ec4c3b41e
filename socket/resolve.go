package socket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

const lookupTimeout = 10 * time.Second

var (
	loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	broadcast = netip.AddrFrom4([4]byte{255, 255, 255, 255})
)

// ipResolver turns what a user typed into the address that the peer's packets
// will come from, for a UDP socket bound to local.
type ipResolver struct {
	local  netip.Addr
	lookup func(host string) ([]netip.Addr, error)
	zone   func(nameOrIndex string) (zone, error)
}

// zone is the interface that an IPv6 link-local address belongs to.
type zone struct {
	name  string
	index uint32
}

// endpoint is a peer's address in the form that the operating system takes.
type endpoint struct {
	addr      netip.AddrPort // never IPv4-mapped; its zone is an interface's name
	zoneIndex uint32
}

func newIPResolver(local netip.Addr) ipResolver {
	return ipResolver{local: local.Unmap(), lookup: lookupHost, zone: lookupZone}
}

// resolve allocates nothing for a good IP address without a zone.
func (r ipResolver) resolve(addr Addr) (endpoint, error) {
	e, err := r.parse(strings.TrimSpace(string(addr)))
	if err != nil {
		return endpoint{}, fmt.Errorf("socket: peer address %q: %w", addr, err)
	}
	return e, nil
}

func (r ipResolver) parse(addr string) (endpoint, error) {
	host, port, err := splitHostPort(addr)
	if err != nil {
		return endpoint{}, err
	}
	if port == 0 {
		return endpoint{}, errors.New("port 0 cannot be reached; use the port that the peer's LocalAddr reports")
	}
	ip, err := r.host(host)
	if err != nil {
		return endpoint{}, err
	}
	switch {
	case ip.IsMulticast() || ip == broadcast:
		return endpoint{}, errors.New("it names a group; use the address of one peer")
	case !r.reaches(ip):
		return endpoint{}, fmt.Errorf(`it is %s, but the socket listens on the %s address %s; listen on ":port" to reach both`,
			family(ip), family(r.local), r.local)
	case ip.Is4() || !ip.IsLinkLocalUnicast():
		return endpoint{addr: netip.AddrPortFrom(ip.WithZone(""), port)}, nil
	}
	name := ip.Zone()
	if name == "" {
		name = r.local.Zone()
	}
	if name == "" {
		return endpoint{}, errors.New("a link-local address needs the name of an interface, as in [fe80::1%eth0]:7000")
	}
	z, err := r.zone(name)
	return endpoint{netip.AddrPortFrom(ip.WithZone(z.name), port), z.index}, err
}

// host picks the IP address for a host. It prefers IPv4, so that two peers who
// name each other settle on the same family.
func (r ipResolver) host(host string) (netip.Addr, error) {
	if host == "" || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		return r.loopback(), nil
	}
	ip, err := netip.ParseAddr(host)
	if err == nil {
		// A wildcard is the LocalAddr of another socket on this machine.
		ip = ip.Unmap()
		switch ip.WithZone("") {
		case netip.IPv4Unspecified():
			return loopback4, nil
		case netip.IPv6Unspecified():
			return r.loopback(), nil
		}
		return ip, nil
	}
	if strings.Contains(host, ":") || strings.Trim(host, "0123456789.") == "" {
		return netip.Addr{}, fmt.Errorf("correct the IP address: %w", err)
	}
	ips, err := r.lookup(host)
	if err != nil {
		return netip.Addr{}, err
	}
	if len(ips) == 0 {
		return netip.Addr{}, errors.New("the host has no IP address; check its name")
	}
	best := ips[0].Unmap()
	for _, ip := range ips[1:] {
		ip = ip.Unmap()
		if r.reaches(ip) && (!r.reaches(best) || ip.Is4() && !best.Is4()) {
			best = ip
		}
	}
	return best, nil
}

func (r ipResolver) loopback() netip.Addr {
	if r.reaches(loopback4) {
		return loopback4
	}
	return netip.IPv6Loopback()
}

// reaches reports whether the socket speaks ip's family. Bound to "::", it
// speaks both.
func (r ipResolver) reaches(ip netip.Addr) bool {
	return ip.Is4() == r.local.Is4() || r.local == netip.IPv6Unspecified()
}

func family(ip netip.Addr) string {
	if ip.Is4() {
		return "IPv4"
	}
	return "IPv6"
}

func splitHostPort(addr string) (string, uint16, error) {
	host, portText, err := net.SplitHostPort(addr)
	if err != nil || portText == "" {
		return "", 0, errors.New(`write it as host:port, like "192.0.2.7:7000", "[2001:db8::7]:7000" or ":7000"`)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("the port is %q; it must be a number up to 65535", portText)
	}
	return host, uint16(port), nil
}

func lookupHost(host string) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, fmt.Errorf("check the host name, or use an IP address: %w", err)
	}
	return ips, nil
}

func lookupZone(nameOrIndex string) (zone, error) {
	iface, err := net.InterfaceByName(nameOrIndex)
	if index, notNumber := strconv.Atoi(nameOrIndex); err != nil && notNumber == nil {
		iface, err = net.InterfaceByIndex(index)
	}
	if err != nil {
		return zone{}, fmt.Errorf("zone %q must name an interface of this machine: %w", nameOrIndex, err)
	}
	return zone{iface.Name, uint32(iface.Index)}, nil
}
