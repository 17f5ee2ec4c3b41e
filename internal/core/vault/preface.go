package vault

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
)

// A preface begins a snapshot that has more to say than the state's encoding. It is told by a
// fingerprint with every bit turned over. docs/formats.md has the format.
type preface struct {
	// attached names the shared fields that the snapshot's maker had set.
	attached []string
	isImage  bool
	hash     uint64 // of the state in an image
}

const (
	bodyIsEncoding = 0
	bodyIsImage    = 1
)

var errBadPreface = errors.New("its beginning is damaged")

func (p preface) append(buf []byte, shape uint64) []byte {
	buf = binary.LittleEndian.AppendUint64(buf, ^shape)
	for _, name := range p.attached {
		buf = append(append(buf, name...), '\n')
	}
	if !p.isImage {
		return append(buf, 0, bodyIsEncoding)
	}
	return binary.LittleEndian.AppendUint64(append(buf, 0, bodyIsImage), p.hash)
}

// parsePreface takes a snapshot with a preface or without.
func parsePreface(data []byte, shape uint64) (p preface, body []byte, err error) {
	const hashSize, maxNames = 8, 1 << 16 // bytes
	switch {
	case len(data) < ShapeSize:
		return p, nil, errOtherType
	case binary.LittleEndian.Uint64(data) == shape:
		return p, data[ShapeSize:], nil
	case binary.LittleEndian.Uint64(data) != ^shape:
		return p, nil, errOtherType
	}
	names, rest, _ := bytes.Cut(data[ShapeSize:], []byte{0})
	if len(rest) == 0 || len(names) > maxNames {
		return p, nil, errBadPreface
	}
	for line := range strings.Lines(string(names)) {
		p.attached = append(p.attached, strings.TrimSuffix(line, "\n"))
	}
	switch {
	case rest[0] == bodyIsEncoding:
		return p, rest[1:], nil
	case rest[0] != bodyIsImage || len(rest) <= hashSize:
		return p, nil, errBadPreface
	}
	p.isImage = true
	p.hash = binary.LittleEndian.Uint64(rest[1:])
	return p, rest[1+hashSize:], nil
}
