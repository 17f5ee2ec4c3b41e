// Package reliable carries ordered messages over datagrams that may be lost,
// repeated and reordered. Integrity and identity are the carrier's job.
//
// A Channel is a state machine. Its owner passes it what arrives (Handle), takes
// the messages (Receive) and sends what is due (Poll). Times are durations since
// any epoch, and never decrease. Bulk data is paced and gives way as soon as a
// queue of its own builds on the path; the owner should send its urgent packets first
// in a tick, so that they do not wait behind that tick's datagrams.
package reliable

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"
)

var (
	// ErrFull means that the message fits only once the peer has acknowledged more.
	ErrFull = errors.New("reliable: the send queue is full")
	// ErrTooLarge means that the message is above Config.MaxMessage.
	ErrTooLarge = errors.New("reliable: message too large")
	// ErrMalformed means that a datagram was dropped. The channel goes on.
	ErrMalformed = errors.New("reliable: malformed datagram")
	// ErrBroken means that the peer began a message that can never be delivered.
	// The messages before it can still be received, and none after it.
	ErrBroken = errors.New("reliable: the peer's stream is broken")
)

// MaxBurst is the most datagrams that Poll returns for one value of now.
const MaxBurst = 64

const (
	minDatagram = 64
	maxDatagram = 1<<16 - 1
	maxBuffer   = 1 << 27 // distances within it take at most four bytes as varints

	// origin is the channel's own time at its first call. It leaves the zero
	// time to mean "long ago", whatever the owner's epoch.
	origin = time.Hour
)

// Config bounds a Channel. Both ends must use the same MaxDatagram, MaxMessage
// and Window. Zero selects the default, which suits a link that carries
// snapshots, and a value out of range is moved to the nearest that works.
type Config struct {
	// MaxDatagram is the size of the largest datagram: 1,080 by default, at least 64.
	MaxDatagram int
	// MaxSent is the size of the largest datagram of data that this end sends:
	// MaxDatagram by default, and at most.
	MaxSent int
	// MaxMessage is the size of the largest message: by default 64 KiB, or what
	// MaxQueued holds if that is less.
	MaxMessage int
	// MaxQueued bounds Queued: 2 MiB by default, and at least one largest message.
	MaxQueued int
	// Window bounds the bytes that have arrived and wait for Receive: MaxQueued by
	// default, and at least one largest message. Under loss, about a third of it
	// moves in a round trip.
	Window int
	// Line is shared by the channels that leave by one uplink, so that none takes
	// another for a stranger's upload. By default the channel has its own.
	Line *Line
}

func (cfg Config) normalized() Config {
	pick := func(v, byDefault, lo, hi int) int {
		if v <= 0 {
			v = byDefault
		}
		return min(max(v, lo), hi)
	}
	queued := pick(cfg.MaxQueued, 2<<20, 1, maxBuffer)
	cfg.MaxDatagram = pick(cfg.MaxDatagram, 1080, minDatagram, maxDatagram)
	cfg.MaxSent = pick(cfg.MaxSent, cfg.MaxDatagram, minDatagram, cfg.MaxDatagram)
	cfg.MaxMessage = pick(cfg.MaxMessage, min(64<<10, queued-prefixSize(queued)), 1, maxBuffer/2)
	largest := prefixSize(cfg.MaxMessage) + cfg.MaxMessage
	cfg.MaxQueued = max(queued, largest)
	cfg.Window = pick(cfg.Window, cfg.MaxQueued, largest, maxBuffer)
	return cfg
}

// Channel is one end of a two-way stream of messages, for one goroutine at a
// time. It holds no buffers once the peer has acknowledged everything and
// Receive has returned false.
type Channel struct {
	cfg Config
	in  receiver
	out *sender     // nil while nothing is queued
	cc  *congestion // outlives out by a moment, so that a pause does not cost the rate
	rtt roundTrip

	acked    offset // the peer holds everything below it
	peerRead offset // the peer's owner has taken everything below it

	epoch    time.Duration // the owner's time less the channel's
	now      time.Duration // zero before the first call
	polledAt time.Duration
	sentAt   time.Duration // of the last data datagram; no two are equal
	burst    int           // datagrams returned at polledAt
}

// New returns an idle channel.
func New(cfg Config) *Channel {
	if cfg.Line == nil {
		cfg.Line = &Line{}
	}
	return &Channel{cfg: cfg.normalized()}
}

