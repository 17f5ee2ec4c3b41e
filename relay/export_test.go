package relay

import (
	"context"
	"net/netip"
	"testing"
)

// WithOtherToken returns what somebody can make who knows all of a ticket but
// its secret.
func WithOtherToken(t Ticket) Ticket {
	t.token[0] ^= 1
	return t
}

// StubLookup gives every name these IP addresses until the test ends.
func StubLookup(t *testing.T, ips ...netip.Addr) {
	actual := lookupIP
	t.Cleanup(func() { lookupIP = actual })
	lookupIP = func(context.Context, string, string) ([]netip.Addr, error) { return ips, nil }
}
