// Web puts the arena in a browser. It builds the game for js/wasm, serves it with
// a relay of its own, and prints the address. Run it within the module, since it
// needs the source and the go command.
//
// Package wasm is the program that it builds, and static the page round it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rollback/rollback/relay/server"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:0", "the `HOST:PORT` of the page, and on UDP of the relay; port 0 picks free ones")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "web: unexpected argument %q\n", flag.Arg(0))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := serve(ctx, *listen, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "web:", err)
		os.Exit(1)
	}
}

// serve runs the page and the relay until ctx ends.
func serve(ctx context.Context, address string, out io.Writer) (err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // unless Serve has
	relay, err := server.Listen(address, server.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, relay.Close()) }()

	fmt.Fprintln(out, "building the game for js/wasm")
	site, err := newSite(ctx, relay)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "play at http://%s/\n", listener.Addr())
	fmt.Fprintf(out, "or in a terminal: go run ./examples/arena join --relay %s --code CODE\n", relay.Addr())

	web := &http.Server{Handler: site, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