// SeedRTT tells the channel a round-trip time that its owner has measured. It
// has no effect once the channel has a measurement of its own.
func (c *Channel) SeedRTT(rtt time.Duration) { c.rtt.seed(rtt) }

// Send queues a copy of msg, which may be empty. It returns ErrFull or
// ErrTooLarge, and queues nothing, if msg does not fit.
func (c *Channel) Send(msg []byte) error {
	if len(msg) > c.cfg.MaxMessage {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, len(msg), c.cfg.MaxMessage)
	}
	size := prefixSize(len(msg)) + len(msg)
	if c.Queued()+size > c.cfg.MaxQueued {
		return ErrFull
	}
	if c.out == nil {
		c.out = &sender{next: c.acked, echo: c.sentAt}
	}
	c.out.queue.reserve(size)
	c.out.queue.buf = append(binary.AppendUvarint(c.out.queue.buf, uint64(len(msg))), msg...)
	return nil
}

// Queued returns the bytes not yet acknowledged, with one to four for each
// message's length. Zero means that the peer has everything.
func (c *Channel) Queued() int {
	if c.out == nil {
		return 0
	}
	return len(c.out.queue.bytes())
}

// Acked returns the bytes that the peer has acknowledged since the channel was made.
func (c *Channel) Acked() int64 { return int64(c.acked) }

// Hungry reports whether the channel is about to run out of bytes to send, and
// has room for a largest message. A bulk sender that adds messages only while
// it is true keeps the link busy, and yet a message sent in between waits for a
// tenth of a second of bulk data, not for MaxQueued bytes of it.
func (c *Channel) Hungry() bool {
	if c.out == nil {
		return true
	}
	rate := float64(initialRate)
	if c.cc != nil {
		rate = c.cc.rate
	}
	return c.unsent() < bytesIn(rate, 100*time.Millisecond) &&
		c.Queued()+prefixSize(c.cfg.MaxMessage)+c.cfg.MaxMessage <= c.cfg.MaxQueued
}

// Receive returns the next message, which is valid until Receive is called again.
func (c *Channel) Receive() ([]byte, bool) { return c.in.receive(c.cfg.Window) }

// Handle takes one datagram from the peer, and does not keep it. Errors match
// ErrMalformed or ErrBroken.
func (c *Channel) Handle(now time.Duration, datagram []byte) error {
	c.advance(now)
	if len(datagram) == 0 || len(datagram) > c.cfg.MaxDatagram {
		return fmt.Errorf("%w: %d bytes, want 1 to %d", ErrMalformed, len(datagram), c.cfg.MaxDatagram)
	}
	switch datagram[0] {
	case kindData:
		d, err := parseData(datagram)
		if err != nil {
			return err
		}
		c.in.time(d.sent, stampOf(c.now), c.now-c.polledAt)
		return c.in.store(&c.cfg, d)
	case kindAck, kindWindow:
		var room [32]span
		a, err := parseAck(datagram, c.acked, room[:0])
		if err != nil {
			return err
		}
		return c.handleAck(&a)
	default:
		return fmt.Errorf("%w: unknown kind %d", ErrMalformed, datagram[0])
	}
}

// Poll appends one datagram that is due to buf, or returns buf as it is. Call it
// until it appends nothing.
func (c *Channel) Poll(now time.Duration, buf []byte) []byte {
	c.advance(now)
	if c.now != c.polledAt {
		c.polledAt, c.burst = c.now, 0
	}
	before := len(buf)
	switch {
	case c.burst == MaxBurst:
	case c.in.ackDue:
		buf = c.in.appendAck(buf, c.cfg.Window)
	case c.out != nil:
		buf = c.pollData(buf)
	case c.cc != nil && c.cc.stale(c.now):
		c.cc = nil
	}
	if len(buf) > before {
		c.burst++
	}
	return buf
}

// Deadline returns when to call Poll next, which may be in the past, or false
// if the channel is idle. Every other method can change it.
func (c *Channel) Deadline() (time.Duration, bool) {
	at := c.now
	switch {
	case c.in.ackDue:
	case c.out != nil:
		at = max(at, c.sendDeadline())
	default:
		return 0, false
	}
	if c.burst == MaxBurst {
		at = max(at, c.polledAt+time.Millisecond)
	}
	return at + c.epoch, true
}

func (c *Channel) advance(now time.Duration) {
	if c.now == 0 {
		c.epoch = now - origin
	}
	c.now = max(c.now, now-c.epoch)
}
