//go:build !js

package main

import (
	"bufio"
	"errors"
	"io"
	"net/netip"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/internal/testing/browsertest"
	"github.com/rollback/rollback/internal/testing/proctest"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket/webrtc"
)

// site is the running command, and the terminal game to play against it.
type site struct{ url, relay, arena string }

func startSite(t *testing.T) site {
	printed, out := io.Pipe()
	served := make(chan error, 1)
	go func() {
		served <- serve(t.Context(), "127.0.0.1:0", out)
		_ = out.Close()
	}()
	t.Cleanup(func() { assert.NoError(t, <-served) })
	var text string
	addresses := regexp.MustCompile(`(?s)play at (\S+).*--relay (\S+)`)
	for lines := bufio.NewScanner(printed); !addresses.MatchString(text); text += lines.Text() + "\n" {
		require.True(t, lines.Scan(), "it printed no addresses")
	}
	found := addresses.FindStringSubmatch(text)
	return site{url: found[1], relay: found[2], arena: proctest.Build(t, "..")}
}

func TestThePageInChromium(t *testing.T) {
	// Only a browser's front tab runs, so it takes two to test beside the hidden one.
	first, second := browsertest.Start(t), browsertest.Start(t)
	s := startSite(t)

	var waiting sync.WaitGroup
	defer t.Run("Firefox plays it and a process", func(t *testing.T) { s.threeKinds(tab{t, first}) })
	defer waiting.Wait()
	waiting.Go(func() {
		t.Run("a tab that is hidden for 10 s finishes its match with a process", func(t *testing.T) { s.hidden(tab{t, first}) })
		t.Run("with an arbiter a hidden tab pauses nobody", func(t *testing.T) { s.hiddenFromArbiter(tab{t, first}) })
		t.Run("strangers meet, choose, chat and play again", func(t *testing.T) { s.rematch(tab{t, first}) })
		t.Run("a page drops into a process's open world, and pauses it", func(t *testing.T) { s.droppingIn(tab{t, first}) })
		t.Run("a closed tab gets its seat back with no Web Locks, as over plain http", func(t *testing.T) {
			s.returning(tab{t, first}, "delete Navigator.prototype.locks")
		})
	})
	t.Run("a host is joined directly, steers, and rejoins on a reload", func(t *testing.T) { s.hosting(tab{t, second}) })
	t.Run("a link to a full room offers to watch, and a spectator reloads", func(t *testing.T) { s.watching(tab{t, second}) })
	t.Run("a host keeps its room without timers", func(t *testing.T) { s.throttled(tab{t, second}) })
	t.Run("a closed tab gets its seat back, and a live one keeps it", func(t *testing.T) { s.returning(tab{t, second}, "") })
	t.Run("a match that dies with its only tab goes on from the autosave", func(t *testing.T) { s.goingOn(tab{t, second}) })
	t.Run("a phone steers by touch", func(t *testing.T) { s.touching(tab{t, second}) })
	t.Run("a lone visitor plays a bot", func(t *testing.T) { s.alone(tab{t, second}) })
}

func (s site) hidden(p tab) {
	rival := proctest.Start(p.T, s.arena, "host", "--relay", s.relay, "--bot", "--frames", "270")
	p.open(s.url + "?room=" + rival.Expect(`^room (\w+)$`)[1])
	p.do(chromedp.SendKeys("#name", "PAGE"))
	p.click("#autopilot")
	p.click("#join")
	rival.Expect(`^frame \d+ `)
	p.hide(10 * time.Second)

	result := p.shows("status", `^verified frame 270 checksum \w{16}$`)
	assert.Equal(p, rival.Succeed(), result)
	assert.Regexp(p, `(?s)Paused for PAGE\n.*The match goes on\n`, rival.Output())
	assert.NotRegexp(p, "desync|is back at frame", rival.Output(), "no state is lost")
}

func (s site) hiddenFromArbiter(p tab) {
	rival := s.guest(p.T, client.Config{Options: room(relay.Settings{Players: 2, Arbiter: true})})
	p.open(s.url + "?room=" + rival.code())
	p.click("#join")
	p.exceeds("verified", 0)
	assert.Equal(p, "true", p.eval(element("arbiter")+".checked"))
	p.hide(4 * time.Second)

	var frame int
	rival.do(func(c *client.Client) { frame = int(c.View().World.Frame) })
	p.exceeds("verified", frame)
	rival.until(func(v client.View) bool { return !v.World.Ships[1].Away })
	rival.do(func(c *client.Client) { assert.Zero(p, c.View().Net.Pauses) })
	p.click("#leave")
	p.shows("status", "^You have left the match")
}

