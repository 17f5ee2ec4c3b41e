//go:build !js

package webrtc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	pion "github.com/pion/webrtc/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, servers ...ICEServer) *Socket {
	return another(t, servers...)
}

func another(t *testing.T, servers ...ICEServer) *Socket {
	s, err := New(Config{AllowIP: netip.Addr.IsLoopback, ICEServers: servers})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, time.Minute, time.Millisecond, what)
}

// join links a, which is known as "a", to a socket that is known by name.
func join(t *testing.T, a, other *Socket, name socket.Addr) (answer string) {
	offer, err := a.Offer(t.Context(), name)
	require.NoError(t, err)
	require.ErrorIs(t, a.SendTo(nil, name), ErrConnecting)
	answer, err = other.Answer(t.Context(), "a", offer)
	require.NoError(t, err)
	require.NoError(t, a.Accept(name, answer))
	until(t, "the link", func() bool { return a.PeerErr(name) == nil && other.PeerErr("a") == nil })
	return answer
}

func reaches(t *testing.T, from, to *Socket, name socket.Addr) {
	until(t, "a packet", func() bool {
		_ = from.SendTo([]byte{1}, name)
		_, _, err := to.ReceiveFrom(make([]byte, 1))
		return err == nil
	})
}

func TestConforms(t *testing.T) {
	a, b := open(t), another(t)
	join(t, a, b, "b")
	channel := a.links["b"].channel
	assert.False(t, channel.Ordered())
	assert.Equal(t, new(uint16(0)), channel.MaxRetransmits())
	require.NoError(t, sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: "a", AddrB: "b"}))
}

func TestAFilterThatLeavesNoAddressIsAnError(t *testing.T) {
	s, err := New(Config{AllowIP: func(netip.Addr) bool { return false }})
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	_, err = s.Offer(t.Context(), "b")
	assert.ErrorIs(t, err, ErrLinkFailed)
	assert.ErrorContains(t, err, "Config.AllowIP")
}

func TestABadMessageEndsItsLinkOnly(t *testing.T) {
	a, good, bad := open(t), another(t), another(t)
	join(t, a, good, "good")
	for reason, misbehave := range map[string]func(*link){
		"sent text":       func(l *link) { _ = l.channel.SendText("hello") },
		"sent 1233 bytes": func(l *link) { _ = l.channel.Send(make([]byte, 1233)) },
		"second channel":  func(l *link) { _, _ = l.pc.CreateDataChannel("more", &pion.DataChannelInit{ID: new(uint16(7))}) },
		"peer closed it":  func(*link) { bad.Disconnect("a") },
	} {
		join(t, a, bad, "bad")
		misbehave(bad.links["a"])
		until(t, reason, func() bool { return a.PeerErr("bad") != nil })
		err := a.SendTo(nil, "bad")
		assert.ErrorIs(t, err, ErrLinkFailed)
		assert.NotErrorIs(t, err, net.ErrClosed)
		assert.ErrorContains(t, err, reason)
	}
	reaches(t, good, a, "a")
}

func TestABadDescriptionEndsItsLinkOnly(t *testing.T) {
	a, good := open(t), another(t)
	answer := join(t, a, good, "good")
	for bad, reason := range map[string]string{
		"":                                 "not SDP",
		answer + strings.Repeat("x", 8192): "the most is 8192",
		answer + "m=audio 9 RTP/AVP 0\r\n": "nothing else",
		answer + "a=x\ra=candidate:":       "carriage return",
		"v=0\nm=application ?":             "syntax",
		strings.ReplaceAll(answer, "a=fingerprint", "a=x"): "fingerprint",
	} {
		_, err := a.Answer(t.Context(), "bad", bad)
		assert.ErrorIs(t, err, ErrBadDescription)
		assert.ErrorContains(t, a.PeerErr("bad"), reason)
	}
	assert.ErrorContains(t, a.Accept("good", answer), "no offer")
	assert.ErrorIs(t, a.Accept("nobody", answer), ErrNoLink)
	reaches(t, good, a, "a")
}

func TestAnOfferThatWaitsForASilentServerCanBeEnded(t *testing.T) {
	silent, err := net.ListenPacket("udp4", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, silent.Close()) }()
	s := open(t, ICEServer{URL: "stun:" + silent.LocalAddr().String()})
	asked := func(then func()) {
		_, _, _ = silent.ReadFrom(make([]byte, 1500))
		then()
	}
	ctx, cancel := context.WithCancel(t.Context())
	go asked(cancel)
	_, err = s.Offer(ctx, "b")
	assert.ErrorIs(t, err, context.Canceled)

	offer, err := s.Offer(t.Context(), "b")
	require.NoError(t, err)
	assert.Contains(t, offer, "127.0.0.1", "what was found is used")
	require.NoError(t, s.Close())
	_, err = s.Offer(t.Context(), "b")
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestBadServersAreNamed(t *testing.T) {
	_, err := New(Config{ICEServers: []ICEServer{{URL: "127.0.0.1:3478"}, {URL: "turn:127.0.0.1"}}})
	assert.ErrorContains(t, err, `"127.0.0.1:3478"`)
	assert.ErrorContains(t, err, "needs a Username")
}

func TestOnlyAllowedAddressesShow(t *testing.T) {
	const sdp = "v=0\nc=IN IP4 10.0.0.2\n" +
		"a=candidate:1 1 udp 9 10.0.0.2 5 typ host\n" +
		"a=candidate:2 1 udp 9 192.0.2.7 5 typ srflx raddr 10.0.0.2 rport 5\n" +
		"a=candidate:3 1 udp 9 alias.local 5 typ host\n" +
		"a=candidate:4 1 udp 9 example.com 5 typ host\n" +
		"a=candidate:5 1 tcp 9 192.0.2.7 5 typ host"
	assert.Equal(t, "v=0\r\nc=IN IP4 0.0.0.0\r\na=candidate:2 1 udp 9 192.0.2.7 5 typ srflx raddr 0.0.0.0 rport 0\r\n",
		filterDescription(sdp, func(ip netip.Addr) bool { return !ip.IsPrivate() }))
	assert.Equal(t, 3, strings.Count(filterDescription(sdp, nil), "a=candidate"))
	assert.Equal(t, maxCandidates, strings.Count(filterDescription(strings.Repeat(sdp+"\n", 50), nil), "a=candidate"))
}

func FuzzFilterDescription(f *testing.F) {
	f.Add("v=0\r\nm=application 9\r\na=candidate:1 1 udp 9 127.0.0.1 5 typ host\r\n")
	f.Fuzz(func(t *testing.T, sdp string) {
		assert.NotContains(t, filterDescription(sdp, func(netip.Addr) bool { return false }), "\na=candidate")
	})
}

// Two peers in one process. A game would send the offer and the answer through
// its own server.
func Example() {
	ctx, cfg := context.Background(), Config{AllowIP: netip.Addr.IsLoopback}
	host, _ := New(cfg)
	guest, _ := New(cfg)
	defer func() { _ = errors.Join(host.Close(), guest.Close()) }()

	offer, _ := host.Offer(ctx, "guest")
	answer, _ := guest.Answer(ctx, "host", offer)
	fmt.Println(host.Accept("guest", answer))
	// The host's session now has rollback.Remote("guest"), and the guest's rollback.Remote("host").

	// Output: <nil>
}
