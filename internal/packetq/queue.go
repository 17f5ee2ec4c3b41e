// Package packetq is the queue between a transport's goroutines and a caller
// that must not wait.
package packetq

import (
	"fmt"
	"io"
	"sync"

	"github.com/rollback/rollback/socket"
)

var errShortBuffer = fmt.Errorf("dropped a packet that is too long: %w", io.ErrShortBuffer)

// Queue holds copies of the latest packets. It is safe for use from several
// goroutines, and allocates only when it holds more, or longer ones, than before.
type Queue struct {
	most int
	wake chan struct{}

	mu         sync.Mutex
	ring       []entry
	head, size int
}

type entry struct {
	packet []byte
	addr   socket.Addr
}

// New returns a queue for at most so many packets.
func New(most int) *Queue { return &Queue{most: most, wake: make(chan struct{}, 1)} }

// Push adds a packet, and reports whether the oldest was dropped for it.
func (q *Queue) Push(packet []byte, addr socket.Addr) (dropped bool) {
	q.mu.Lock()
	if dropped = q.size == q.most; dropped {
		q.head, q.size = (q.head+1)%len(q.ring), q.size-1
	} else if q.size == len(q.ring) {
		ring := make([]entry, min(max(4, 2*q.size), q.most))
		copy(ring[copy(ring, q.ring[q.head:]):], q.ring[:q.head])
		q.ring, q.head = ring, 0
	}
	e := &q.ring[(q.head+q.size)%len(q.ring)]
	e.packet, e.addr = append(e.packet[:0], packet...), addr
	q.size++
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return dropped
}

// Pop takes the oldest packet, as [socket.NonBlockingSocket.ReceiveFrom] does.
func (q *Queue) Pop(buf []byte) (int, socket.Addr, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size == 0 {
		return 0, "", socket.ErrNoPacket
	}
	e := q.ring[q.head]
	if q.size--; q.size == 0 {
		q.head = 0 // so that steady traffic keeps to the same few buffers
	} else {
		q.head = (q.head + 1) % len(q.ring)
	}
	if len(e.packet) > len(buf) {
		return 0, e.addr, errShortBuffer
	}
	return copy(buf, e.packet), e.addr, nil
}

// Pushed has a value after a Push. One goroutine waits on it, and then pops
// until the queue is empty.
func (q *Queue) Pushed() <-chan struct{} { return q.wake }
