package main

import (
	"bytes"
	"fmt"
	"io"

	"github.com/rollback/rollback/socket"
)

// Transport makes a socket of a messaging service with a send function and a
// callback, which is the shape of most platform SDKs and data channels.
type Transport struct {
	send  func(to string, data []byte) error // the service's; it must not wait
	inbox chan message
}

type message struct {
	from socket.Addr
	data []byte
}

// NewTransport returns a socket that sends through send. Have the service call
// its OnMessage.
func NewTransport(send func(to string, data []byte) error) *Transport {
	return &Transport{send: send, inbox: make(chan message, 256)}
}

// OnMessage takes a message from the service, on any goroutine.
func (t *Transport) OnMessage(from string, data []byte) {
	select {
	case t.inbox <- message{socket.Addr(from), bytes.Clone(data)}:
	default: // The game is not reading. Losing a packet is fine; waiting is not.
	}
}

// SendTo hands the service a copy, because the session reuses packet.
func (t *Transport) SendTo(packet []byte, to socket.Addr) error {
	return t.send(string(to), bytes.Clone(packet))
}

// ReceiveFrom returns the next message, without waiting for one.
func (t *Transport) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	select {
	case m := <-t.inbox:
		if len(m.data) > len(buf) {
			return 0, m.from, fmt.Errorf("dropped a packet of %d bytes: %w", len(m.data), io.ErrShortBuffer)
		}
		return copy(buf, m.data), m.from, nil
	default:
		return 0, "", socket.ErrNoPacket
	}
}
