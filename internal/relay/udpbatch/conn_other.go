//go:build !linux

package udpbatch

import (
	"errors"
	"net"
	"net/netip"
)

// Available says that this platform has no batches.
const Available = false

// Conn is never behind on this platform, so its other methods have no use.
type Conn struct{}

// New returns a Conn.
func New(*net.UDPConn, int) *Conn { return &Conn{} }

// Behind returns false.
func (*Conn) Behind() bool { return false }

// Waiting returns false.
func (*Conn) Waiting() bool { return false }

// Read fails.
func (*Conn) Read() (int, error) { return 0, errors.ErrUnsupported }

// Datagram returns nothing.
func (*Conn) Datagram(int) ([]byte, netip.AddrPort) { return nil, netip.AddrPort{} }

// Queue does nothing.
func (*Conn) Queue([]byte, netip.AddrPort) {}

// Flush does nothing.
func (*Conn) Flush() int { return 0 }
