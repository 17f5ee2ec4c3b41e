package socket

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
)

// readSize holds any UDP datagram, so the system never truncates one.
const readSize = 1 << 16

var errSendBufferFull = errors.New("socket: the send buffer is full, so the packet is lost")

// UDP is a UDP socket, made by [ListenUDP]. It starts no goroutine and is safe
// for use from several. Sending and receiving never wait, and allocate nothing
// for a peer that has been resolved or recently heard.
type UDP struct {
	conn     *net.UDPConn
	local    netip.AddrPort
	resolver ipResolver

	mu     sync.Mutex
	sys    *sysUDP
	book   *addressBook
	buf    []byte
	closed bool
}

// ListenUDP opens a UDP socket. ":7000" listens on every interface, for both
// IPv4 and IPv6; "127.0.0.1:7000" and "[::1]:7000" on one address. Port 0 picks
// a free port, which [UDP.LocalAddr] reports.
//
// Where there is no UDP, as in a browser, the error matches
// [errors.ErrUnsupported].
func ListenUDP(address string) (*UDP, error) {
	u, err := listenUDP(strings.TrimSpace(address))
	if err != nil {
		return nil, fmt.Errorf("socket: cannot listen on %q: %w", address, err)
	}
	return u, nil
}

func listenUDP(address string) (*UDP, error) {
	if err := udpSupport(); err != nil {
		return nil, err
	}
	if _, _, err := splitHostPort(address); err != nil {
		return nil, err
	}
	addr, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenUDP("udp", addr)
	if err != nil {
		return nil, err
	}
	bound := conn.LocalAddr().(*net.UDPAddr).AddrPort()
	ip := bound.Addr().Unmap()
	u := &UDP{
		conn:     conn,
		local:    netip.AddrPortFrom(ip, bound.Port()),
		resolver: newIPResolver(ip),
		book:     newAddressBook(ip),
		buf:      make([]byte, readSize),
	}
	u.sys, err = newSysUDP(u)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return u, nil
}

// LocalAddr returns the address that the socket is bound to. For a socket on
// every interface that is "[::]:port", which another UDP socket on the same
// machine accepts as a peer.
func (u *UDP) LocalAddr() Addr { return Addr(u.local.String()) }

// Resolve returns the spelling that ReceiveFrom reports for a peer, or says
// what is wrong with its address. Spaces round addr are ignored. "localhost", a
// wildcard and an empty host all mean this machine. Any other host name is
// looked up, which may take up to ten seconds; IPv4 is preferred.
func (u *UDP) Resolve(addr Addr) (Addr, error) {
	e, err := u.resolver.resolve(addr) // outside the lock, since it may wait
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		return "", net.ErrClosed
	}
	if err != nil {
		return "", err
	}
	return u.book.remember(addr, e), nil
}

// SendTo sends one datagram. If the system's buffer is full, the packet is lost
// and the error says so. SendTo never asks DNS: a host name other than
// "localhost" must have been passed to Resolve.
func (u *UDP) SendTo(packet []byte, to Addr) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		return net.ErrClosed
	}
	e, err := u.book.endpoint(to)
	if err != nil {
		return err
	}
	if err = u.sys.send(packet, e); err != nil && !errors.Is(err, errSendBufferFull) {
		return fmt.Errorf("socket: send to %s: %w", to, err)
	}
	return err
}

// ReceiveFrom returns the next datagram, which may be empty, or [ErrNoPacket].
// One that is longer than buf is dropped, with an error that matches
// [io.ErrShortBuffer]. Only [net.ErrClosed] means that no more will come.
func (u *UDP) ReceiveFrom(buf []byte) (n int, from Addr, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		return 0, "", net.ErrClosed
	}
	size, source, err := u.sys.receive(u.buf)
	if err != nil {
		return 0, "", err
	}
	n, err = deliver(buf, u.buf[:size])
	return n, u.book.name(source), err
}

// Close frees the port. From then on every method that can fail returns
// [net.ErrClosed].
func (u *UDP) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		return net.ErrClosed
	}
	u.closed = true
	return u.conn.Close()
}
