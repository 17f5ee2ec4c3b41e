package socket

import "golang.org/x/sys/unix"

// holdsPacket reports whether a socket that polls as readable is sure to have a
// packet. Linux checks a datagram's checksum late, so a damaged one wakes a
// poll and then vanishes. Asking for the first one's length forces the check.
func holdsPacket(fd int) bool {
	size, err := unix.IoctlGetUint32(fd, unix.SIOCINQ)
	return err == nil && size > 0
}
