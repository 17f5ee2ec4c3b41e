//go:build unix && !linux

package socket

// holdsPacket reports whether a socket that polls as readable is sure to have a
// packet. These systems check a datagram before they queue it.
func holdsPacket(int) bool { return true }
