//go:build !js

package main

import (
	"strings"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

const markup = `<img src=x onerror="document.title='run'">`

func (s site) rematch(p tab) {
	stranger := s.guest(p.T, client.Config{Options: room(relay.Settings{Players: 2}), Role: client.Quick, Rounds: 1})
	code := stranger.code()
	stranger.do(func(c *client.Client) { c.SetReady(false) })
	p.open(s.url)
	p.click("#browse")
	p.shows("rooms", "<b>GUEST1 of 2 seats free")
	p.choose("ship", "dart")
	p.choose("rounds", "1")
	p.click("#autopilot")
	p.click("#quick")
	p.shows("room-code", code)

	p.choose("lobby-ship", "wing")
	p.do(chromedp.SendKeys("#draft", "what a wax day\r"))
	stranger.until(func(v client.View) bool {
		return v.Hulls[1] == scene.Wing && len(v.Chat) == 1 && v.Chat[0].Text == "what a wax day"
	})
	stranger.do(func(c *client.Client) {
		c.Send(markup)
		c.SetReady(true)
	})
	assert.Equal(p, "Player 2 what a wax day<b>GUEST "+markup, p.shows("lines", "img"))

	p.until(element("lobby") + ".hidden")
	assert.Equal(p, "BODY", p.eval("document.activeElement.tagName"), "the keys are the ship's once the match starts")

	p.shows("detail", "^Player 2 won the match")
	p.do(chromedp.Reload())
	p.shows("detail", "^Player 2 won the match")
	p.shows("lines", "^Player 2 what a wax day<b>GUEST <img")
	p.click("#autopilot")
	p.shows("ready", "^Rematch$")
	p.click("#ready")
	stranger.do(func(c *client.Client) { c.SetReady(true) })
	p.exceeds("verified", 0)

	stranger.do((*client.Client).Leave)
	p.shows("standing", "^<b>GUEST leftNobody else")
	p.click("#to-lobby")
	p.shows("seats", "waiting")
	p.shows("title", "LOOKING FOR PLAYERS")
	p.shows("detail", "2 players, arbitrated rollback, rounds to win: 1")
	assert.Equal(p, "Arena", p.eval("document.title"))
	p.click("#leave")
	p.shows("status", "^You have left the room")
}

func (s site) droppingIn(p tab) {
	resident := s.guest(p.T, client.Config{Options: room(relay.Settings{Players: rules.MaxPlayers, Open: true}), Role: client.Quick})
	resident.until(func(v client.View) bool { return v.World != nil && v.World.Frame > 10 })
	p.open(s.url)
	p.click("#world")
	p.shows("room-code", resident.code())
	resident.until(func(v client.View) bool { return !v.World.Ships[1].Away })

	p.click("#pause")
	p.shows("pause", "Resume")
	resident.until(func(client.View) bool {
		_, paused := resident.client.PausedBy()
		return paused
	})
	resident.do((*client.Client).TogglePause)
	p.shows("pause", "Pause")
	p.click("#leave")
	resident.until(func(v client.View) bool { return v.World.Ships[1].Away })
}

func (s site) watching(p tab) {
	code := s.guest(p.T, client.Config{Options: room(relay.Settings{Players: 1, Arbiter: true})}).code()
	p.open(s.url)
	p.do(chromedp.SendKeys("#code", "join me! "+s.url+"?room="+code+"&from=chat\r"))
	trouble, step := p.offers()
	assert.Regexp(p, "^That (room is full|match has begun without you).$", trouble)
	require.Equal(p, "Watch instead", step)
	p.click("#next")
	p.exceeds("verified", 0)
	p.do(chromedp.Reload())
	p.exceeds("verified", 0)
	assert.Equal(p, code, p.text("room-code"))
	assert.Empty(p, p.text("late"), "a spectator cannot know")
	p.click("#leave")
	p.shows("status", "^You have left the match")
}

// touching also has a rival who does not take up direct play.
func (s site) touching(p tab) {
	p.open(s.url)
	p.do(chromedp.EmulateViewport(360, 640, chromedp.EmulateMobile, chromedp.EmulateTouch), chromedp.Reload())
	p.until("!" + element("choices") + ".disabled")
	p.click("#join")
	p.shows("status", "^Type the room's code")
	assert.True(p, p.inView("status"))
	p.do(chromedp.Navigate(s.url + "?room=SOMEWHERE"))
	p.shows("status", "^You are invited")
	assert.True(p, p.inView("status") && p.inView("name") && p.inView("join"))

	p.click("#direct")
	p.click("#host")
	p.shows("ready", "Not yet")
	assert.Equal(p, "44", p.eval(`Math.min(...[...document.querySelectorAll("button, select")].map(e => e.offsetHeight || Infinity))`))
	guest := s.guest(p.T, client.Config{Role: client.Join, Code: p.shows("room-code", `\w`)})
	p.until("!" + element("touch") + ".hidden && " + element("banner") + ".hidden")
	assert.Equal(p, "true", p.eval("document.documentElement.scrollWidth <= 360"))

	p.eval("scrollTo(0, 0)")
	p.touch(map[string]float64{"stick": .95, "touch-fire": .5})
	start := rules.New(2, 0, 0).Ships[0].Pos
	guest.until(func(v client.View) bool {
		return v.World != nil && v.World.Ships[0].Pos.X > start.X+4*det.One && v.World.Ships[0].Energy < rules.MaxEnergy
	})
	p.touch(nil)
	guest.until(func(v client.View) bool { return v.World.Ships[0].Energy == rules.MaxEnergy })
	p.shows("standing", "<b>GUEST is reached through the relay: the peer has not taken up direct play")
	p.click("#leave")
	p.shows("status", "^You have left the match")
}

// returning has two tabs of one browser in a match, and closes one of them. Each of its pages starts with a script.
func (s site) returning(p tab, script string) {
	prepare := func(t tab) {
		_, err := chromedp.Call(t.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
		require.NoError(t, err)
	}
	code := s.guest(p.T, client.Config{Options: room(relay.Settings{Players: 3, Arbiter: true})}).code()
	link := s.url + "?room=" + code
	join := func(t tab) {
		prepare(t)
		t.open(link)
		t.shows("status", "^You are invited") // and not given a live tab's seat
		t.do(chromedp.SendKeys("#name", "Bo"))
		t.click("#join")
		t.shows("room-code", code)
	}
	join(p)
	assert.Equal(p, "true", p.eval(element("bot-line")+".disabled"))
	japanese := strings.Repeat("界", 170)
	p.eval(element("draft") + ".value = '" + japanese + "'")
	p.do(chromedp.SendKeys("#draft", "x\r")) // for which the box has no room
	p.shows("lines", "^Bo "+japanese+"$")

	const ownName = `document.querySelector(".self .name")?.textContent`
	second, closeSecond := p.another()
	join(second)
	second.exceeds("verified", 0)
	closeSecond()
	third, closeThird := p.another()
	defer closeThird()
	prepare(third)
	third.open(link)
	third.exceeds("verified", 0)
	assert.Equal(p, "Bo (2)", third.eval(ownName))

	third.hold("KeyT")
	third.hold("Escape")
	third.hold("Escape")
	third.until("!" + element("confirm") + ".hidden")
	third.hold("Escape")
	third.until(element("confirm") + ".hidden && " + element("menu") + ".hidden")
	third.hold("Escape")
	third.do(chromedp.KeyEvent("y"))
	third.shows("status", "^You have left the match")
	assert.Equal(p, "false", third.eval(element("arbiter")+".checked"), "the room's choices end with it")
	closeThird()

	p.front()
	p.exceeds("verified", 0)
	assert.Equal(p, "Bo", p.eval(ownName))
	p.click("#leave")
	p.shows("status", "^You have left the match")
}

func (s site) goingOn(p tab) {
	p.open(s.url)
	p.click("#host")
	p.shows("ready", "Not yet")
	p.click("#start")
	p.exceeds("verified", 120)
	p.eval(`Object.keys(localStorage).filter(key => key.endsWith(".save")).forEach(key => localStorage.removeItem(key))`)
	p.until(`Object.keys(localStorage).some(key => key.endsWith(".save"))`)
	p.do(chromedp.Reload())
	p.shows("detail", "You can also go on")
	p.click("#go-on")
	p.shows("detail", "will go on from a save")
	p.click("#start")
	assert.Greater(p, len(p.shows("verified", `\d`)), 2, "the first frame that it shows is past that")
	p.click("#leave")
	p.shows("status", "^You have left the match")
	p.until(`!Object.keys(localStorage).some(key => key.endsWith(".save"))`)
}

// holdTimers makes a page's timers and frames behave, from hold() on, as in a tab that
// has been hidden for long.
const holdTimers = `
let held = false, frames = [];
const timeout = setTimeout, nextFrame = requestAnimationFrame;
setTimeout = (f, ms, ...args) => timeout(f, held ? Math.max(ms, 60000) : ms, ...args);
requestAnimationFrame = f => held ? frames.push(f) : nextFrame(f);
globalThis.hold = on => {
  held = on;
  Object.defineProperty(document, "hidden", { value: on, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
  frames.splice(0).forEach(f => nextFrame(f));
};`

func (s site) throttled(p tab) {
	script, err := chromedp.Call(p.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: holdTimers})
	require.NoError(p, err)
	p.open(s.url)
	_, err = chromedp.Call(p.ctx, page.RemoveScriptToEvaluateOnNewDocument, page.RemoveScriptToEvaluateOnNewDocumentParams(script))
	require.NoError(p, err)
	p.click("#host")
	code := p.shows("room-code", `\w`)
	p.shows("ready", "Not yet")
	p.eval("hold(true)")
	since := time.Now() // the outage must outlast the seat, and a browser has no virtual clock
	friend := s.guest(p.T, client.Config{Role: client.Join, Code: code})
	friend.until(func(v client.View) bool {
		return v.Phase != play.Connecting && (v.Phase != play.Lobby || time.Since(since) > relaywire.LinkTimeout+relaywire.SeatHold+time.Second)
	})
	friend.do(func(c *client.Client) {
		require.Equal(p, play.Lobby, c.View().Phase, "the match waits for a host who is not looking")
		require.NotEqual(p, play.Vacant, c.View().Seats[0].Presence)
	})
	p.eval("hold(false)")
	p.exceeds("verified", 0)
	p.click("#leave")
	p.shows("status", "^You have left the match")
}
