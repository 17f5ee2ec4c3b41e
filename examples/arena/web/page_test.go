//go:build !js

package main

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

const patience = 2 * time.Minute

// tab is the page in Chromium, used as a visitor would.
type tab struct {
	*testing.T
	ctx context.Context
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	require.NoError(p, chromedp.Do(p.ctx, steps...))
}

func (p tab) eval(expression string) string {
	p.Helper()
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(p, err)
	return text
}

// until waits for a condition, and gives up if the page shows an error first.
func (p tab) until(condition string) {
	p.Helper()
	outcome, err := chromedp.Run(p.ctx, chromedp.Poll[string](
		`(`+condition+`) ? "met" : document.querySelector("#menu:not([hidden]) .error")?.textContent`,
		chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(patience)))
	if err != nil || outcome != "met" {
		require.FailNow(p, "not met: "+condition, "%v\n%s", err, p.eval("document.body.innerText"))
	}
}

func element(id string) string { return fmt.Sprintf("document.getElementById(%q)", id) }

func (p tab) text(id string) string { return p.eval(element(id) + ".textContent") }

// shows waits for an element's text to match a pattern, and returns the text.
func (p tab) shows(id, pattern string) string {
	p.Helper()
	p.until(fmt.Sprintf("/%s/.test(%s.textContent)", pattern, element(id)))
	return p.text(id)
}

// exceeds waits for a figure of the HUD to pass a value.
func (p tab) exceeds(id string, value int) {
	p.Helper()
	p.until(fmt.Sprintf("parseInt(%s.textContent) > %d", element(id), value))
}

func (p tab) open(url string) {
	p.Helper()
	p.do(chromedp.EmulateViewport(320, 480), chromedp.Navigate(url)) // small, since painting is in software
	p.until("!" + element("choices") + ".disabled")
}

// another opens a tab of the same browser, and returns it and what closes it.
func (p tab) another() (tab, func()) {
	ctx, closeTab := chromedp.NewContext(p.ctx)
	opened := tab{p.T, ctx}
	opened.do(chromedp.Navigate("about:blank"))
	opened.front()
	return opened, closeTab
}

func (p tab) front() {
	_, err := chromedp.Call(p.ctx, page.BringToFront, cdp.Empty{})
	require.NoError(p, err)
}

func (p tab) inView(id string) bool {
	return p.eval("(r => r.top >= 0 && r.bottom <= innerHeight)("+element(id)+".getBoundingClientRect())") == "true"
}

func (p tab) click(selector string) {
	p.Helper()
	p.do(chromedp.Click(selector))
}

// hold presses a key, and does not release it.
func (p tab) hold(code string) {
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Code: code})
	require.NoError(p, err)
}

func (p tab) slide(id string, value int) {
	p.eval(fmt.Sprintf(`(%[1]s.value = %[2]d, %[1]s.dispatchEvent(new Event("input", {bubbles: true})))`, element(id), value))
}

// hide freezes the tab as Chromium does a hidden one: no frames, timers or messages.
func (p tab) hide(d time.Duration) {
	p.Helper()
	set := func(state page.SetWebLifecycleStateState, shown bool) {
		_, err := chromedp.Call(p.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: shown})
		require.NoError(p, err)
		_, err = chromedp.Call(p.ctx, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: state})
		require.NoError(p, err)
	}
	p.eval(`document.onfreeze = () => globalThis.frozenWhile = document.visibilityState`)
	set(page.SetWebLifecycleStateStateFrozen, false)
	time.Sleep(d) // this is the outage, and waits for nothing
	set(page.SetWebLifecycleStateStateActive, true)
	require.Equal(p, "hidden", p.eval("globalThis.frozenWhile"))
}

func (p tab) choose(id, value string) {
	p.eval(fmt.Sprintf(`(%[1]s.value = %[2]q, %[1]s.dispatchEvent(new Event("change", {bubbles: true})))`, element(id), value))
}

// offers waits for the menu to show a failure, and returns it and the next step.
func (p tab) offers() (trouble, step string) {
	p.Helper()
	p.until("!" + element("next") + ".hidden")
	return p.text("status"), p.text("next")
}

// touch holds a finger on each element, at so many of its widths from its left. With none, it lifts them.
func (p tab) touch(fingers map[string]float64) {
	p.Helper()
	event := input.DispatchTouchEventParams{Type: input.DispatchTouchEventTypeTouchEnd, TouchPoints: []*input.TouchPoint{}}
	for id, across := range fingers {
		var point input.TouchPoint
		_, err := fmt.Sscan(p.eval(fmt.Sprintf("(r => `${r.x + %v * r.width} ${r.y + r.height / 2}`)(%s.getBoundingClientRect())", across, element(id))), &point.X, &point.Y)
		require.NoError(p, err)
		point.ID = new(float64(len(event.TouchPoints) + 1))
		event.Type, event.TouchPoints = input.DispatchTouchEventTypeTouchStart, append(event.TouchPoints, &point)
	}
	_, err := chromedp.Call(p.ctx, input.DispatchTouchEvent, event)
	require.NoError(p, err)
}
