package direct

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rollback/rollback/socket/webrtc"
)

// A signal is its kind (1), the attempt (4), the part's index (1), the number of
// parts (1), and up to partSize bytes of a description.
const (
	signalHeader = 7
	partSize     = 1024
	maxParts     = webrtc.MaxDescription / partSize
)

// kind says what a signal is. Unknown ones are ignored.
type kind uint8

const (
	kindAsk    kind = 1 + iota // from the higher seat, until it has the offer
	kindOffer                  // from the lower, for each ask
	kindAnswer                 // from the higher, until the link opens
)

// attemptID names one try at a link. The higher seat picks it at random.
type attemptID uint32

type signal struct {
	kind         kind
	attempt      attemptID
	index, parts int
	text         string
}

var errBadSignal = errors.New("direct: the peer sent a malformed signal")

// encodeSignals returns a description's packets, and one for an empty text.
func encodeSignals(k kind, attempt attemptID, text string) (packets [][]byte) {
	parts := max(1, (len(text)+partSize-1)/partSize)
	for i := range parts {
		packet := append(binary.BigEndian.AppendUint32([]byte{byte(k)}, uint32(attempt)), byte(i), byte(parts))
		packets = append(packets, append(packet, text[i*partSize:min((i+1)*partSize, len(text))]...))
	}
	return packets
}

func decodeSignal(b []byte) (signal, error) {
	switch {
	case len(b) > 0 && kind(b[0]) > kindAnswer:
		return signal{kind: kind(b[0])}, nil
	case len(b) < signalHeader || len(b) > signalHeader+partSize:
		return signal{}, fmt.Errorf("%w: it has %d bytes", errBadSignal, len(b))
	case b[5] >= b[6] || b[6] > maxParts:
		return signal{}, fmt.Errorf("%w: it is part %d of %d, and the most is %d", errBadSignal, int(b[5])+1, b[6], maxParts)
	}
	return signal{kind(b[0]), attemptID(binary.BigEndian.Uint32(b[1:])), int(b[5]), int(b[6]), string(b[signalHeader:])}, nil
}

// assembly collects the parts of one description, in any order.
type assembly []string

// add returns the description once it is whole.
func (a *assembly) add(s signal) (text string, whole bool) {
	if len(*a) != s.parts {
		*a = make(assembly, s.parts)
	}
	(*a)[s.index] = s.text
	if slices.Contains(*a, "") {
		return "", false
	}
	return strings.Join(*a, ""), true
}
