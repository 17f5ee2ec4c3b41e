package server

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/rollback/rollback/internal/relay/relaydial"
	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/wslink"
)

// streamIdle ends a connection to which the relay has had nothing to say. One
// with a link gets a pong four times a second.
const streamIdle = 2 * relaywire.LinkTimeout

// WebSocketConfig says whom [Server.WebSocketHandler] believes.
type WebSocketConfig struct {
	// Origins are the sites whose pages may connect, besides the relay's own
	// host: "game.example.com", "https://*.example.com", or "*" for any. They
	// are [path.Match] patterns. A native client has no origin, and is let in.
	Origins []string
	// TrustedProxies are those whose X-Forwarded-For header names the client.
	// Without them, all clients behind a proxy share the limits of its address.
	// With any, a proxy on a Unix socket is trusted too.
	TrustedProxies []netip.Prefix
}

// streams are the WebSocket connections. The server's lock guards them.
type streams struct {
	byName    map[string]*stream
	byAddress map[relayhub.Endpoint]int
	serial    uint64
	dropped   uint64
}

type stream struct {
	at     relayhub.Endpoint
	out    *wslink.Outbox
	sentAt time.Time
}

// WebSocketHandler returns a handler that takes clients with a ws:// or wss://
// address into the same rooms as all others. Serve it at any path, over TLS or
// behind a proxy. [Server.Close] ends its connections, and not your HTTP server.
func (s *Server) WebSocketHandler(cfg WebSocketConfig) (http.Handler, error) {
	cfg.Origins, cfg.TrustedProxies = slices.Clone(cfg.Origins), slices.Clone(cfg.TrustedProxies)
	for _, origin := range cfg.Origins {
		_, err := path.Match(origin, "")
		if err != nil || origin == "" || strings.Contains(strings.Replace(origin, "://", "", 1), "/") {
			return nil, fmt.Errorf(`relay server: the origin %q is not a pattern like "game.example.com" or "https://*.example.com"`, origin)
		}
	}
	for _, proxy := range cfg.TrustedProxies {
		if !proxy.IsValid() {
			return nil, fmt.Errorf("relay server: a trusted proxy is an %v", proxy)
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serveStream(w, r, cfg) }), nil
}

func (s *Server) serveStream(w http.ResponseWriter, r *http.Request, cfg WebSocketConfig) {
	st, status, refusal := s.addStream(cfg.clientOf(r))
	if st == nil {
		http.Error(w, refusal, status)
		return
	}
	defer s.removeStream(st)
	conn, err := websocket.Accept(smallBuffer{w}, r, &websocket.AcceptOptions{
		Subprotocols: []string{relaydial.Subprotocol}, OriginPatterns: cfg.Origins,
	})
	if err != nil {
		return // Accept has answered
	}
	ctx, stop := context.WithCancelCause(s.ctx)
	defer stop(nil)
	s.work.Go(func() { s.watchStream(ctx, st, stop) })
	// Whatever ended it, the link stays for the client's next connection.
	_ = wslink.Run(ctx, conn, st.out, func(datagram []byte) { s.handle(st.at, datagram) })
}

func (s *Server) watchStream(ctx context.Context, st *stream, stop context.CancelCauseFunc) {
	for left := streamIdle; left > 0; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(left):
		}
		s.mu.Lock()
		left = streamIdle - time.Since(st.sentAt)
		s.mu.Unlock()
	}
	stop(websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: "no link has used this connection for " + streamIdle.String()})
}

// addStream allows twice the limits on links, so that it is the hub that
// refuses a client, with a reason that a browser can read.
func (s *Server) addStream(client netip.AddrPort) (st *stream, status int, refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all, at := &s.streams, relayhub.Endpoint{IP: client}
	switch {
	case s.closed:
		return nil, http.StatusServiceUnavailable, "the relay has shut down"
	case len(all.byName)/2 >= s.limits.Links:
		return nil, http.StatusServiceUnavailable, "the relay is full"
	case all.byAddress[at.Origin()]/2 >= s.limits.LinksPerAddress:
		return nil, http.StatusTooManyRequests, "this address has too many connections to the relay"
	case all.byName == nil:
		all.byName, all.byAddress = map[string]*stream{}, map[relayhub.Endpoint]int{}
	}
	all.serial++
	at.Name = streamPrefix + strconv.FormatUint(all.serial, 10)
	st = &stream{at: at, out: wslink.NewOutbox(), sentAt: time.Now()}
	all.byName[at.Name] = st
	all.byAddress[at.Origin()]++
	s.work.Add(1)
	return st, 0, ""
}

func (s *Server) removeStream(st *stream) {
	defer s.work.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.streams.byName, st.at.Name)
	origin := st.at.Origin()
	if s.streams.byAddress[origin]--; s.streams.byAddress[origin] == 0 {
		delete(s.streams.byAddress, origin)
	}
}

// streamPrefix begins the Name of a WebSocket's endpoint.
const streamPrefix = "websocket "

// send never waits: a slow reader loses its oldest datagrams. Those of the
// control channel are sent again, so what it loses for good is gameplay.
func (all *streams) send(datagram []byte, to relayhub.Endpoint) error {
	st := all.byName[to.Name]
	if st == nil {
		return net.ErrClosed
	}
	if st.sentAt = time.Now(); st.out.Put(datagram) {
		all.dropped++
	}
	return nil
}

// clientOf reads X-Forwarded-For from its end, for as long as the hop that wrote
// the entry is trusted. What comes before that is the client's own word.
func (cfg WebSocketConfig) clientOf(r *http.Request) netip.AddrPort {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	trusted := len(cfg.TrustedProxies) > 0
	if err != nil {
		client = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
	} else {
		trusted = cfg.trusts(client.Addr())
	}
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for i := len(hops) - 1; i >= 0 && trusted; i-- {
		text := strings.TrimSpace(hops[i])
		if ip, err := netip.ParseAddr(text); err == nil {
			client = netip.AddrPortFrom(ip, 0)
		} else if withPort, err := netip.ParseAddrPort(text); err == nil {
			client = withPort
		} else {
			break
		}
		trusted = cfg.trusts(client.Addr())
	}
	return unmapped(client)
}

func (cfg WebSocketConfig) trusts(ip netip.Addr) bool {
	return slices.ContainsFunc(cfg.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(ip.Unmap().WithZone("")) })
}

// smallBuffer limits the send buffer of the connection that is taken over.
type smallBuffer struct{ http.ResponseWriter }

func (w smallBuffer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	wslink.LimitBuffer(conn)
	return conn, buffered, err
}
