//go:build !js

package main

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/internal/testing/browsertest"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket/webrtc"
)

// fox is the page in Firefox.
type fox struct {
	*testing.T
	*browsertest.Firefox
}

// until waits for a condition, and fails if the page shows an error first.
func (p fox) until(condition string) {
	p.Helper()
	outcome, err := p.Eval(fmt.Sprintf(`new Promise(end => {
		setTimeout(() => end(document.body.innerText), %d);
		setInterval(() => {
			if (%s) end("met");
			if (document.querySelector("#menu:not([hidden]) .error")) end(document.body.innerText);
		}, 50);
	})`, patience.Milliseconds(), condition))
	require.NoError(p, err)
	require.Equal(p, "met", outcome, condition)
}

func (p fox) click(id string) {
	p.Helper()
	_, err := p.Eval(element(id) + ".click()")
	require.NoError(p, err)
}

// threeKinds has Chromium, Firefox and a native player in one match: through the relay, and then past it.
func (s site) threeKinds(p tab) {
	f := fox{p.T, browsertest.StartFirefox(p.T)}
	for _, route := range []string{"relay", "direct"} {
		cfg := client.Config{Options: room(relay.Settings{Players: 3})}
		if route == "direct" {
			cfg.WebRTC = &webrtc.Config{AllowIP: netip.Addr.IsLoopback}
		}
		host := s.guest(p.T, cfg)
		p.open(s.url + "?room=" + host.code())
		require.NoError(p, f.Open(s.url+"?room="+host.code()))
		f.until("!" + element("choices") + ".disabled")
		if route == "direct" {
			p.click("#direct")
			f.click("direct")
		}
		p.click("#join")
		f.click("autopilot")
		f.click("join")

		p.shows("route", "^"+route+"$")
		f.until(element("route") + `.textContent == "` + route + `"`)
		var frame int
		host.until(func(v client.View) bool { return v.World != nil })
		host.do(func(c *client.Client) { frame = max(int(c.View().World.Frame), quietUntil) })
		p.exceeds("verified", frame)
		f.until(fmt.Sprintf("parseInt(%s.textContent) > %d", element("verified"), frame))
		host.do(func(c *client.Client) { assert.Positive(p, c.View().Net.Verified) })

		f.click("leave")
		p.click("#leave")
		p.shows("status", "^You have left the match")
		f.until(element("status") + `.textContent.startsWith("You have left the match")`)
	}
}
