//go:build !js

package browsertest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
)

// preferences keep Firefox on loopback: it resolves no name, and its proxy for any other address is nobody.
// Without the permissions, a page is shown only the address of the default route.
const preferences = `
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 1);
user_pref("network.proxy.socks", "127.0.0.1");
user_pref("network.proxy.socks_port", 1);
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("media.peerconnection.ice.loopback", true);
user_pref("media.peerconnection.ice.obfuscate_host_addresses", false);
user_pref("permissions.default.microphone", 1);
user_pref("permissions.default.camera", 1);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

// Firefox is one tab, driven by WebDriver BiDi. It is for one goroutine at a time.
type Firefox struct {
	ctx   context.Context
	conn  *websocket.Conn
	calls int
	tab   string
}

// StartFirefox starts a headless browser that ends with the test. It runs $FIREFOX, or the one on the PATH.
func StartFirefox(t *testing.T) *Firefox {
	path, profile := find(t, "FIREFOX", "firefox-esr", "firefox"), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(preferences), 0o600))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := exec.CommandContext(ctx, path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "--window-size", "480,480")
	cmd.Env = append(os.Environ(), "HOME="+profile)
	cmd.WaitDelay = 5 * time.Second
	printed, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	f := &Firefox{ctx: ctx}
	t.Cleanup(func() {
		if f.conn == nil || f.call("browser.close", struct{}{}, nil) != nil {
			cancel()
		}
		_ = cmd.Wait() // it may have been killed
		cancel()
	})

	address, found := "", false
	for lines := bufio.NewScanner(printed); !found; _, address, found = strings.Cut(lines.Text(), "WebDriver BiDi listening on ") {
		require.True(t, lines.Scan(), "Firefox printed no address")
	}
	go func() { _, _ = io.Copy(io.Discard, printed) }()
	f.conn, _, err = websocket.Dial(ctx, address+"/session", nil) //nolint:bodyclose // the library does
	require.NoError(t, err)
	f.conn.SetReadLimit(-1)
	require.NoError(t, f.call("session.new", map[string]any{"capabilities": struct{}{}}, nil))
	var tree struct{ Contexts []struct{ Context string } }
	require.NoError(t, f.call("browsingContext.getTree", struct{}{}, &tree))
	f.tab = tree.Contexts[0].Context
	return f
}

func (f *Firefox) call(method string, params, result any) error {
	f.calls++
	if err := wsjson.Write(f.ctx, f.conn, map[string]any{"id": f.calls, "method": method, "params": params}); err != nil {
		return err
	}
	var answer struct {
		ID      int
		Message string
		Result  json.RawMessage
	}
	for answer.ID != f.calls {
		if err := wsjson.Read(f.ctx, f.conn, &answer); err != nil {
			return err
		}
	}
	switch {
	case answer.Result == nil:
		return fmt.Errorf("%s: %s", method, answer.Message)
	case result == nil:
		return nil
	}
	return json.Unmarshal(answer.Result, result)
}

// Open loads a page.
func (f *Firefox) Open(url string) error {
	return f.call("browsingContext.navigate", map[string]any{"context": f.tab, "url": url, "wait": "complete"}, nil)
}

// Eval returns the value of an expression as text, and waits for it if it is a promise.
func (f *Firefox) Eval(expression string) (string, error) {
	var outcome struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	err := f.call("script.evaluate", map[string]any{
		"expression": asText(expression), "target": map[string]string{"context": f.tab}, "awaitPromise": true,
	}, &outcome)
	if outcome.ExceptionDetails != nil {
		err = fmt.Errorf("the page threw %s", outcome.ExceptionDetails.Text)
	}
	return outcome.Result.Value, err
}
