package server

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"sync"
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
	// Origins are the sites whose pages may connect, besides the relay's own host. Each is
	// [scheme://][*.]host[:port], as in "game.example.com" or "https://*.example.com".
	// Without a port it matches only the scheme's default, so "localhost" does not admit
	// a page at localhost:8000; ":*" matches any other. "*" alone admits every site.
	// A native client has no origin, and is let in.
	Origins []string
	// TrustedProxies are those whose X-Forwarded-For header names the client, as it
	// then must. With any, a proxy on a Unix socket is trusted too. Requests through
	// another proxy on this machine or its private network are refused, and that is
	// logged, since all their players would share one address's bans and limits.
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
	patterns, err := originPatterns(cfg.Origins)
	if err != nil {
		return nil, err
	}
	cfg.TrustedProxies = slices.Clone(cfg.TrustedProxies)
	for _, proxy := range cfg.TrustedProxies {
		if !proxy.IsValid() {
			return nil, fmt.Errorf("relay server: a trusted proxy is an %v", proxy)
		}
	}
	var logOnce sync.Once
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead { // a page asks whether we are back
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.WriteHeader(http.StatusNoContent)
			return
		}
		client, err := cfg.clientOf(r)
		if err != nil {
			logOnce.Do(func() { s.cfg.Logger.Error("WebSocket clients are being refused", "error", err) })
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		s.serveStream(w, r, client, patterns)
	}), nil
}

func (s *Server) serveStream(w http.ResponseWriter, r *http.Request, client netip.AddrPort, origins []string) {
	st, status, refusal := s.addStream(client)
	if st == nil {
		http.Error(w, refusal, status)
		return
	}
	defer s.removeStream(st)
	conn, err := websocket.Accept(smallBuffer{w}, r, &websocket.AcceptOptions{
		Subprotocols: []string{relaydial.Subprotocol}, OriginPatterns: origins,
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
	case all.byAddress[at.Source()]/2 >= s.limits.LinksPerAddress:
		return nil, http.StatusTooManyRequests, "this address has too many connections to the relay"
	case all.byName == nil:
		all.byName, all.byAddress = map[string]*stream{}, map[relayhub.Endpoint]int{}
	}
	all.serial++
	at.Name = streamPrefix + strconv.FormatUint(all.serial, 10)
	st = &stream{at: at, out: wslink.NewOutbox(), sentAt: time.Now()}
	all.byName[at.Name] = st
	all.byAddress[at.Source()]++
	s.work.Add(1)
	return st, 0, ""
}

func (s *Server) removeStream(st *stream) {
	defer s.work.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.streams.byName, st.at.Name)
	source := st.at.Source()
	s.streams.byAddress[source]--
	if s.streams.byAddress[source] == 0 {
		delete(s.streams.byAddress, source)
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
	st.sentAt = time.Now()
	if st.out.Put(datagram) {
		all.dropped++
	}
	return nil
}

// smallBuffer limits the send buffer of the connection that is taken over.
type smallBuffer struct{ http.ResponseWriter }

func (w smallBuffer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	wslink.LimitBuffer(conn)
	return conn, buffered, err
}
