package workload

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/socket"
)

// Tick is the length of a frame at 60 Hz.
const Tick = time.Second / 60

// headerBytes is what IPv4 and UDP add to a packet.
const headerBytes = 28

// network copies packets between ports after a fixed delay. It is plainer than
// socket.Network so that it adds little to the time that is measured.
type network struct {
	now    time.Duration
	clock  time.Time
	delay  time.Duration
	loss   float64
	random splitmix
	ports  []*port
}

func (n *network) setTime(now time.Duration) { n.now, n.clock = now, time.Unix(0, int64(now)) }

type packet struct {
	due  time.Duration
	from socket.Addr
	data []byte
}

// port is one peer's socket. Its address is two digits, which index the ports.
type port struct {
	net        *network
	addr       socket.Addr
	inbox      []packet
	head, tail uint
	// packets and bytes count what it has sent.
	packets, bytes int
	// wireBytesIn counts what was sent to it, with headers.
	wireBytesIn int
	// cut loses what it sends, and what is sent to it.
	cut bool
}

func addrOf(index int) socket.Addr { return socket.Addr(fmt.Sprintf("%02d", index)) }

func (n *network) listen() *port {
	p := &port{net: n, addr: addrOf(len(n.ports)), inbox: newInbox(64)}
	n.ports = append(n.ports, p)
	return p
}

func (p *port) SendTo(data []byte, to socket.Addr) error {
	n := p.net
	p.packets++
	p.bytes += len(data)
	if n.loss > 0 && float64(n.random.next()>>11)/(1<<53) < n.loss {
		return nil
	}
	dst := n.ports[int(to[0]-'0')*10+int(to[1]-'0')]
	if p.cut || dst.cut {
		return nil
	}
	dst.wireBytesIn += headerBytes + len(data)
	if dst.tail-dst.head == uint(len(dst.inbox)) {
		dst.grow()
	}
	slot := &dst.inbox[dst.tail&uint(len(dst.inbox)-1)]
	dst.tail++
	slot.due, slot.from, slot.data = n.now+n.delay, p.addr, append(slot.data[:0], data...)
	return nil
}

func newInbox(size int) []packet {
	inbox := make([]packet, size)
	for i := range inbox {
		inbox[i].data = make([]byte, 0, 256)
	}
	return inbox
}

func (p *port) grow() {
	inbox := newInbox(2 * len(p.inbox))
	for i := p.head; i < p.tail; i++ {
		inbox[i&uint(len(inbox)-1)] = p.inbox[i&uint(len(p.inbox)-1)]
	}
	p.inbox = inbox
}

func (p *port) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	slot := &p.inbox[p.head&uint(len(p.inbox)-1)]
	if p.head == p.tail || slot.due > p.net.now {
		return 0, "", socket.ErrNoPacket
	}
	p.head++
	return copy(buf, slot.data), slot.from, nil
}
