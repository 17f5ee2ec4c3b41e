//go:build !js

package websocket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	ws "github.com/coder/websocket"

	"github.com/rollback/rollback/internal/relay/relaydial"
	"github.com/rollback/rollback/internal/relay/wslink"
)

// conn is one connection, on goroutines of its own.
type conn struct {
	out   *wslink.Outbox
	close context.CancelFunc
}

func (c *conn) send(datagram []byte) { c.out.Put(datagram) }

func (s *Socket) dial() {
	ctx, cancel := context.WithCancel(context.Background())
	c := &conn{out: wslink.NewOutbox(), close: cancel}
	s.conn = c
	s.work.Go(func() {
		link, err := s.connect(ctx)
		if err == nil {
			s.opened(c)
			err = wslink.Run(ctx, link, c.out, func(datagram []byte) { s.received(c, datagram) })
		}
		s.failed(c, err)
	})
}

func (s *Socket) connect(ctx context.Context) (*ws.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.cfg.TLS.Clone(), TLSHandshakeTimeout: dialTimeout,
		// The context that net/http passes is not cancelled with the request.
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			tcp, err := new(net.Dialer).DialContext(ctx, network, address)
			wslink.LimitBuffer(tcp)
			return tcp, err
		},
	}
	defer transport.CloseIdleConnections()
	link, answer, err := ws.Dial(ctx, s.address, &ws.DialOptions{
		HTTPClient: &http.Client{Transport: transport, CheckRedirect: keepTLS}, Subprotocols: relaydial.Subprotocols(s.address),
	})
	if err != nil && answer != nil && answer.Body != nil && answer.StatusCode != http.StatusSwitchingProtocols {
		text, _ := io.ReadAll(io.LimitReader(answer.Body, 120)) // Dial has put it in memory
		return nil, fmt.Errorf("the server answered with status %d: %q", answer.StatusCode, strings.TrimSpace(string(text)))
	}
	return link, err
}

// keepTLS follows no redirect from a server that TLS vouches for to one that it does not.
func keepTLS(next *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	switch {
	case via[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("the server redirects to an address without TLS")
	case len(via) >= maxRedirects:
		return fmt.Errorf("the server redirects %d times", maxRedirects)
	}
	return nil
}
