//go:build !linux

package udpbatch

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

// Available says that this platform has no batches.
const Available = false

// Conn is never behind on this platform, so its other methods have no use.
type Conn struct{}

// New returns a Conn.
func New(*net.UDPConn, int) (*Conn, error) { return &Conn{}, nil }

// Reopen fails.
func (*Conn) Reopen() (*net.UDPConn, error) { return nil, errors.ErrUnsupported }

// Close does nothing.
func (*Conn) Close() error { return nil }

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

// Ticker does not exist on this platform.
type Ticker struct{}

// NewTicker fails.
func NewTicker(time.Duration) (*Ticker, error) { return nil, errors.ErrUnsupported }

// Wait does nothing.
func (*Ticker) Wait() {}

// Stop does nothing.
func (*Ticker) Stop() {}
