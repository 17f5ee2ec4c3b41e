// Package relaydial is where an optional transport makes itself known to the
// relay's client, which must not import it.
package relaydial

import (
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/rollback/rollback/socket"
)

// Subprotocol names the relay in a WebSocket handshake.
const Subprotocol = "rollback-relay"

// Socket reaches one relay.
type Socket interface {
	socket.NonBlockingSocket
	io.Closer
}

// WebSocket is nil unless package relay/websocket is linked, whose init sets it.
var WebSocket func(address string) (Socket, error)

// IsWebSocket reports whether an address begins with ws:// or wss://.
func IsWebSocket(address string) bool {
	scheme, _, ok := strings.Cut(address, "://")
	return ok && (strings.EqualFold(scheme, "ws") || strings.EqualFold(scheme, "wss"))
}

// IsWebSocketURL reports whether an address is a ws:// or wss:// URL that can be dialled.
func IsWebSocketURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && IsWebSocket(address) && u.Hostname() != "" && u.Fragment == "" && (u.Port() == "" || IsPort(u.Port()))
}

// IsPort reports whether a text is a number from 1 to 65535.
func IsPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port != 0
}
