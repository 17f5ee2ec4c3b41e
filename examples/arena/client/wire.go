package client

import (
	"time"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/direct"
	"github.com/rollback/rollback/socket"
)

// wire is what lies between the sessions and the relay's client.
type wire struct {
	direct   *direct.Socket // nil unless asked for
	impaired *socket.Impaired
}

// wrap stacks the sessions' socket. The lag goes round the relay's client, not under it, so it works on any transport.
func (c *Client) wrap(link *relay.Client) (socket.NonBlockingSocket, error) {
	err := c.readRoom(link)
	if err != nil || c.wire.impaired != nil { // it serves every match
		return c.wire.impaired, err
	}
	var sock socket.NonBlockingSocket = link
	if c.cfg.Direct != nil && c.cfg.Role != Watch {
		c.wire.direct, err = direct.Wrap(link, *c.cfg.Direct)
		if err != nil {
			return nil, err
		}
		sock = c.wire.direct
	}
	conditions, _ := c.cfg.Lag.conditions()
	c.wire.impaired, err = socket.Impair(line{sock, c, c.now()}, conditions, c.room.Seed+uint64(c.room.Self))
	return c.wire.impaired, err
}

func (w wire) close() error {
	if w.direct == nil {
		return nil
	}
	return w.direct.Close()
}

// SetLag changes the simulated lag.
func (c *Client) SetLag(lag Lag) error {
	conditions, err := lag.conditions()
	if err != nil {
		return err
	}
	c.cfg.Lag = lag
	if c.wire.impaired == nil {
		return nil
	}
	return c.wire.impaired.SetConditions(conditions)
}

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
