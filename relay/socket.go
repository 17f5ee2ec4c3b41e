package relay

import (
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/rollback/rollback/internal/relaywire"
	"github.com/rollback/rollback/socket"
)

// maxReads bounds the work of one poll.
const maxReads = 256

var (
	errShortBuffer = fmt.Errorf("relay: dropped a packet that is too long: %w", io.ErrShortBuffer)
	errTooLong     = invalid("a packet may have at most %d bytes", relaywire.MaxPacket)
)

// Resolve implements [socket.Resolver], so that a session refuses an address
// that is not a seat's when it starts.
func (c *Client) Resolve(addr socket.Addr) (socket.Addr, error) {
	if _, ok := SeatOf(addr); !ok {
		return "", errNoSeat(addr)
	}
	return addr, nil
}

func errNoSeat(addr socket.Addr) error {
	return invalid("%q is not the address of a seat; use Seat.Addr", addr)
}

// SendTo sends a packet to the [Seat.Addr] of another member, unreliably.
// Spectators reach players only. While the client or that member is out of
// touch, the packet is lost.
func (c *Client) SendTo(packet []byte, to socket.Addr) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	seat, ok := SeatOf(to)
	switch err := c.socketErr(); {
	case err != nil:
		return err
	case !ok:
		return errNoSeat(to)
	case len(packet) > relaywire.MaxPacket:
		return errTooLong
	}
	c.machine.SendGame(relaywire.Seat(seat), packet)
	return nil
}

// ReceiveFrom returns the next packet and the address of the seat that sent it,
// which the relay vouches for. Once the client has closed, the error matches
// both [net.ErrClosed] and [Client.Err], so a session ends and names the cause.
// The exception is a spectator whose players have all left: it gets
// [socket.ErrNoPacket], so that its session can play what it still holds.
func (c *Client) ReceiveFrom(buf []byte) (n int, from socket.Addr, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inbox.size == 0 {
		c.poll()
	}
	if c.inbox.size == 0 {
		if err := c.socketErr(); err != nil {
			return 0, "", err
		}
		return 0, "", socket.ErrNoPacket
	}
	packet, seat := c.inbox.pop()
	if len(packet) > len(buf) {
		return 0, seatAddrs[seat], errShortBuffer
	}
	return copy(buf, packet), seatAddrs[seat], nil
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
	if !c.carrier.resolving() || c.machine.Room() != nil {
		c.polledAt = c.now().Sub(c.epoch)
		c.read()
		c.machine.Tick(c.polledAt)
		c.carrier.prune(c.machine.Uses)
	}
	if end := c.machine.End(); end != nil {
		c.finish(c.staleIf(end.Cause, c.carrier.explain(errorOf(end))))
	} else if c.machine.Room() == nil {
		if err := c.carrier.hopeless(); err != nil {
			c.finish(err)
		}
	}
}

func (c *Client) read() {
	for range maxReads {
		datagram, err := c.carrier.receive()
		switch {
		case err == nil:
			if packet, from, ok := c.machine.Handle(c.polledAt, datagram); ok {
				c.inbox.push(packet, from)
			}
		case errors.Is(err, socket.ErrNoPacket):
			return
		case errors.Is(err, net.ErrClosed):
			c.finish(fmt.Errorf("%w: the client's socket: %w", ErrUnreachable, err))
			return
		}
	}
}

// maxInbox is a power of two.
const maxInbox = 1024

// inbox holds the latest packets. It allocates only when it holds more, or
// longer ones, than before.
type inbox struct {
	ring       []delivery
	head, size int
}

type delivery struct {
	packet []byte
	from   relaywire.Seat
}

func (q *inbox) push(packet []byte, from relaywire.Seat) {
	if q.size == maxInbox {
		q.pop()
	} else if q.size == len(q.ring) {
		ring := make([]delivery, max(4, 2*q.size))
		copy(ring[copy(ring, q.ring[q.head:]):], q.ring[:q.head])
		q.ring, q.head = ring, 0
	}
	d := &q.ring[(q.head+q.size)%len(q.ring)]
	d.packet, d.from = append(d.packet[:0], packet...), from
	q.size++
}

// pop returns a packet that is valid until the next push.
func (q *inbox) pop() ([]byte, relaywire.Seat) {
	d := q.ring[q.head]
	if q.size--; q.size == 0 {
		q.head = 0 // so that a steady game keeps to the same few buffers
	} else {
		q.head = (q.head + 1) % len(q.ring)
	}
	return d.packet, d.from
}
