package socket

import (
	"errors"
	"net/netip"
)

// addressBook converts between an Addr and an endpoint without allocating for
// known peers. Only Resolve adds to endpoints and resolved, so no traffic can
// push a resolved peer out.
type addressBook struct {
	offline   ipResolver // never asks DNS
	endpoints cache[Addr, endpoint]
	resolved  cache[netip.AddrPort, Addr]
	heard     cache[netip.AddrPort, Addr]
	zones     cache[string, zone]
}

var errUnresolved = errors.New("SendTo does not wait for DNS; pass a host name to Resolve first")

func newAddressBook(local netip.Addr) *addressBook {
	b := &addressBook{}
	b.offline = ipResolver{
		local:  local,
		lookup: func(string) ([]netip.Addr, error) { return nil, errUnresolved },
		zone:   b.zone,
	}
	return b
}

// remember records what typed resolved to, and returns its canonical spelling.
func (b *addressBook) remember(typed Addr, e endpoint) Addr {
	name := Addr(e.addr.String())
	b.endpoints.put(typed, e)
	b.endpoints.put(name, e)
	b.resolved.put(e.addr, name)
	return name
}

func (b *addressBook) endpoint(addr Addr) (endpoint, error) {
	if e, ok := b.endpoints.get(addr); ok {
		return e, nil
	}
	return b.offline.resolve(addr)
}

func (b *addressBook) name(from netip.AddrPort) Addr {
	from = netip.AddrPortFrom(from.Addr().Unmap(), from.Port())
	if name, ok := b.resolved.get(from); ok {
		return name
	}
	name, ok := b.heard.get(from)
	if !ok {
		name = Addr(from.String())
		b.heard.put(from, name)
	}
	return name
}

func (b *addressBook) zone(nameOrIndex string) (zone, error) {
	if z, ok := b.zones.get(nameOrIndex); ok {
		return z, nil
	}
	z, err := lookupZone(nameOrIndex)
	if err == nil {
		b.zones.put(nameOrIndex, z)
	}
	return z, err
}
