//go:build !js

// Package browsertest runs a js/wasm program in headless Chromium or Firefox, for tests.
package browsertest

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/netlab"
)

func find(t *testing.T, variable string, names ...string) string {
	for _, name := range append([]string{os.Getenv(variable)}, names...) {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	netlab.Lacks(t, names[0]+" on the PATH, or its path in "+variable)
	return ""
}

// Tab is what both browsers can do.
type Tab interface {
	// Open loads a page.
	Open(url string) error
	// Eval returns the value of an expression as text, and waits for it if it is a promise.
	Eval(expression string) (string, error)
}

func asText(expression string) string { return "Promise.resolve(" + expression + ").then(String)" }

// Chromium is the Tab of a context from Start.
type Chromium struct{ Context context.Context }

// Open implements Tab.
func (c Chromium) Open(url string) error { return chromedp.Do(c.Context, chromedp.Navigate(url)) }

// Eval implements Tab.
func (c Chromium) Eval(expression string) (string, error) {
	return chromedp.Run(c.Context, chromedp.Evaluate[string](asText(expression), chromedp.EvalAwaitPromise))
}

// Start starts a browser that resolves no name and ends with the test, and returns
// its context for chromedp. It runs $CHROMIUM, or the chromium on the PATH.
func Start(t *testing.T) context.Context {
	path := find(t, "CHROMIUM", "chromium", "chromium-browser")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// No mDNS, and loopback among WebRTC's addresses.
		chromedp.Flag("disable-features", "Translate,MediaRouter,WebRtcHideLocalIpsWithMdns"),
		chromedp.Flag("allow-loopback-in-peer-connection", true),
	)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	// Without this, a page is shown only the address of the default route.
	_, err := chromedp.CallBrowser(ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "microphone"}, Setting: browser.PermissionSettingGranted,
	})
	require.NoError(t, err)
	return ctx
}

// page has the promise "exited", for the end of the program.
const page = `<!doctype html><script src="wasm_exec.js"></script><script>
const go = new Go();
const exited = WebAssembly.instantiateStreaming(fetch("main.wasm"), go.importObject).then(r => go.run(r.instance));
</script>`

// Site builds a main package for js/wasm, and returns a site whose root runs it.
func Site(t *testing.T, pkg string) *http.ServeMux {
	wasm := filepath.Join(t.TempDir(), "main.wasm")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", wasm, pkg)
	build.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "GOFLAGS=-buildvcs=false")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	require.NoError(t, err)

	site := http.NewServeMux()
	site.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	for name, file := range map[string]string{
		"/main.wasm": wasm, "/wasm_exec.js": filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "wasm_exec.js"),
	} {
		site.HandleFunc(name, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) })
	}
	return site
}
