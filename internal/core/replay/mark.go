package replay

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// A mark stands where a keyframe would, for a state that has no encoding. It is
// the state's hash, behind a fingerprint of zero that no type has. A player
// compares it, and gets to its frame by playing.
const (
	markSize = 16
	// codecMark is a mark's codec in the file, where its body is the hash alone.
	codecMark = 0xff
)

// blank is the hash in the mark that contract.BlankKeyframe returns. It is not compared.
const blank = 0

// AppendMark appends the mark of a state with this hash.
func AppendMark(buf []byte, hash uint64) []byte {
	buf = binary.LittleEndian.AppendUint64(buf, 0)
	return binary.LittleEndian.AppendUint64(buf, hash)
}

// Digest stands for a keyframe in the event of one that differs.
func Digest(keyframe []byte) uint64 { return xxhash.Sum64(keyframe) }

// Comparable reports whether two keyframes of this file's state type are equal
// exactly if their states' checksums are. One with unchecked fields has a
// fingerprint that is not the header's.
func (h *Header) Comparable(a, b []byte) bool {
	_, isMarkA := ParseMark(a)
	_, isMarkB := ParseMark(b)
	if isMarkA || isMarkB {
		return isMarkA == isMarkB
	}
	return len(a) < markSize/2 || binary.LittleEndian.Uint64(a) == h.StateShape
}

// ParseMark returns the hash in a keyframe, if that is a mark.
func ParseMark(keyframe []byte) (hash uint64, ok bool) {
	if len(keyframe) != markSize || binary.LittleEndian.Uint64(keyframe) != 0 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(keyframe[markSize/2:]), true
}
