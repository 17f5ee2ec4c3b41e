package relayload

import (
	"errors"
	"net"
	"net/netip"
	"sync"

	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket"
)

// player is a client with a UDP port of its own.
type player struct {
	*relay.Client
	sock *mailbox
	peer socket.Addr
}

// read hands each datagram to the client as it comes, so that the latency holds
// no wait for a poll.
func (p *player) read(arrived func(packet []byte)) {
	var datagram, packet [secure.MaxDatagram]byte
	for {
		n, err := p.sock.conn.Read(datagram[:])
		if errors.Is(err, net.ErrClosed) {
			return
		}
		for p.sock.put(datagram[:max(n, 0)]); err == nil; {
			if n, _, err = p.ReceiveFrom(packet[:]); err == nil {
				arrived(packet[:n])
			}
		}
		p.sock.put(nil)
	}
}

func (p *player) leave() {
	p.Leave()
	_, _ = p.Close(), p.sock.conn.Close() // each fails only the second time
}

// mailbox is a socket whose reads are made by its player.
type mailbox struct {
	conn *net.UDPConn
	// The client's lock guards these two.
	lastAddr socket.Addr
	lastIP   netip.AddrPort

	mu      sync.Mutex
	waiting []byte
}

func listen() (*mailbox, error) {
	conn, err := net.ListenUDP("udp", nil)
	return &mailbox{conn: conn}, err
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
	_, err := m.conn.WriteToUDPAddrPort(datagram, m.lastIP)
	return err
}
