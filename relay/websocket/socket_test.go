//go:build !js

package websocket_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	ws "github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rollback/rollback/internal/relay/relaydial"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/relay/websocket"
	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site is a relay on loopback, with a listener whose connections can be harmed.
type site struct {
	*testing.T
	net.Listener
	relay *server.Server
	web   *httptest.Server

	mu    sync.Mutex
	conns []*faultyConn
}

// faultyConn stops writing while stall is held, as if its reader had.
type faultyConn struct {
	net.Conn
	stall sync.RWMutex
}

func (c *faultyConn) Write(b []byte) (int, error) {
	c.stall.RLock()
	defer c.stall.RUnlock()
	return c.Conn.Write(b)
}

func (s *site) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns = append(s.conns, &faultyConn{Conn: conn})
	return s.conns[len(s.conns)-1], nil
}

func (s *site) latest() *faultyConn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conns[len(s.conns)-1]
}

func newSite(t *testing.T, cfg server.Config, web server.WebSocketConfig, start func(*httptest.Server)) *site {
	r, err := server.Listen("127.0.0.1:0", cfg)
	require.NoError(t, err)
	handler, err := r.WebSocketHandler(web)
	require.NoError(t, err)
	s := &site{T: t, relay: r, web: httptest.NewUnstartedServer(handler)}
	s.Listener, s.web.Listener = s.web.Listener, s
	start(s.web)
	t.Cleanup(func() { _ = r.Close(); s.web.Close() })
	return s
}

func plainSite(t *testing.T) *site {
	return newSite(t, server.Config{}, server.WebSocketConfig{}, (*httptest.Server).Start)
}

func (s *site) url() string { return "ws" + strings.TrimPrefix(s.web.URL, "http") }

// room seats a client for each configuration.
func (s *site) room(configs ...relay.Config) (clients []*relay.Client) {
	open := func(c relay.Config) (*relay.Client, error) {
		return relay.Create(c, relay.Settings{Players: len(configs)})
	}
	for _, cfg := range configs {
		client, err := open(cfg)
		require.NoError(s, err)
		s.Cleanup(func() { _ = client.Close() })
		room, err := client.WaitRoom(s.Context())
		require.NoError(s, err)
		open = func(c relay.Config) (*relay.Client, error) { return relay.Join(c, room.Code) }
		clients = append(clients, client)
	}
	return clients
}

func (s *site) until(what string, done func() bool) {
	s.Helper()
	require.Eventually(s, done, time.Minute, time.Millisecond, what)
}

func (s *site) reaches(from, to *relay.Client, text string) {
	room, _ := to.Room()
	buf := make([]byte, socket.MaxPacketSize)
	s.until(text, func() bool {
		_ = from.SendTo([]byte(text), room.Self.Addr())
		for {
			if n, _, err := to.ReceiveFrom(buf); err != nil || string(buf[:n]) == text {
				return err == nil
			}
		}
	})
}

func TestConformsInARoomWithUDP(t *testing.T) {
	s := plainSite(t)
	c := s.room(relay.Config{Address: s.url()}, relay.Config{Address: s.relay.Addr()})
	require.NoError(t, sockettest.Check(sockettest.Pair{A: c[0], B: c[1], AddrA: "seat-0", AddrB: "seat-1"}))
	s.until("the goodbyes", func() bool { return s.relay.Stats().Rooms == 0 })
}

func TestTLS(t *testing.T) {
	s := newSite(t, server.Config{}, server.WebSocketConfig{}, (*httptest.Server).StartTLS)
	distrusting, err := websocket.Dial(s.url(), websocket.Config{})
	require.NoError(t, err)
	s.until("the refusal", func() bool { return strings.Contains(distrusting.SendTo(nil, "").Error(), "certificate") })
	require.NoError(t, distrusting.Close())

	roots := x509.NewCertPool()
	roots.AddCert(s.web.Certificate())
	sock, err := websocket.Dial(s.url(), websocket.Config{TLS: &tls.Config{RootCAs: roots}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sock.Close()) })
	c := s.room(relay.Config{Address: s.url(), Socket: sock}, relay.Config{Address: s.relay.Addr()})
	s.reaches(c[1], c[0], "hello")
}

func TestTheSeatOutlivesItsConnection(t *testing.T) {
	s := plainSite(t)
	c := s.room(relay.Config{Address: s.url()}, relay.Config{Address: s.relay.Addr()})
	require.NoError(t, s.latest().Close())
	s.reaches(c[1], c[0], "after a reset")

	silent := s.latest()
	silent.stall.Lock()
	defer silent.stall.Unlock()
	s.reaches(c[1], c[0], "after a silence")
}

