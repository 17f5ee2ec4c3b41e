package socket

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	fionbio     = 0x8004667e // the control code for non-blocking mode
	rawAddrSize = 28         // of a sockaddr_in6
)

// sysUDP sends and receives without waiting. It puts the socket in non-blocking
// mode and makes no overlapped call, so the runtime's poller never sees it.
// Package net has already turned off the reporting of ICMP errors.
//
// UDP owns the connection and holds its mutex round every use and round Close,
// so the handle stays valid.
type sysUDP struct {
	handle windows.Handle
	ipv4   bool
	book   *addressBook

	// Arguments live here, because on the stack they would escape.
	to4      windows.SockaddrInet4
	to6      windows.SockaddrInet6
	from     [rawAddrSize]byte
	fromSize int32
}

func udpSupport() error { return nil }

func newSysUDP(u *UDP) (*sysUDP, error) {
	raw, err := u.conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &sysUDP{ipv4: u.local.Addr().Is4(), book: u.book}
	if err := raw.Control(func(fd uintptr) { s.handle = windows.Handle(fd) }); err != nil {
		return nil, err
	}
	on := binary.NativeEndian.AppendUint32(nil, 1)
	err = windows.WSAIoctl(s.handle, fionbio, &on[0], uint32(len(on)), nil, 0, new(uint32), nil, 0)
	return s, os.NewSyscallError("wsaioctl", err)
}

func (s *sysUDP) send(packet []byte, to endpoint) error {
	var addr windows.Sockaddr
	if ip, port := to.addr.Addr(), int(to.addr.Port()); s.ipv4 {
		s.to4, addr = windows.SockaddrInet4{Addr: ip.As4(), Port: port}, &s.to4
	} else {
		s.to6, addr = windows.SockaddrInet6{Addr: ip.As16(), Port: port, ZoneId: to.zoneIndex}, &s.to6
	}
	err := windows.Sendto(s.handle, packet, 0, addr)
	if errors.Is(err, windows.WSAEWOULDBLOCK) || errors.Is(err, windows.WSAENOBUFS) {
		return errSendBufferFull
	}
	return err
}

// recvfrom is called directly, because its wrapper allocates the error of each poll that finds nothing.
var recvfrom = windows.NewLazySystemDLL("ws2_32.dll").NewProc("recvfrom")

func (s *sysUDP) receive(buf []byte) (int, netip.AddrPort, error) {
	s.fromSize = rawAddrSize
	n, _, errno := syscall.SyscallN(recvfrom.Addr(), uintptr(s.handle), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), 0,
		uintptr(unsafe.Pointer(&s.from)), uintptr(unsafe.Pointer(&s.fromSize)))
	switch size := int32(n); {
	case size >= 0:
		return int(size), s.sender(), nil
	case errno == windows.WSAEWOULDBLOCK:
		return 0, netip.AddrPort{}, ErrNoPacket
	}
	return 0, netip.AddrPort{}, os.NewSyscallError("recvfrom", errno)
}

// sender decodes the sockaddr_in or sockaddr_in6 of the last datagram.
func (s *sysUDP) sender() netip.AddrPort {
	raw := &s.from
	port := binary.BigEndian.Uint16(raw[2:])
	if binary.NativeEndian.Uint16(raw[:]) == windows.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:8])), port)
	}
	ip := netip.AddrFrom16([16]byte(raw[8:24]))
	if index := binary.NativeEndian.Uint32(raw[24:]); index != 0 && ip.IsLinkLocalUnicast() {
		name := strconv.Itoa(int(index))
		if z, err := s.book.zone(name); err == nil {
			name = z.name
		}
		ip = ip.WithZone(name)
	}
	return netip.AddrPortFrom(ip, port)
}
