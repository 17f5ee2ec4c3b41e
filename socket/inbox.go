package socket

import "sync"

const defaultInboxLimit = 1024

// Inbox is the receiving half of a transport whose packets come by callback.
// Embed it, call Put from the callback, and write only SendTo.
//
// The zero value is ready. It is safe for use from several goroutines, and
// allocates only when it holds more packets, or longer ones, than before.
type Inbox struct {
	// Limit is how many packets may wait. 0 means 1,024. Set it before the first Put.
	Limit int

	mu         sync.Mutex
	ring       []letter
	head, size int
}

type letter struct {
	packet []byte
	from   Addr
}

// Put stores a copy of a packet, without waiting, and reports whether one was
// lost: the oldest if the inbox is full, or this one if it has more than 1,472 bytes.
func (in *Inbox) Put(packet []byte, from Addr) (lost bool) {
	if len(packet) > maxDatagram {
		return true
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	limit := in.Limit
	if limit <= 0 {
		limit = defaultInboxLimit
	}
	lost = in.size >= limit
	if lost {
		in.head, in.size = (in.head+1)%len(in.ring), in.size-1
	} else if in.size == len(in.ring) {
		ring := make([]letter, min(max(4, 2*in.size), limit))
		copy(ring[copy(ring, in.ring[in.head:]):], in.ring[:in.head])
		in.ring, in.head = ring, 0
	}
	l := &in.ring[(in.head+in.size)%len(in.ring)]
	l.packet, l.from = append(l.packet[:0], packet...), from
	in.size++
	return lost
}

// ReceiveFrom returns the oldest packet, or [ErrNoPacket], as
// [NonBlockingSocket] requires.
func (in *Inbox) ReceiveFrom(buf []byte) (n int, from Addr, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.size == 0 {
		return 0, "", ErrNoPacket
	}
	l := in.ring[in.head]
	in.size--
	if in.size == 0 {
		in.head = 0 // so that steady traffic keeps to the same few buffers
	} else {
		in.head = (in.head + 1) % len(in.ring)
	}
	n, err = deliver(buf, l.packet)
	return n, l.from, err
}