func TestASlowReaderLosesItsOldestAndHoldsUpNobody(t *testing.T) {
	s := plainSite(t)
	udp := relay.Config{Address: s.relay.Addr()}
	c := s.room(udp, udp, relay.Config{Address: s.url()})
	slow := s.latest()
	slow.stall.Lock()
	sent := uint32(0)
	s.until("drops", func() bool {
		for range 50 {
			_ = c[0].SendTo(binary.BigEndian.AppendUint32(nil, sent), "seat-2")
			sent++
		}
		return s.relay.Stats().Dropped.SlowReader > 200
	})
	s.reaches(c[0], c[1], "not held up")
	slow.stall.Unlock()

	require.NoError(t, c[0].SendTo(binary.BigEndian.AppendUint32(nil, sent), "seat-2"))
	buf, old := make([]byte, 4), 0
	s.until("the newest", func() bool {
		for {
			if _, _, err := c[2].ReceiveFrom(buf); err != nil {
				_ = c[0].SendTo(binary.BigEndian.AppendUint32(nil, sent), "seat-2")
				return false
			}
			if n := binary.BigEndian.Uint32(buf); n == sent {
				return true
			} else if n < 100 {
				old++
			}
		}
	})
	assert.LessOrEqual(t, old, 1, "only the one that was being written")
}

func TestABadMessageClosesItsConnectionOnly(t *testing.T) {
	s := plainSite(t)
	c := s.room(relay.Config{Address: s.url()}, relay.Config{Address: s.url()})
	for _, bad := range []struct {
		kind   ws.MessageType
		size   int
		reason string
	}{
		{ws.MessageText, 10, "must be binary"},
		{ws.MessageBinary, 1233, "at most 1232 bytes"},
		{ws.MessageBinary, 50_000, "at most 1232 bytes"},
		{ws.MessageBinary, 1232, "not a datagram"},
		{ws.MessageBinary, 0, "not a datagram"},
	} {
		conn, _, err := ws.Dial(t.Context(), s.url(), nil)
		require.NoError(t, err)
		require.NoError(t, conn.Write(t.Context(), bad.kind, make([]byte, bad.size)))
		_, _, err = conn.Read(t.Context())
		assert.ErrorContains(t, err, bad.reason)
		_ = conn.CloseNow()
	}
	s.reaches(c[0], c[1], "unharmed")
}

func (s *site) status(header, value string) int {
	conn, answer, _ := ws.Dial(s.Context(), s.url(), &ws.DialOptions{HTTPHeader: http.Header{header: {value}}})
	if conn != nil {
		s.Cleanup(func() { _ = conn.CloseNow() })
	}
	require.NotNil(s, answer)
	return answer.StatusCode
}

func TestOrigins(t *testing.T) {
	allowed := []string{"https://*.example.com", "localhost", "dev.example:8000", "any.example:*", "[::1]:8000"}
	s := newSite(t, server.Config{}, server.WebSocketConfig{Origins: allowed}, (*httptest.Server).Start)
	for origin, want := range map[string]int{
		s.web.URL: 101, "https://game.example.com": 101, "http://game.example.com": 403, "https://example.org": 403, "null": 403,
		"http://localhost": 101, "http://localhost:8000": 403, "http://dev.example:8000": 101, "http://dev.example": 403,
		"http://any.example:5173": 101, "http://[::1]:8000": 101, "http://1:8000": 403, "https://game.example.com:8443": 403,
	} {
		assert.Equal(t, want, s.status("Origin", origin), origin)
	}
	for want, origins := range map[string][]string{
		"is not a pattern": {
			"[", "", "https://example.com/", "a.example # or * for any", "a.example b.example", "*example.com", "example.*",
			"https://*", "a.example.", "a.example:080", "a.example\r", "bücher.example",
		},
		"default port": {"https://a.example:443", "http://a.example:80", "a.example:443"},
		"above 65535":  {"a.example:80000"},
		"game's page":  {"wss://a.example"},
		"the only one": {"*"},
	} {
		for _, bad := range origins {
			_, err := s.relay.WebSocketHandler(server.WebSocketConfig{Origins: []string{"good.example", bad}})
			assert.ErrorContains(t, err, want, bad)
		}
	}
}

