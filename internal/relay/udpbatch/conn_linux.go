package udpbatch

import (
	"errors"
	"net"
	"net/netip"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

// Available says that this platform has batches.
const Available = true

// backlog is the kernel's memory for about 150 small datagrams.
const backlog = 128 << 10

// Conn reads and writes batches on a socket of either family. It is for one
// goroutine at a time.
type Conn struct {
	conn           *ipv4.PacketConn
	fd             descriptor
	in, out        []ipv4.Message
	queued, failed int
}

// New returns a Conn that cuts datagrams off after so many bytes. It outlasts conn, until Close.
func New(conn *net.UDPConn, longest int) (*Conn, error) {
	fd, err := duplicate(conn)
	if err != nil {
		return nil, err
	}
	return &Conn{conn: ipv4.NewPacketConn(unpolled{conn, fd}), fd: fd, in: messages(longest), out: messages(longest)}, nil
}

// unread returns the kernel's memory for the datagrams that wait. It costs a system call,
// and is safe beside any other call but Close.
func (c *Conn) unread() int {
	bytes, _ := unix.GetsockoptInt(int(c.fd), unix.SOL_SOCKET, unix.SO_MEMINFO) // without the option, none wait
	return bytes
}

func messages(longest int) []ipv4.Message {
	all := make([]ipv4.Message, Size)
	for i := range all {
		all[i] = ipv4.Message{Buffers: [][]byte{make([]byte, longest)}, Addr: &net.UDPAddr{IP: make(net.IP, net.IPv6len)}}
	}
	return all
}

// Behind reports whether batches of datagrams wait.
func (c *Conn) Behind() bool { return c.unread() >= backlog }

// Waiting reports whether any datagram waits.
func (c *Conn) Waiting() bool { return c.unread() > 0 }

// Read takes the datagrams that wait, and returns how many it has for Datagram.
func (c *Conn) Read() (int, error) {
	n, err := c.conn.ReadBatch(c.in, unix.MSG_DONTWAIT)
	if errors.Is(err, unix.EAGAIN) {
		return 0, nil
	}
	return max(n, 0), err
}

// Datagram returns one of the last Read, and its sender as package net spells it.
func (c *Conn) Datagram(i int) ([]byte, netip.AddrPort) {
	m := &c.in[i]
	from, _ := m.Addr.(*net.UDPAddr)
	return m.Buffers[0][:m.N], from.AddrPort()
}

// Queue copies a datagram, to be sent by Flush at the latest.
func (c *Conn) Queue(datagram []byte, to netip.AddrPort) {
	m := &c.out[c.queued]
	m.Buffers[0] = append(m.Buffers[0][:0], datagram...)
	addr, ip := m.Addr.(*net.UDPAddr), to.Addr().As16()
	copy(addr.IP, ip[:])
	addr.Port, addr.Zone = int(to.Port()), to.Addr().Zone()
	c.queued++
	if c.queued == Size {
		c.write()
	}
}

func (c *Conn) write() {
	for rest := c.out[:c.queued]; len(rest) > 0; {
		n, err := c.conn.WriteBatch(rest, 0)
		if err != nil || n < 1 { // the error is the first datagram's
			n = 1
			c.failed++
		}
		rest = rest[n:]
	}
	c.queued = 0
}

// Flush sends what is queued, and returns how many datagrams the socket has
// refused since the last Flush.
func (c *Conn) Flush() (failed int) {
	c.write()
	failed, c.failed = c.failed, 0
	return failed
}
