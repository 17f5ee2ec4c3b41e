// Command page is the browser's side of the transports' tests. The page's query
// names a scenario, and the global "result" gets its outcome.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"strconv"
	"syscall/js"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/tallygame"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/direct"
	_ "github.com/rollback/rollback/relay/websocket"
	"github.com/rollback/rollback/socket/sockettest"
	"github.com/rollback/rollback/socket/webrtc"
)

var loopback = webrtc.Config{AllowIP: netip.Addr.IsLoopback}

func query(name string) string {
	return js.Global().Get("URLSearchParams").New(js.Global().Get("location").Get("search")).Call("get", name).String()
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	before := runtime.NumGoroutine()
	scenarios := map[string]func(context.Context, relay.Config) (string, error){"match": match, "freeze": match, "conformance": conformance}
	result, err := scenarios[query("scenario")](ctx, relay.Config{Address: query("relay")})
	// The runtime keeps one goroutine for the browser's events.
	if err == nil && tallygame.Wait(ctx, func() bool { return runtime.NumGoroutine() <= before+1 }) != nil {
		stacks := make([]byte, 1<<16)
		err = fmt.Errorf("goroutines were left behind: %s", stacks[:runtime.Stack(stacks, true)])
	}
	if err != nil {
		result = "error: " + err.Error()
	}
	js.Global().Set("result", result)
}

// match plays in a room. Where direct play is allowed, it first waits for the
// test to take the relay away.
func match(ctx context.Context, cfg relay.Config) (string, error) {
	frames, err := strconv.Atoi(query("frames"))
	if err != nil {
		return "", err
	}
	client, err := relay.Join(cfg, query("code"))
	if err != nil {
		return "", err
	}
	sock, err := direct.Wrap(client, loopback)
	if err != nil {
		return "", err
	}
	g, err := tallygame.Start(ctx, client, sock)
	if room, _ := client.Room(); err == nil && room.Direct {
		err = tallygame.Wait(ctx, func() bool { return client.State() == relay.StateClosed })
	}
	if err == nil && query("scenario") == "freeze" {
		err = g.Until(ctx, func() bool { return g.Verified() > 0 })
		freeze()
	}
	if err != nil {
		return "", err
	}
	sum, err := g.Finish(ctx, rollback.Frame(frames))
	return fmt.Sprint(sum), errors.Join(err, sock.Close(), client.Close())
}

// freeze stops the whole page until the relay has dropped its link.
func freeze() {
	request := js.Global().Get("XMLHttpRequest").New()
	request.Call("open", "GET", "/until-dropped", false)
	request.Call("send")
}

func conformance(ctx context.Context, cfg relay.Config) (string, error) {
	return "conforms", errors.Join(checkWebSocket(ctx, cfg), checkWebRTC(ctx))
}

func checkWebSocket(ctx context.Context, cfg relay.Config) error {
	a, err := relay.Create(cfg, relay.Settings{Players: 2})
	if err != nil {
		return err
	}
	room, err := a.WaitRoom(ctx)
	if err != nil {
		return err
	}
	b, err := relay.Join(cfg, room.Code)
	if err == nil {
		_, err = b.WaitRoom(ctx)
	}
	if err != nil {
		return err
	}
	return sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: "seat-0", AddrB: "seat-1", Timeout: time.Minute})
}

func checkWebRTC(ctx context.Context) error {
	a, errA := webrtc.New(loopback)
	b, errB := webrtc.New(loopback)
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	offer, err := a.Offer(ctx, "b")
	if err != nil {
		return err
	}
	answer, err := b.Answer(ctx, "a", offer)
	if err == nil {
		err = a.Accept("b", answer)
	}
	if err == nil {
		err = tallygame.Wait(ctx, func() bool {
			return !errors.Is(a.PeerErr("b"), webrtc.ErrConnecting) && !errors.Is(b.PeerErr("a"), webrtc.ErrConnecting)
		})
	}
	if err = errors.Join(err, a.PeerErr("b"), b.PeerErr("a")); err != nil {
		return fmt.Errorf("%w, after the offer %q", err, offer)
	}
	return sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: "a", AddrB: "b", Timeout: time.Minute})
}
