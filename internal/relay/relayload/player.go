package relayload

import (
	"net"
	"net/netip"
	"sync"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket"
)

// player is a client with a UDP port of its own.
type player struct {
	*relay.Client
	sock  mailbox
	peers []socket.Addr // in a mesh
	game  game          // with an arbiter
}

func (p *player) leave() {
	p.Leave()
	_ = p.Close() // it fails only the second time
}

// mailbox is a socket that is handed each datagram, and holds one at a time.
type mailbox struct {
	port *port
	// The client's lock guards these two.
	lastAddr socket.Addr
	lastIP   netip.AddrPort

	mu      sync.Mutex
	waiting []byte
}

func (m *mailbox) put(datagram []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waiting = datagram
}

func (m *mailbox) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.waiting) == 0 {
		return 0, "", socket.ErrNoPacket
	}
	n := copy(buf, m.waiting)
	m.waiting = nil
	return n, "", nil
}

func (m *mailbox) Resolve(addr socket.Addr) (socket.Addr, error) {
	udp, err := net.ResolveUDPAddr("udp", string(addr))
	if err != nil {
		return "", err
	}
	return socket.Addr(udp.String()), nil
}

func (m *mailbox) SendTo(datagram []byte, to socket.Addr) error {
	if to != m.lastAddr {
		ip, err := netip.ParseAddrPort(string(to))
		if err != nil {
			return err
		}
		m.lastAddr, m.lastIP = to, ip
	}
	return m.port.send(datagram, m.lastIP)
}
