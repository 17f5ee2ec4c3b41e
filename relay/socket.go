package relay

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/rollback/rollback/internal/relay/punch"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/socket"
)

// maxReads bounds the work of one poll.
const maxReads = 256

var (
	errTooLong    = invalid("a packet may have at most %d bytes", relaywire.MaxPacket)
	errArbitrated = invalid("in a room with Settings.Arbiter, members cannot send each other packets; use Client.Send")
)

// Resolve implements [socket.Resolver], so that a session refuses an address
// that is not a seat's when it starts.
func (c *Client) Resolve(addr socket.Addr) (socket.Addr, error) {
	if _, ok := SeatOf(addr); !ok && addr != arbiterAddr {
		return "", errNoSeat(addr)
	}
	return addr, nil
}

func errNoSeat(addr socket.Addr) error {
	return invalid("%q is not the address of a seat; use Seat.Addr", addr)
}

// SendTo sends a packet to the [Seat.Addr] of another member, unreliably.
// Spectators reach players only. While the client or that member is out of
// touch, the packet is lost. In a room with [Settings.Arbiter] it reaches only
// the arbiter, whose address [NewSessionBuilder] gives to the session.
func (c *Client) SendTo(packet []byte, to socket.Addr) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	seat, unreachable := c.receiver(to)
	switch err := cmp.Or(c.socketErr(), unreachable); {
	case err != nil:
		return err
	case len(packet) > relaywire.MaxPacket:
		return errTooLong
	}
	if c.paths == nil || c.ended || !c.paths.SendGame(seat, packet) {
		c.machine.SendGame(seat, packet)
	}
	return nil
}

func (c *Client) receiver(to socket.Addr) (relaywire.Seat, error) {
	if to == arbiterAddr {
		return relaywire.ArbiterSeat, nil
	}
	seat, ok := SeatOf(to)
	switch room := c.machine.Room(); {
	case ok && room != nil && room.Settings.Arbiter:
		return 0, errArbitrated
	case !ok || !relaywire.Seat(seat).InMesh():
		return 0, errNoSeat(to)
	}
	return relaywire.Seat(seat), nil
}

// ReceiveFrom returns the next packet and the address of the seat that sent it,
// which the relay vouches for. Once the client has closed, the error matches
// both [net.ErrClosed] and [Client.Err], so a session ends and names the cause.
// The exception is a spectator whose players have all left: it gets
// [socket.ErrNoPacket], so that its session can play what it still holds.
func (c *Client) ReceiveFrom(buf []byte) (n int, from socket.Addr, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n, from, err = c.inbox.ReceiveFrom(buf); errors.Is(err, socket.ErrNoPacket) {
		c.poll()
		n, from, err = c.inbox.ReceiveFrom(buf)
	}
	if errors.Is(err, socket.ErrNoPacket) {
		err = cmp.Or(c.socketErr(), err)
	}
	return n, from, err
}

func (c *Client) socketErr() error {
	if end := c.machine.End(); end != nil && end.Cause == relaywire.CauseRoomClosed && !c.closed {
		return nil
	}
	return c.errEnded
}

// poll reads before it runs the timers, so that a process that slept does not
// take its own silence for the relay's.
func (c *Client) poll() {
	if c.ended {
		return
	}
	if !c.transport.resolving() || c.machine.Room() != nil {
		c.polledAt = c.now().Sub(c.epoch)
		c.read()
		c.machine.Tick(c.polledAt)
		c.transport.prune(c.machine.Uses)
		if c.paths != nil && !c.ended {
			c.pollPaths()
		}
	}
	if end := c.machine.End(); end != nil {
		c.finish(c.staleIf(end.Cause, c.transport.explain(errorOf(end))))
	} else if c.machine.Room() == nil {
		if err := c.transport.hopeless(); err != nil {
			c.finish(err)
		}
	}
}

func (c *Client) read() {
	for range maxReads {
		datagram, sender, err := c.transport.receive()
		switch {
		case err == nil:
			if packet, from, ok := c.machine.Handle(c.polledAt, datagram); ok {
				c.inbox.Put(packet, addrOf(from))
			} else if c.paths != nil {
				c.handleDirect(datagram, punch.Way{Addr: sender})
			}
		case errors.Is(err, socket.ErrNoPacket):
			return
		case errors.Is(err, net.ErrClosed):
			c.finish(fmt.Errorf("%w: the client's socket: %w", ErrUnreachable, err))
			return
		}
	}
}
