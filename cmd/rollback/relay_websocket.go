package main

import (
	"crypto/tls"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strings"

	"github.com/rollback/rollback/relay/server"
)

// webSocketOptions are those of "relay serve" for its WebSocket listener.
type webSocketOptions struct {
	address, certFile, keyFile string
	server.WebSocketConfig
}

func webSocketFlags(flags *flag.FlagSet) *webSocketOptions {
	o := new(webSocketOptions)
	flags.StringVar(&o.address, "websocket", "", "also listen for WebSocket on this TCP `address`, such as :443 or 127.0.0.1:8080")
	flags.StringVar(&o.certFile, "tls-cert", "", "the PEM `file` with the certificate chain for wss://")
	flags.StringVar(&o.keyFile, "tls-key", "", "the PEM `file` with that certificate's key")
	flags.Func("origin", "the `sites` whose pages may connect, with commas, such as game.example.com,*.example.org,localhost:8000", func(list string) error {
		o.Origins = append(o.Origins, splitList(list)...)
		return nil
	})
	flags.Func("trusted-proxy", "the `networks` or IP addresses whose X-Forwarded-For is believed, with commas", func(list string) error {
		for _, text := range splitList(list) {
			prefix, err := netip.ParsePrefix(text)
			if ip, ipErr := netip.ParseAddr(text); ipErr == nil {
				prefix = netip.PrefixFrom(ip, ip.BitLen())
			} else if err != nil {
				return fmt.Errorf("write it like 127.0.0.1 or 10.0.0.0/8, not %q", text)
			}
			o.TrustedProxies = append(o.TrustedProxies, prefix)
		}
		return nil
	})
	return o
}

func splitList(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

func (o *webSocketOptions) mistake() string {
	switch {
	case (o.certFile == "") != (o.keyFile == ""):
		return "--tls-cert and --tls-key go together"
	case o.address == "" && (o.certFile != "" || o.Origins != nil || o.TrustedProxies != nil):
		return "--tls-cert, --origin and --trusted-proxy need --websocket"
	}
	return ""
}

// serve returns the address for clients, and a function that stops listening.
func (o *webSocketOptions) serve(relay *server.Server, logger *slog.Logger) (address string, stop func(), err error) {
	handler, err := relay.WebSocketHandler(o.WebSocketConfig)
	if err != nil {
		return "", nil, err
	}
	var certificate tls.Certificate
	if o.certFile != "" {
		if certificate, err = tls.LoadX509KeyPair(o.certFile, o.keyFile); err != nil {
			return "", nil, fmt.Errorf("cannot load the TLS certificate: %w", err)
		}
	}
	listener, err := net.Listen("tcp", o.address)
	if err != nil {
		return "", nil, fmt.Errorf("cannot listen for WebSocket: %w", err)
	}
	scheme := "ws://"
	if o.certFile != "" {
		scheme, listener = "wss://", tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
	}
	return scheme + listener.Addr().String(), serveHTTP(listener, handler, logger), nil
}
