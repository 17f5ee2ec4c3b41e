package main

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/rollback/rollback/relay/server"
)

const program = "github.com/rollback/rollback/examples/arena/web/wasm"

//go:embed static
var static embed.FS

// newSite builds the game, and returns the page with the relay at /relay.
func newSite(ctx context.Context, relay *server.Server) (http.Handler, error) {
	files, err := build(ctx)
	if err != nil {
		return nil, fmt.Errorf("building the game, which needs the module's source: %w", err)
	}
	page, err := fs.Sub(static, "static")
	if err != nil {
		return nil, err
	}
	webSocket, err := relay.WebSocketHandler(server.WebSocketConfig{})
	if err != nil {
		return nil, err
	}
	site := http.NewServeMux()
	site.Handle("/", http.FileServerFS(page))
	site.Handle("/relay", webSocket)
	built := time.Now()
	for name, content := range files {
		site.HandleFunc("/"+name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-cache") // so that a new build is seen
			http.ServeContent(w, r, name, built, bytes.NewReader(content))
		})
	}
	return site, nil
}

// build returns the game, and the loader from the release of Go that built it.
func build(ctx context.Context) (files map[string][]byte, err error) {
	dir, err := os.MkdirTemp("", "arena")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	wasm := filepath.Join(dir, "arena.wasm")
	if _, err := goForWasm(ctx, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", wasm, program); err != nil {
		return nil, err
	}
	root, err := goForWasm(ctx, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	files = map[string][]byte{}
	for _, path := range []string{wasm, filepath.Join(root, "lib", "wasm", "wasm_exec.js")} {
		files[filepath.Base(path)], err = os.ReadFile(path)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func goForWasm(ctx context.Context, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm"), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
