package relayhub

import (
	"log/slog"
	"net/netip"
	"testing"
	"time"

	"github.com/pion/stun/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/secure"
)

func TestSTUNIsAnsweredWithinALimit(t *testing.T) {
	var answers []*stun.Message
	hub := New(Config{Random: secure.System, Logger: slog.New(slog.DiscardHandler), Send: func(datagram []byte, _ Endpoint) {
		answer := new(stun.Message)
		require.NoError(t, stun.Decode(datagram, answer))
		answers = append(answers, answer)
	}})
	for i, from := range []string{"198.51.100.7:40000", "[2001:db8::7]:1", "[::ffff:198.51.100.7]:65535"} {
		sender, request := netip.MustParseAddrPort(from), stun.MustBuild(stun.TransactionID, stun.BindingRequest, stun.Fingerprint)
		hub.Handle(0, Endpoint{IP: sender}, request.Raw)
		require.Len(t, answers, i+1)
		var seen stun.XORMappedAddress
		require.NoError(t, seen.GetFrom(answers[i]))
		assert.Equal(t, stun.BindingSuccess, answers[i].Type)
		assert.Equal(t, request.TransactionID, answers[i].TransactionID)
		assert.Equal(t, sender.Addr().Unmap().AsSlice(), []byte(seen.IP))
		assert.EqualValues(t, sender.Port(), seen.Port)

		hub.Handle(0, Endpoint{IP: sender}, answers[i].Raw)
		hub.Handle(0, Endpoint{IP: sender}, request.Raw[:len(request.Raw)-1])
		require.Len(t, answers, i+1, "only a whole request is answered")
	}
	answers = nil
	for i := range 1000 {
		from := netip.AddrPortFrom(netip.AddrFrom4([4]byte{203, 0, byte(i >> 8), byte(i)}), 9)
		hub.Handle(time.Minute, Endpoint{IP: from}, stun.MustBuild(stun.TransactionID, stun.BindingRequest).Raw)
	}
	assert.Len(t, answers, stunRate.Count)
}
