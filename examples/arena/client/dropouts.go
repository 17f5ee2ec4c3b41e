package client

import (
	"time"

	"github.com/rollback/rollback/socket"
)

// A line with Lag.Dropouts is dead for the last dropoutTime of each dropoutPeriod.
const (
	dropoutTime   = 500 * time.Millisecond
	dropoutPeriod = 2 * time.Second
)

// line is a session's socket that loses every packet, both ways, during a dropout.
type line struct {
	socket.NonBlockingSocket
	client *Client
	since  time.Time
}

func (l line) dead() bool {
	c := l.client
	return c.cfg.Lag.Dropouts && c.now().Sub(l.since)%dropoutPeriod >= dropoutPeriod-dropoutTime
}

func (l line) SendTo(packet []byte, to socket.Addr) error {
	if l.dead() {
		return nil
	}
	return l.NonBlockingSocket.SendTo(packet, to)
}

func (l line) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	for dead := l.dead(); ; {
		n, from, err := l.NonBlockingSocket.ReceiveFrom(buf)
		if !dead || err != nil {
			return n, from, err
		}
	}
}
