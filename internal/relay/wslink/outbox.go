package wslink

import "github.com/rollback/rollback/socket"

// backlog is how many datagrams wait for a slow connection.
const backlog = 128

// Outbox holds the latest datagrams for [Run] to send.
type Outbox struct {
	waiting socket.Inbox
	wake    chan struct{}
}

// NewOutbox returns an empty outbox.
func NewOutbox() *Outbox {
	return &Outbox{waiting: socket.Inbox{Limit: backlog}, wake: make(chan struct{}, 1)}
}

// Put adds a datagram without waiting, and reports whether the oldest was lost for it.
func (o *Outbox) Put(datagram []byte) (lost bool) {
	lost = o.waiting.Put(datagram, "")
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return lost
}
