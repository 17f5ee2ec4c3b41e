//go:build !js

package browsertest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/tallygame"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/direct"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket/webrtc"
)

const frames = 90

// visit is the page in the browser, and a relay of its own.
type visit struct {
	*testing.T
	browser context.Context
	ctx     context.Context // ends if the page fails
	result  chan string
	relay   *server.Server
	url     string
}

func TestTransportsInChromium(t *testing.T) {
	browser := Start(t)
	site := Site(t, "./page")
	for name, run := range map[string]func(*visit){
		"both conform":                            (*visit).conformance,
		"a match over WebSocket, with a freeze":   (*visit).overWebSocket,
		"a match over WebRTC, the browser asks":   func(v *visit) { v.overWebRTC(0) },
		"a match over WebRTC, the browser offers": func(v *visit) { v.overWebRTC(1) },
	} {
		t.Run(name, func(t *testing.T) { run(newVisit(browser, t, site)) })
	}
}

func newVisit(browser context.Context, t *testing.T, site http.Handler) *visit {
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
	web := httptest.NewServer(mux)
	t.Cleanup(func() { _ = r.Close(); web.Close() })
	return &visit{T: t, browser: browser, relay: r, url: web.URL}
}

func (v *visit) open(query string) {
	address := "ws" + strings.TrimPrefix(v.url, "http") + "/relay"
	require.NoError(v, chromedp.Do(v.browser, chromedp.Navigate(v.url+"/?relay="+address+"&"+query)))
	ctx, end := context.WithCancelCause(v.browser)
	v.ctx = ctx
	v.result = make(chan string, 1)
	go func() {
		result, err := chromedp.Run(v.browser,
			chromedp.Evaluate[string](`exited.then(() => globalThis.result ?? "error: it crashed")`, chromedp.EvalAwaitPromise))
		if v.result <- result; err != nil || strings.HasPrefix(result, "error") {
			end(errors.Join(err, errors.New("the page: "+result)))
		}
	}()
	v.Cleanup(func() { end(nil) })
}

func (v *visit) conformance() {
	v.open("scenario=conformance")
	assert.Equal(v, "conforms", <-v.result)
}

// native seats a UDP client and the page, the former in the given seat.
func (v *visit) native(seat relay.Seat, settings relay.Settings) *relay.Client {
	cfg := relay.Config{Address: v.relay.Addr()}
	seated := func(c *relay.Client, err error) *relay.Client {
		require.NoError(v, err)
		v.Cleanup(func() { _ = c.Close() })
		_, err = c.WaitRoom(v.browser)
		require.NoError(v, err)
		return c
	}
	settings.Players, settings.Code = 2, "ROOM"
	client := seated(relay.Create(cfg, settings))
	if seat == 1 {
		first := client
		client = seated(relay.Join(cfg, "ROOM"))
		first.Leave()
		require.NoError(v, tallygame.Wait(v.browser, func() bool { return first.State() == relay.StateClosed }))
	}
	v.open(fmt.Sprint("scenario=match&code=ROOM&frames=", frames))
	return client
}

func (v *visit) finish(g *tallygame.Game) {
	sum, err := g.Finish(v.ctx, frames)
	require.NoError(v, err)
	assert.Equal(v, fmt.Sprint(sum), <-v.result)
}

// overWebSocket stops the page mid-match, until the relay has dropped its link.
func (v *visit) overWebSocket() {
	client := v.native(0, relay.Settings{})
	g, err := tallygame.Start(v.ctx, client, client)
	require.NoError(v, err)
	require.NoError(v, g.Until(v.ctx, func() bool { return g.Verified() > 0 }))
	frozen := make(chan error, 1)
	go func() {
		_, err := chromedp.Run(v.browser, chromedp.Evaluate[int](
			`{ const r = new XMLHttpRequest(); r.open("GET", "/until-dropped", false); r.send(); r.status }`))
		frozen <- err
	}()
	require.NoError(v, tallygame.Wait(v.ctx, func() bool { return v.relay.Stats().Links < 2 }))
	v.finish(g)
	require.NoError(v, <-frozen)
	assert.NotZero(v, v.relay.Stats().Reconnects)
}

// overWebRTC shuts the relay down before the first frame.
func (v *visit) overWebRTC(seat relay.Seat) {
	client := v.native(seat, relay.Settings{Direct: true})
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