func TestATrustedProxyNamesTheClient(t *testing.T) {
	s := newSite(t, server.Config{Limits: server.Limits{LinksPerAddress: 1}},
		server.WebSocketConfig{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}, (*httptest.Server).Start)
	assert.Equal(t, 101, s.status("X-Forwarded-For", "192.0.2.1"))
	assert.Equal(t, 101, s.status("X-Forwarded-For", "192.0.2.1:5000, 127.0.0.9"))
	assert.Equal(t, 429, s.status("X-Forwarded-For", "192.0.2.7, 192.0.2.1"), "the client wrote the first")
	assert.Equal(t, 101, s.status("X-Forwarded-For", "192.0.2.2"))
	assert.Equal(t, 403, s.status("X-Real-Ip", "192.0.2.3"), "it would count as the proxy")
	assert.Equal(t, 403, s.status("X-Forwarded-For", "unknown"))
}

func TestPlayersAreNeverCountedAsTheRelaysOwnProxy(t *testing.T) {
	s := plainSite(t)
	target, err := url.Parse(s.web.URL)
	require.NoError(t, err)
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	defer proxy.Close()
	sock, err := websocket.Dial("ws"+strings.TrimPrefix(proxy.URL, "http"), websocket.Config{})
	require.NoError(t, err)
	s.until("the refusal", func() bool { return strings.Contains(fmt.Sprint(sock.SendTo(nil, "")), "--trusted-proxy") })
	require.NoError(t, sock.Close())

	assert.Equal(t, 403, s.status("Forwarded", "for=192.0.2.1"))
	// A proxy that adds no header passes on what a client offers for these addresses, which are not dialled.
	for address, want := range map[string]int{
		"wss://relay.example.com": 403, "ws://relay.example.com:" + target.Port(): 101, "ws://localhost:1": 101,
	} {
		assert.Equal(t, want, s.status("Sec-Websocket-Protocol", strings.Join(relaydial.Subprotocols(address), ", ")), address)
	}
}

func TestTLSStandsInForTheKeyOfACredential(t *testing.T) {
	admit := func(_ context.Context, r server.Request) error {
		assert.Equal(t, "secret", string(r.Credential))
		return nil
	}
	s := newSite(t, server.Config{Admit: admit}, server.WebSocketConfig{}, (*httptest.Server).StartTLS)
	plain := plainSite(t)
	roots := x509.NewCertPool()
	roots.AddCert(s.web.Certificate())
	dial := func(address string, cfg *tls.Config) *websocket.Socket {
		sock, err := websocket.Dial(address, websocket.Config{TLS: cfg})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, sock.Close()) })
		return sock
	}
	s.room(relay.Config{Address: s.url(), Credential: []byte("secret"), Socket: dial(s.url(), &tls.Config{RootCAs: roots})})
	client, err := relay.Join(relay.Config{Address: s.url(), Credential: []byte("secret")}, "ROOM")
	require.NoError(t, err)
	require.NoError(t, client.Close())

	for _, cfg := range []relay.Config{
		{Address: plain.url()},
		{Address: s.url() + ", " + s.relay.Addr()},
		{Address: s.url(), Socket: dial(plain.url(), nil)},
		{Address: s.url(), Socket: dial(s.url(), &tls.Config{InsecureSkipVerify: true})},
	} {
		cfg.Credential = []byte("secret")
		_, err := relay.Join(cfg, "ROOM")
		assert.ErrorContains(t, err, "set Config.Key")
	}

	downgrade := httptest.NewTLSServer(http.RedirectHandler(plain.url(), http.StatusFound))
	defer downgrade.Close()
	sock := dial("ws"+strings.TrimPrefix(downgrade.URL, "http"), &tls.Config{RootCAs: roots})
	s.until("the refusal", func() bool { return strings.Contains(fmt.Sprint(sock.SendTo(nil, "")), "without TLS") })
}

func TestAShutdownReachesTheClient(t *testing.T) {
	s := plainSite(t)
	c := s.room(relay.Config{Address: s.url()})
	require.NoError(t, s.relay.Close())
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := c[0].WaitStart(ctx)
	assert.ErrorIs(t, err, relay.ErrRoomLost)
}

func TestABadAddressIsRefusedAtOnce(t *testing.T) {
	for _, address := range []string{"ws://", "wss://a b", "ws://127.0.0.1/#x", "http://127.0.0.1"} {
		_, err := relay.Create(relay.Config{Address: address}, relay.Settings{Players: 2})
		assert.ErrorIs(t, err, relay.ErrInvalidRequest, address)
	}
}
