//go:build !unix && !windows

package socket

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"
)

// sysUDP is never made here. On WebAssembly, package net would hand out a
// socket that reaches nothing outside the process.
type sysUDP struct{}

func udpSupport() error {
	return fmt.Errorf("%s/%s has no UDP; use a transport that it has, such as WebRTC or a WebSocket: %w",
		runtime.GOOS, runtime.GOARCH, errors.ErrUnsupported)
}

func newSysUDP(*UDP) (*sysUDP, error) { return nil, udpSupport() }

func (*sysUDP) send([]byte, endpoint) error { return udpSupport() }

func (*sysUDP) receive([]byte) (int, netip.AddrPort, error) {
	return 0, netip.AddrPort{}, udpSupport()
}
