//go:build !js

package websocket_test

import (
	"context"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	ws "github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// oneConn is a listener that has a single connection to give.
type oneConn struct{ conn net.Conn }

func (l *oneConn) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*oneConn) Close() error   { return nil }
func (*oneConn) Addr() net.Addr { return nil }

type fromLoopback struct{ net.Conn }

func (fromLoopback) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }

// The bubble's clock is virtual, and it fails if a goroutine is left behind.
func TestAConnectionWithoutALinkIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sock, err := socket.NewNetwork(1, time.Now).Listen("relay")
		require.NoError(t, err)
		r, err := server.New(sock, nil, server.Config{})
		require.NoError(t, err)
		defer func() { assert.NoError(t, r.Close()) }()
		handler, err := r.WebSocketHandler(server.WebSocketConfig{})
		require.NoError(t, err)
		near, far := net.Pipe()
		require.ErrorIs(t, http.Serve(&oneConn{fromLoopback{far}}, handler), net.ErrClosed)

		conn, _, err := ws.Dial(t.Context(), "ws://127.0.0.1", &ws.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{
			DialContext: func(context.Context, string, string) (net.Conn, error) { return near, nil },
		}}})
		require.NoError(t, err)
		_, _, err = conn.Read(t.Context())
		assert.ErrorContains(t, err, "no link has used this connection for 10s")
	})
}
