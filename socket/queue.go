package socket

import "time"

// maxQueued bounds a queue, to about 6 MB. It is a power of two.
const maxQueued = 4096

// queue holds copies of packets, ordered by when they are due and then by when
// they were pushed. It is a sorted ring: nearly every packet belongs at or near
// the back, where that beats a heap. It allocates only when it is longer than
// it has ever been.
type queue struct {
	ring       []queued // its length is a power of two
	head, size int
	spare      []*[maxDatagram]byte
}

type queued struct {
	due  time.Duration
	addr Addr
	data *[maxDatagram]byte
	size int
}

func (q *queue) at(i int) *queued { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// push stores a packet of at most maxDatagram bytes and returns the stored
// copy, or nil if the queue is full.
func (q *queue) push(due time.Duration, packet []byte, addr Addr) []byte {
	if q.size == len(q.ring) && !q.grow() {
		return nil
	}
	i := q.size
	for ; i > 0 && q.at(i-1).due > due; i-- {
		*q.at(i) = *q.at(i - 1)
	}
	q.size++

	e := q.at(i)
	if last := len(q.spare) - 1; last >= 0 {
		e.data, q.spare = q.spare[last], q.spare[:last]
	} else {
		e.data = new([maxDatagram]byte)
	}
	e.due, e.addr, e.size = due, addr, copy(e.data[:], packet)
	return e.data[:e.size]
}

func (q *queue) grow() bool {
	if len(q.ring) == maxQueued {
		return false
	}
	ring := make([]queued, max(16, 2*len(q.ring)))
	for i := range q.size {
		ring[i] = *q.at(i)
	}
	q.ring, q.head = ring, 0
	q.spare = make([]*[maxDatagram]byte, 0, len(ring)) // a full queue has none
	return true
}

// ready reports whether a packet is due at now.
func (q *queue) ready(now time.Duration) bool { return q.size > 0 && q.ring[q.head].due <= now }

// pop removes the first packet, which stays valid until the next push.
func (q *queue) pop() ([]byte, Addr) {
	e := &q.ring[q.head]
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.size--
	q.spare = append(q.spare, e.data)
	return e.data[:e.size], e.addr
}