func (s site) hosting(p tab) {
	p.open(s.url)
	p.click("#direct")
	p.click("#host")
	code := p.shows("room-code", `\w`)
	assert.Equal(p, s.url+"?room="+code, p.eval(element("link")+".value"))

	p.hold("KeyD")
	guest := s.guest(p.T, client.Config{Role: client.Join, Code: code, WebRTC: &webrtc.Config{AllowIP: netip.Addr.IsLoopback}})
	p.shows("seats", "<b>GUEST") // as text
	p.shows("route", "^direct$")
	guest.until(func(v client.View) bool { return v.World != nil && v.World.Frame > quietUntil })
	moved := guest.hostAt.Sub(rules.New(2, 0, 0).Ships[0].Pos)
	assert.Greater(p, moved.X, det.One)
	assert.Zero(p, moved.Y)

	p.do(chromedp.Reload())
	p.until(element("menu") + ".hidden")
	p.do(chromedp.Reload()) // while it connects
	p.exceeds("verified", 0)
	guest.until(func(v client.View) bool { return v.Phase == play.Playing && !v.World.Ships[0].Away })
	p.click("#leave")
	p.shows("status", "^You have left the match")
	assert.Empty(p, p.text("seats")+p.text("verified"), "the menu has nothing of the match")
	guest.until(func(v client.View) bool { return v.World.Ships[0].Away })
}

func (s site) alone(p tab) {
	p.open(s.url)
	p.click("#join")
	assert.Contains(p, p.text("status"), "code")
	p.do(chromedp.SendKeys("#code", "NOWHERE"))
	p.click("#join")
	p.shows("status", "^There is no room with that code")

	p.slide("delay", 300)
	p.click("#solo")
	p.exceeds("rollbacks", 0)
	p.exceeds("ping", 250)
	assert.Equal(p, "1 frame", p.text("input-delay"))

	p.hold("KeyP")
	p.shows("title", "^PAUSED$")
	p.shows("pause", "^Resume$")
	p.click("#pause")
	p.shows("pause", "^Pause$")

	p.click("#netcode label:last-child")
	p.exceeds("input-delay", 2)
	assert.Equal(p, "0/s", p.text("rollbacks"))

	p.slide("delay", 40)
	p.click("#netcode label:first-child")
	p.choose("dropouts", "bot")
	p.exceeds("stalls", 10)
	p.click("#arbiter")
	p.shows("route", "^arbiter$")
	p.exceeds("late", 10)
	p.shows("standing", "BOT1 has a bad line")
	assert.Equal(p, "true", p.eval(element("news")+".offsetHeight < "+element("field")+".offsetHeight / 8"))
	p.exceeds("verified", 0)

	p.click("#netcode label:last-child")
	p.click("#leave")
	p.shows("status", "^You have left")
	assert.Equal(p, "300,rollback,false,nobody", p.eval(`[delay.value, netcode.querySelector(":checked").value, arbiter.checked, dropouts.value]`),
		"what practice has changed ends with it")
}

func room(s relay.Settings) play.Options { return play.Options{Room: s} }

// quietUntil is a frame after the countdown, and before the first drone.
const quietUntil = 140

// guest is a native player that sits still, and that the test can look into.
type guest struct {
	t      *testing.T
	mu     sync.Mutex
	client *client.Client
	hostAt det.Vec2 // the host's ship, up to the frame quietUntil
}

func (s site) guest(t *testing.T, cfg client.Config) *guest {
	cfg.Relay, cfg.Name, cfg.Dir = s.relay, "<b>GUEST", os.DevNull
	cfg.Pilot = func(*rules.World, int) rules.Input { return rules.Input{} }
	c, err := client.Open(cfg)
	require.NoError(t, err)
	g := &guest{t: t, client: c}
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for ticks := time.Tick(time.Second / rules.FPS); t.Context().Err() == nil; <-ticks {
			g.mu.Lock()
			c.Tick()
			if w := c.View().World; w != nil && w.Frame <= quietUntil {
				g.hostAt = w.Ships[0].Pos
			}
			g.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		ticking.Wait()
		assert.NoError(t, errors.Join(c.Err(), c.Close()))
	})
	return g
}

func (g *guest) until(met func(client.View) bool) {
	g.t.Helper()
	require.Eventually(g.t, func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return met(g.client.View())
	}, patience, 10*time.Millisecond)
}

func (g *guest) do(act func(*client.Client)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	act(g.client)
}

func (g *guest) code() (code string) {
	g.until(func(v client.View) bool {
		code = v.Code
		return code != ""
	})
	return code
}
