//go:build unix

package socket

import (
	"errors"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// sysUDP sends and receives without waiting. Package net has no such calls: a
// deadline in the past fails before it looks for a packet, and one in the
// future waits.
//
// UDP owns the connection and holds its mutex round every use and round Close,
// so the descriptor stays valid and nobody else takes a packet that we saw.
type sysUDP struct {
	conn *net.UDPConn
	fd   int // non-blocking, as package net leaves it
	ipv4 bool

	// Arguments live here, because on the stack they would escape.
	poll [1]unix.PollFd
	to4  unix.SockaddrInet4
	to6  unix.SockaddrInet6
}

func udpSupport() error { return nil }

func newSysUDP(u *UDP) (*sysUDP, error) {
	raw, err := u.conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &sysUDP{conn: u.conn, ipv4: u.local.Addr().Is4()}
	return s, raw.Control(func(fd uintptr) {
		s.fd = int(fd)
		s.poll[0] = unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	})
}

func (s *sysUDP) send(packet []byte, to endpoint) error {
	var addr unix.Sockaddr
	if ip, port := to.addr.Addr(), int(to.addr.Port()); s.ipv4 {
		s.to4, addr = unix.SockaddrInet4{Addr: ip.As4(), Port: port}, &s.to4
	} else {
		s.to6, addr = unix.SockaddrInet6{Addr: ip.As16(), Port: port, ZoneId: to.zoneIndex}, &s.to6
	}
	err := unix.Sendto(s.fd, packet, 0, addr)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOBUFS) {
		return errSendBufferFull
	}
	return err
}

// receive looks before it reads, because the one read that reports the sender
// without allocating is that of package net, which would wait.
func (s *sysUDP) receive(buf []byte) (int, netip.AddrPort, error) {
	switch err := s.look(buf); {
	case err == nil:
		return s.conn.ReadFromUDPAddrPort(buf)
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return 0, netip.AddrPort{}, ErrNoPacket
	default:
		return 0, netip.AddrPort{}, os.NewSyscallError("recvfrom", err)
	}
}

// look returns nil if a read is sure not to wait.
func (s *sysUDP) look(scratch []byte) error {
	ready, err := unix.Poll(s.poll[:], 0)
	if err == nil && ready == 0 {
		return unix.EAGAIN
	}
	if err == nil && s.poll[0].Revents == unix.POLLIN && holdsPacket(s.fd) {
		return nil
	}
	// An empty datagram, a damaged one or an error. A peek tells which, and
	// clears the last two, but allocates.
	_, _, err = unix.Recvfrom(s.fd, scratch[:1], unix.MSG_PEEK)
	return err
}
