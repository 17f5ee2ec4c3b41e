package relayload

import (
	"errors"
	"net"
	"net/netip"
	"sync"

	"github.com/rollback/rollback/internal/relay/secure"
)

// ports reads each player's UDP port on a goroutine of its own.
type ports struct {
	readers sync.WaitGroup

	mu   sync.Mutex
	open []*port
}

type port struct{ conn *net.UDPConn }

func openPorts() (*ports, error) { return &ports{}, nil }

// listen opens a port. deliver must not keep the datagram.
func (all *ports) listen(deliver func(datagram []byte)) (*port, error) {
	conn, err := net.ListenUDP("udp", nil)
	if err != nil {
		return nil, err
	}
	p := &port{conn}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open = append(all.open, p)
	all.readers.Go(func() { p.read(deliver) })
	return p, nil
}

func (p *port) read(deliver func(datagram []byte)) {
	var datagram [secure.MaxDatagram]byte
	for {
		n, err := p.conn.Read(datagram[:])
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			deliver(datagram[:n])
		}
	}
}

// close is for when nobody sends any more.
func (all *ports) close() {
	for _, p := range all.open {
		_ = p.conn.Close() // it fails only the second time
	}
	all.readers.Wait()
}

func (p *port) send(datagram []byte, to netip.AddrPort) error {
	_, err := p.conn.WriteToUDPAddrPort(datagram, to)
	return err
}
