// Package relaydial is where an optional transport makes itself known to the
// relay's client, which must not import it.
package relaydial

import (
	"cmp"
	"io"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/rollback/rollback/socket"
)

// Subprotocol names the relay in a WebSocket handshake.
const Subprotocol = "rollback-relay"

// portPrefix begins a second subprotocol, with the port that the client has dialled. It is the one
// header that a page can set, and shows the relay a proxy that adds none.
const portPrefix = Subprotocol + "-port-"

// Subprotocols returns those to offer at a WebSocket URL. The port is left out for
// loopback, where only this machine's players use a tunnel or a development server.
func Subprotocols(address string) []string {
	u, err := url.Parse(address)
	if err != nil {
		return []string{Subprotocol}
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost") {
		return []string{Subprotocol}
	}
	port := "80"
	if IsTLS(address) {
		port = "443"
	}
	return []string{Subprotocol, portPrefix + cmp.Or(u.Port(), port)}
}

// DialledPort finds that port in the values of a Sec-WebSocket-Protocol header.
func DialledPort(values []string) (port uint16, ok bool) {
	for offered := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if digits, found := strings.CutPrefix(strings.TrimSpace(offered), portPrefix); found {
			n, err := strconv.ParseUint(digits, 10, 16)
			return uint16(n), err == nil
		}
	}
	return 0, false
}

// IsTLS reports whether an address begins with wss://.
func IsTLS(address string) bool { return strings.HasPrefix(strings.ToLower(address), "wss://") }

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
