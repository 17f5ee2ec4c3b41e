package udpbatch

import (
	"errors"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// descriptor is a second descriptor of a socket, which the runtime's poller does not know.
// It implements syscall.RawConn.
type descriptor uintptr

func duplicate(conn *net.UDPConn) (descriptor, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var copied int
	controlErr := raw.Control(func(fd uintptr) { copied, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	return descriptor(copied), errors.Join(controlErr, err)
}

func (d descriptor) Control(f func(fd uintptr)) error {
	f(uintptr(d))
	return nil
}

// Read never waits.
func (d descriptor) Read(f func(fd uintptr) bool) error {
	f(uintptr(d))
	return nil
}

// Write waits a moment for a full send buffer, and then gives the datagram up.
func (d descriptor) Write(f func(fd uintptr) bool) error {
	const patienceMillis = 10
	if !f(uintptr(d)) {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(d), Events: unix.POLLOUT}}, patienceMillis) // the second try tells
		f(uintptr(d))
	}
	return nil
}

// unpolled shows package ipv4 a UDP socket, and has it make its calls on a descriptor.
type unpolled struct {
	*net.UDPConn
	fd descriptor
}

func (u unpolled) SyscallConn() (syscall.RawConn, error) { return u.fd, nil }

// Reopen returns a new net.UDPConn for the socket, in place of one that was closed.
func (c *Conn) Reopen() (*net.UDPConn, error) {
	fd, err := unix.FcntlInt(uintptr(c.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "udp")
	defer func() { _ = file.Close() }() // the result has a descriptor of its own
	conn, err := net.FilePacketConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UDPConn), nil
}

// Close frees the Conn's descriptor. The socket lasts while a net.UDPConn has it too.
func (c *Conn) Close() error { return unix.Close(int(c.fd)) }
