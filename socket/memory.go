package socket

import "net"

// MemorySocket is a socket on a [Network], made by [Network.Listen]. It is safe
// for use from several goroutines.
type MemorySocket struct {
	network *Network
	addr    Addr

	// The network's mutex guards the rest.
	routes map[Addr]*route // to open sockets only
	uplink uplink
	inbox  queue
	closed bool
}

// route gathers what a send needs, so that it takes one lookup.
type route struct {
	rule
	path path
	to   *MemorySocket // nil while nobody listens
}

// LocalAddr returns the address that the socket listens at.
func (s *MemorySocket) LocalAddr() Addr { return s.addr }

// SendTo sends a packet of at most 1,472 bytes.
func (s *MemorySocket) SendTo(packet []byte, to Addr) error {
	n := s.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	if len(packet) > maxDatagram {
		return errTooLong
	}
	r := s.routes[to]
	if r == nil {
		r = s.newRoute(to)
	}
	p := r.own
	if p == nil {
		p = &n.common
	}
	if r.cut || r.to == nil {
		s.uplink.admit(p, n.elapsed(), len(packet)) // the sender cannot know
		return nil
	}
	r.path.carry(p, &s.uplink, &r.to.inbox, n.elapsed(), packet, s.addr)
	return nil
}

// newRoute returns the route to an address. It remembers only routes to open
// sockets, so that stray addresses take no memory.
func (s *MemorySocket) newRoute(to Addr) *route {
	n := s.network
	rule := n.rules[direction{s.addr, to}]
	peer := n.sockets[to]
	if peer == nil {
		n.nowhere.rule = rule
		return &n.nowhere
	}
	r := &route{rule: rule, to: peer, path: path{random: n.seed.forkAddr(s.addr).forkAddr(to)}}
	s.routes[to] = r
	return r
}

// ReceiveFrom returns the packet that has been due the longest, or
// [ErrNoPacket]. Packets that are due together come in the order of sending.
func (s *MemorySocket) ReceiveFrom(buf []byte) (n int, from Addr, err error) {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	if s.closed {
		return 0, "", net.ErrClosed
	}
	if s.inbox.size == 0 || !s.inbox.ready(s.network.elapsed()) {
		return 0, "", ErrNoPacket
	}
	packet, from := s.inbox.pop()
	n, err = deliver(buf, packet)
	return n, from, err
}

// Close frees the address and drops the packets on their way to it. Those that
// the socket has sent still arrive. From then on SendTo, ReceiveFrom and Close
// return [net.ErrClosed].
func (s *MemorySocket) Close() error {
	n := s.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	s.closed, s.routes, s.inbox = true, nil, queue{}
	delete(n.sockets, s.addr)
	for _, other := range n.sockets {
		delete(other.routes, s.addr)
	}
	// The next socket at this address must not repeat this one's luck.
	n.seed = n.seed.fork(0)
	return nil
}
