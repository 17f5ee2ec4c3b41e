package socket

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// testResolver knows three hosts and one interface, and asks nobody.
func testResolver(local string) ipResolver {
	v4, v6 := netip.MustParseAddr("::ffff:192.0.2.7"), netip.MustParseAddr("2001:db8::7")
	hosts := map[string][]netip.Addr{"both.test": {v6, v4}, "six.test": {v6}, "none.test": {}}
	return ipResolver{
		local: netip.MustParseAddr(local),
		lookup: func(host string) ([]netip.Addr, error) {
			if ips, ok := hosts[host]; ok {
				return ips, nil
			}
			return nil, errors.New("no such host")
		},
		zone: func(name string) (zone, error) {
			if name == "lan" || name == "3" {
				return zone{"lan", 3}, nil
			}
			return zone{}, errors.New("no such interface")
		},
	}
}

func TestAddressesResolveToOneSpelling(t *testing.T) {
	for _, c := range []struct{ local, typed, want string }{
		{"::", " 192.0.2.7:07000 ", "192.0.2.7:7000"},
		{"::", "[::ffff:c000:207]:1", "192.0.2.7:1"},
		{"::", "[2001:DB8:0::7]:1", "[2001:db8::7]:1"},
		{"::", "[2001:db8::7%lan]:1", "[2001:db8::7]:1"},
		{"::", "[fe80::7%3]:1", "[fe80::7%lan]:1"},
		{"fe80::1%lan", "[fe80::7]:1", "[fe80::7%lan]:1"},
		{"::", "169.254.0.7:1", "169.254.0.7:1"},
		{"::", "LocalHost.:1", "127.0.0.1:1"},
		{"::1", "localhost:1", "[::1]:1"},
		{"::1", "[::]:1", "[::1]:1"},
		{"::", "both.test:1", "192.0.2.7:1"},
		{"0.0.0.0", "both.test:1", "192.0.2.7:1"},
		{"2001:db8::1", "both.test:1", "[2001:db8::7]:1"},
		{"::", "six.test:1", "[2001:db8::7]:1"},
	} {
		e, err := testResolver(c.local).resolve(Addr(c.typed))
		if assert.NoError(t, err) {
			assert.Equal(t, c.want, e.addr.String(), c)
			assert.Equal(t, e.addr.Addr().Zone() != "", e.zoneIndex == 3, c)
		}
	}
}

func TestABadAddressIsRefusedWithWhatToChange(t *testing.T) {
	for _, c := range []struct{ local, typed, want string }{
		{"::", "", "host:port"},
		{"::", "192.0.2.7", "host:port"},
		{"::", "192.0.2.7:", "host:port"},
		{"::", "2001:db8::7:7000", "[2001:db8::7]:7000"},
		{"::", "udp://both.test:1", "host:port"},
		{"::", "192.0.2.7:0", "port 0 cannot be reached"},
		{"::", "192.0.2.7:65536", "up to 65535"},
		{"::", "192.0.2.7:http", "must be a number"},
		{"::", "192.0.2.256:1", "correct the IP address"},
		{"::", "192.0.2:1", "correct the IP address"},
		{"::", "[2001:::7]:1", "correct the IP address"},
		{"::", "224.0.0.1:1", "one peer"},
		{"::", "255.255.255.255:1", "one peer"},
		{"::", "[fe80::7]:1", "name of an interface"},
		{"::", "[fe80::7%wan]:1", "no such interface"},
		{"::", "typo.test:1", "no such host"},
		{"::", "none.test:1", "no IP address"},
		{"127.0.0.1", "[::1]:1", `it is IPv6, but the socket listens on the IPv4 address 127.0.0.1; listen on ":port"`},
		{"::1", "127.0.0.1:1", "it is IPv4, but the socket listens on the IPv6 address ::1"},
		{"0.0.0.0", "six.test:1", "it is IPv6"},
	} {
		_, err := testResolver(c.local).resolve(Addr(c.typed))
		assert.ErrorContains(t, err, c.want, c)
		assert.ErrorContains(t, err, fmt.Sprintf("%q", c.typed))
	}
}

func TestOnlyResolveLooksUpAHostName(t *testing.T) {
	u, err := ListenUDP("127.0.0.1:0")
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	require.NoError(t, err)
	defer func() { require.NoError(t, u.Close()) }()
	lookups := 0
	u.resolver.lookup = func(string) ([]netip.Addr, error) {
		lookups++
		return []netip.Addr{loopback4}, nil
	}

	typed := Addr(fmt.Sprint("peer.test:", u.local.Port()))
	require.ErrorContains(t, u.SendTo(nil, typed), "pass a host name to Resolve first")
	resolved, err := u.Resolve(typed)
	require.NoError(t, err)
	assert.Equal(t, u.LocalAddr(), resolved)
	require.NoError(t, u.SendTo(nil, typed))
	assert.Equal(t, 1, lookups)
}

func TestAFloodOfStrangersGrowsNothingAndCostsKnownPeersNothing(t *testing.T) {
	book := newAddressBook(netip.IPv6Unspecified())
	e, err := testResolver("::").resolve("both.test:1")
	require.NoError(t, err)
	book.remember("both.test:1", e)
	regular := netip.MustParseAddrPort("192.0.2.8:1")
	book.name(regular)

	for i := range 20 * cacheSize {
		_, err := book.endpoint(book.name(netip.AddrPortFrom(loopback4, uint16(1+i))))
		require.NoError(t, err)
		if i%(cacheSize/2) == 0 {
			_, known := book.heard.get(regular)
			require.True(t, known, "a peer that keeps talking stays")
		}
	}
	assert.LessOrEqual(t, len(book.heard.young)+len(book.heard.old), 2*cacheSize)
	assert.Len(t, book.endpoints.young, 2)
	assert.Contains(t, book.resolved.young, e.addr, "a resolved peer stays though silent")

	late := netip.MustParseAddrPort("192.0.2.9:1")
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		book.name(e.addr)
		book.name(late)
		_, err = book.endpoint("both.test:1")
	}))
	assert.NoError(t, err)
}

func FuzzResolveIsIdempotent(f *testing.F) {
	for _, seed := range []string{"both.test:1", " [::ffff:1.2.3.4]:5", "[fe80::1%3]:1", ":1", "[::%lan]:1"} {
		f.Add(seed)
	}
	r := testResolver("::")
	f.Fuzz(func(t *testing.T, typed string) {
		if once, err := r.resolve(Addr(typed)); err == nil {
			twice, err := r.resolve(Addr(once.addr.String()))
			require.NoError(t, err)
			require.Equal(t, once, twice)
		}
	})
}
