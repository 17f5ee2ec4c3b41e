//go:build !js

package browsertest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/tallygame"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/direct"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket/webrtc"
)

const frames = 90

var outage = flag.Duration("outage", 14*time.Second, "how long the page is kept from the relay")

// visit is the page in the browser, and a relay of its own.
type visit struct {
	*testing.T
	browser Tab
	gate    *gate
	ctx     context.Context // ends if the page fails
	result  chan string
	relay   *server.Server
	url     string
}

func TestTransports(t *testing.T) {
	site := Site(t, "./page")
	for name, start := range map[string]func(*testing.T) Tab{
		"Chromium": func(t *testing.T) Tab { return Chromium{Start(t)} },
		"Firefox":  func(t *testing.T) Tab { return StartFirefox(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			browser := start(t)
			for name, run := range map[string]func(*visit){
				"both conform":                            (*visit).conformance,
				"a match over WebSocket, with a freeze":   (*visit).overWebSocket,
				"a match over WebSocket, with an outage":  (*visit).throughAnOutage,
				"a match over WebRTC, the browser asks":   func(v *visit) { v.overWebRTC(0) },
				"a match over WebRTC, the browser offers": func(v *visit) { v.overWebRTC(1) },
			} {
				t.Run(name, func(t *testing.T) { run(newVisit(t, browser, site)) })
			}
		})
	}
}

func newVisit(t *testing.T, browser Tab, site http.Handler) *visit {
	r, err := server.Listen("127.0.0.1:0", server.Config{})
	require.NoError(t, err)
	handler, err := r.WebSocketHandler(server.WebSocketConfig{})
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/", site)
	mux.Handle("/relay", handler)
	mux.HandleFunc("/until-dropped", func(_ http.ResponseWriter, req *http.Request) {
		_ = tallygame.Wait(req.Context(), func() bool { return r.Stats().Links < 2 })
	})
	web := httptest.NewUnstartedServer(mux)
	v := &visit{T: t, browser: browser, relay: r, gate: &gate{Listener: web.Listener}}
	web.Listener = v.gate
	web.Start()
	v.url = web.URL
	t.Cleanup(func() { _ = r.Close(); web.Close() })
	return v
}

// gate can cut all of a listener's connections, and those that come.
type gate struct {
	net.Listener
	mu    sync.Mutex
	shut  bool
	conns []net.Conn
}

func (g *gate) Accept() (net.Conn, error) {
	conn, err := g.Listener.Accept()
	if err == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.conns = append(g.conns, conn)
		if g.shut {
			_ = conn.Close() // the server finds out
		}
	}
	return conn, err
}

func (g *gate) setShut(shut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = shut
	for _, conn := range g.conns {
		_ = conn.Close() // some are closed already
	}
}

func (v *visit) open(query string) {
	address := "ws" + strings.TrimPrefix(v.url, "http") + "/relay"
	require.NoError(v, v.browser.Open(v.url+"/?relay="+address+"&"+query))
	ctx, end := context.WithCancelCause(v.Context())
	v.ctx = ctx
	v.result = make(chan string, 1)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		result, err := v.browser.Eval(`exited.then(() => globalThis.result ?? "error: it crashed")`)
		if v.result <- result; err != nil || strings.HasPrefix(result, "error") {
			end(errors.Join(err, errors.New("the page: "+result)))
		}
	})
	v.Cleanup(waiting.Wait) // the page gives up by itself
}

func (v *visit) conformance() {
	v.open("scenario=conformance")
	assert.Equal(v, "conforms", <-v.result)
}

// native seats a UDP client and the page, the former in the given seat.
func (v *visit) native(seat relay.Seat, settings relay.Settings, scenario string) *relay.Client {
	cfg := relay.Config{Address: v.relay.Addr()}
	seated := func(c *relay.Client, err error) *relay.Client {
		require.NoError(v, err)
		v.Cleanup(func() { _ = c.Close() })
		_, err = c.WaitRoom(v.Context())
		require.NoError(v, err)
		return c
	}
	settings.Players, settings.Code = 2, "ROOM"
	client := seated(relay.Create(cfg, settings))
	if seat == 1 {
		first := client
		client = seated(relay.Join(cfg, "ROOM"))
		first.Leave()
		require.NoError(v, tallygame.Wait(v.Context(), func() bool { return first.State() == relay.StateClosed }))
	}
	v.open(fmt.Sprint("scenario=", scenario, "&code=ROOM&frames=", frames))
	return client
}

func (v *visit) finish(g *tallygame.Game) {
	sum, err := g.Finish(v.ctx, frames)
	require.NoError(v, err)
	assert.Equal(v, fmt.Sprint(sum), <-v.result)
}

// overWebSocket stops the page mid-match, until the relay has dropped its link.
func (v *visit) overWebSocket() {
	if _, is := v.browser.(*Firefox); is {
		v.Skip("Firefox runs a page's WebSockets during a synchronous request, so that does not stop it")
	}
	client := v.native(0, relay.Settings{}, "freeze")
	g, err := tallygame.Start(v.ctx, client, client)
	require.NoError(v, err)
	v.finish(g)
	assert.NotZero(v, v.relay.Stats().Reconnects)
}

// throughAnOutage keeps the page from the relay for nearly all of the default reconnect window.
func (v *visit) throughAnOutage() {
	client := v.native(0, relay.Settings{}, "match")
	g, err := tallygame.Start(v.ctx, client, client)
	require.NoError(v, err)
	require.NoError(v, g.Until(v.ctx, func() bool { return g.Verified() > 0 }))
	v.gate.setShut(true)
	ends := time.Now().Add(*outage)
	require.NoError(v, g.Until(v.ctx, func() bool { return time.Now().After(ends) }))
	v.gate.setShut(false)
	require.NoError(v, g.Until(v.ctx, func() bool { return v.relay.Stats().Reconnects > 0 }))
	v.Logf("back %v after an outage of %v", time.Since(ends).Round(10*time.Millisecond), *outage)
	v.finish(g)
}

// overWebRTC shuts the relay down before the first frame.
func (v *visit) overWebRTC(seat relay.Seat) {
	client := v.native(seat, relay.Settings{Direct: true}, "match")
	sock, err := direct.Wrap(client, webrtc.Config{AllowIP: netip.Addr.IsLoopback})
	require.NoError(v, err)
	defer func() { assert.NoError(v, sock.Close()) }()
	g, err := tallygame.Start(v.ctx, client, sock)
	require.NoError(v, err)
	err = tallygame.Wait(v.ctx, func() bool { return sock.PeerErr(1-seat) == nil })
	require.NoError(v, err, sock.PeerErr(1-seat))
	require.NoError(v, v.relay.Close())
	v.finish(g)
	assert.Zero(v, v.relay.Stats().Packets)
}
