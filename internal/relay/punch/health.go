package punch

import "time"

const (
	// BeatInterval is the longest that an open path goes without a packet.
	BeatInterval = 50 * time.Millisecond
	// probation is how long a path must work before it is used, so that one that comes and goes is left alone.
	probation = 500 * time.Millisecond
)

// Header is the first byte of every packet on a path. Other bits are ignored.
type Header uint8

// The bits.
const (
	hearing Header = 1 << iota // the sender has lately heard the receiver
	Game                       // the rest is a gameplay packet
	probe                      // the rest is a probe, and the packet says nothing of the path's health
	reply                      // the same for a probe that is returned
)

// Health judges whether a path works both ways.
type Health struct {
	// Patience is the silence that sends play back to the relay.
	Patience time.Duration

	heard           bool
	heardAt, sentAt time.Duration
	// good is set while the peer hears us, which it has since goodSince.
	good      bool
	goodSince time.Duration
}

// Hears reports whether a packet has come within Patience.
func (h *Health) Hears(now time.Duration) bool { return h.heard && now-h.heardAt < h.Patience }

// HeardAt is when the last one came, if any has.
func (h *Health) HeardAt() (time.Duration, bool) { return h.heardAt, h.heard }

// Received takes a packet's header.
func (h *Health) Received(now time.Duration, header Header) {
	if !h.good || !h.Hears(now) {
		h.goodSince = now
	}
	h.good = header&hearing != 0
	h.heard = true
	h.heardAt = now
}

// Send returns the header for a packet that is about to leave.
func (h *Health) Send(now time.Duration) Header {
	h.sentAt = now
	if h.Hears(now) {
		return hearing
	}
	return 0
}

// Idle reports whether it is time for an empty packet.
func (h *Health) Idle(now time.Duration) bool { return now-h.sentAt >= BeatInterval }

// Usable reports whether play may go over the path.
func (h *Health) Usable(now time.Duration) bool {
	return h.Hears(now) && h.good && now-h.goodSince >= probation
}
