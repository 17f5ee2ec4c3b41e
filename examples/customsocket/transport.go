package main

import (
	"bytes"

	"github.com/rollback/rollback/socket"
)

// Transport makes a socket of a messaging service with a send function and a
// callback, which is the shape of most platform SDKs and data channels.
type Transport struct {
	socket.Inbox                                    // gives it ReceiveFrom
	send         func(to string, data []byte) error // the service's; it must not wait
}

// NewTransport returns a socket that sends through send. Have the service call
// its OnMessage.
func NewTransport(send func(to string, data []byte) error) *Transport {
	return &Transport{send: send}
}

// OnMessage takes a message from the service, on any goroutine.
func (t *Transport) OnMessage(from string, data []byte) { t.Put(data, socket.Addr(from)) }

// SendTo hands the service a copy, because the session reuses packet.
func (t *Transport) SendTo(packet []byte, to socket.Addr) error {
	return t.send(string(to), bytes.Clone(packet))
}
