package relay

import (
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"

	"github.com/rollback/rollback/internal/relaydial"
	"github.com/rollback/rollback/internal/secure"
	"github.com/rollback/rollback/socket"
)

// carrier moves datagrams between a client and its relay. It is the only part
// of the client that knows the transport.
type carrier struct {
	sock    socket.NonBlockingSocket
	own     io.Closer   // sock, unless it is borrowed
	typed   string      // the relay's address as it was given
	relay   socket.Addr // empty until that is resolved
	sendErr error       // of the latest send
	buf     [secure.MaxDatagram]byte
}

func (c *carrier) open(borrowed socket.NonBlockingSocket, address string) error {
	if c.sock, c.typed = borrowed, address; borrowed != nil {
		return nil
	}
	if relaydial.IsWebSocket(address) {
		return c.openWebSocket()
	}
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" || strings.Contains(address, "/") {
		return invalid(`Config.Address is %q; write it as host:port, like "relay.example.com:7777", or as a ws:// or wss:// URL`, address)
	}
	if runtime.GOOS == "js" {
		return invalid("Config.Address is %q, but a browser has no UDP; give the relay's ws:// or wss:// URL", address)
	}
	udp, err := socket.ListenUDP(":0")
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	c.sock, c.own = udp, udp
	return nil
}

func (c *carrier) openWebSocket() error {
	if relaydial.WebSocket == nil {
		return invalid(`Config.Address is %q, which needs: import _ "github.com/rollback/rollback/relay/websocket"`, c.typed)
	}
	sock, err := relaydial.WebSocket(c.typed)
	if err != nil {
		return invalid("Config.Address: %v", err)
	}
	c.sock, c.own = sock, sock
	return nil
}

// resolve may wait, and may run beside the other methods.
func (c *carrier) resolve() (socket.Addr, error) {
	if resolver, ok := c.sock.(socket.Resolver); ok {
		return resolver.Resolve(socket.Addr(c.typed))
	}
	return socket.Addr(c.typed), nil
}

func (c *carrier) send(datagram []byte) { c.sendErr = c.sock.SendTo(datagram, c.relay) }

// receive does not look at the sender. The link's keys tell whether it is the
// relay, which may answer from another of its addresses.
func (c *carrier) receive() ([]byte, error) {
	n, _, err := c.sock.ReceiveFrom(c.buf[:])
	if err != nil {
		return nil, err
	}
	return c.buf[:min(max(n, 0), len(c.buf))], nil
}

// explain adds what the carrier knows to an error about reaching the relay.
func (c *carrier) explain(err error) error {
	switch {
	case !errors.Is(err, ErrUnreachable):
		return err
	case c.sendErr != nil:
		return fmt.Errorf("%w (%s): %w", err, c.typed, c.sendErr)
	case relaydial.IsWebSocket(c.typed):
		return fmt.Errorf("%w (%s); check that the address is a relay's", err, c.typed)
	}
	return fmt.Errorf("%w (%s); check the address, and that UDP gets through", err, c.typed)
}

func (c *carrier) close() error {
	if c.own == nil {
		return nil
	}
	return c.own.Close()
}
