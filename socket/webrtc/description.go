package webrtc

import (
	"fmt"
	"net/netip"
	"strings"
)

// MaxDescription is the most bytes in an offer or an answer.
const MaxDescription = 8 << 10

// maxCandidates bounds the addresses that a peer can make us try.
const maxCandidates = 32

// checkDescription refuses what is too long, or asks for more than data channels.
func checkDescription(sdp string) error {
	switch {
	case len(sdp) > MaxDescription:
		return fmt.Errorf("%w: it has %d bytes, and the most is %d", ErrBadDescription, len(sdp), MaxDescription)
	case !strings.HasPrefix(sdp, "v=0"):
		return fmt.Errorf("%w: it is not SDP", ErrBadDescription)
	case strings.Count(sdp, "\r") != strings.Count(sdp, "\r\n"): // which would hide a line from the filter
		return fmt.Errorf("%w: it has a stray carriage return", ErrBadDescription)
	case strings.Count(sdp, "\nm=") != 1 || !strings.Contains(sdp, "\nm=application "):
		return fmt.Errorf("%w: it must describe data channels and nothing else", ErrBadDescription)
	}
	return nil
}

// filterDescription keeps the candidates that may be used, and blanks the other
// places where an address shows. It also mends line ends that were lost in transit.
func filterDescription(sdp string, allow func(netip.Addr) bool) string {
	var out strings.Builder
	candidates := 0
	for line := range strings.Lines(sdp) {
		line = strings.TrimSpace(line)
		switch {
		case line == "":
			continue
		case strings.HasPrefix(line, "c="):
			line = "c=IN IP4 0.0.0.0"
		case strings.HasPrefix(line, "a=candidate"):
			// foundation, component, transport, priority, address, port, "typ", type
			fields := strings.Fields(line)
			if len(fields) < 8 || fields[1] != "1" || !strings.EqualFold(fields[2], "udp") ||
				!usable(fields[4], allow) || candidates == maxCandidates {
				continue
			}
			candidates++
			line = strings.Join(fields[:8], " ")
			if fields[7] != "host" {
				line += " raddr 0.0.0.0 rport 0"
			}
		}
		out.WriteString(line + "\r\n")
	}
	return out.String()
}

// usable takes no name but a browser's mDNS alias, which allow could not judge.
func usable(address string, allow func(netip.Addr) bool) bool {
	ip, err := netip.ParseAddr(address)
	if err != nil {
		return allow == nil && strings.HasSuffix(address, ".local")
	}
	ip = ip.Unmap()
	return !ip.IsMulticast() && !ip.IsUnspecified() && (allow == nil || allow(ip))
}
