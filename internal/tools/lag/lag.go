// Package lag holds a session's timeline: what each tick did and waited for, its
// file, and what it says of why a match felt laggy. docs/formats.md describes the file.
package lag

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
)

const (
	// Version is the format that is written, and the newest that is read.
	Version = 1
	// MaxTicks bounds a timeline.
	MaxTicks = 1 << 18

	magic = "\x89RBKLAG\n"
)

// A Wait is why a tick played no new frame.
type Wait uint8

// The reasons.
const (
	NoWait    Wait = iota
	ForInput       // of Tick.Awaited
	ForPace        // to let a slower peer catch up
	ForOthers      // a pause, catching up, or leaving
	numWaits
)

// A Tick is one call of AdvanceFrame. Times are in microseconds.
type Tick struct {
	Frame base.Frame // the current one, afterwards
	// Gap is the time since the tick before.
	Gap uint32
	// Spent is the time in its requests: saves, loads and steps.
	Spent   [3]uint32
	Depth   uint8 // of its rollback
	Delay   uint8 // the input delay
	Wait    Wait
	Awaited uint8
}

// A Link is the way to one player at a tick. It is zero for a local or absent one.
type Link struct {
	Ping uint16 // in milliseconds; at least 1
	Loss uint8  // in percent
	// Pace is the share of the match's FPS that the player's loop can manage, in percent.
	Pace uint8
}

// Header is what holds for a whole timeline.
type Header struct {
	Players, FPS, Window uint16
	// Local has a bit for each local player. It is 0 for a spectator.
	Local uint64
}

// A Timeline is ticks in order, and Players links for each.
type Timeline struct {
	Header
	Ticks []Tick
	Links []Link
}

// Link returns the link to a player at the i'th tick.
func (t *Timeline) Link(i, player int) Link { return t.Links[i*int(t.Players)+player] }

type preamble struct {
	Magic   [len(magic)]byte
	Version uint16
	Header  Header
	Ticks   uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Append appends the file.
func (t *Timeline) Append(b []byte) []byte {
	start := len(b)
	for _, part := range []any{preamble{[len(magic)]byte([]byte(magic)), Version, t.Header, uint32(len(t.Ticks))}, t.Ticks, t.Links} {
		b, _ = binary.Append(b, binary.LittleEndian, part) // each has a fixed size
	}
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b[start:], castagnoli))
}

// Read reads a file that anyone may have written.
func Read(in io.Reader) (*Timeline, error) {
	var p preamble
	head, err := io.ReadAll(io.LimitReader(in, int64(binary.Size(p))))
	if err != nil {
		return nil, err
	}
	_, short := binary.Decode(head, binary.LittleEndian, &p)
	switch h := p.Header; {
	case !bytes.HasPrefix(head, []byte(magic)):
		return nil, errors.New("it is not a timeline")
	case short != nil:
		return nil, errors.New("it is cut short, in its header")
	case p.Version > Version:
		return nil, fmt.Errorf("it has the newer format version %d, and this build reads up to version %d", p.Version, Version)
	case p.Version == 0 || h.Players == 0 || h.Players > base.MaxPlayers || h.FPS == 0 || p.Ticks > MaxTicks:
		return nil, errors.New("it is damaged: its header is impossible")
	}
	return readBody(in, head, p)
}

func readBody(in io.Reader, head []byte, p preamble) (*Timeline, error) {
	ticks, links := int(p.Ticks), int(p.Ticks)*int(p.Header.Players)
	size := ticks*binary.Size(Tick{}) + links*binary.Size(Link{})
	body, err := io.ReadAll(io.LimitReader(in, int64(size+crc32.Size+1)))
	switch {
	case err != nil:
		return nil, err
	case len(body) < size+crc32.Size:
		return nil, fmt.Errorf("it is cut short: %d bytes are missing", size+crc32.Size-len(body))
	case len(body) > size+crc32.Size:
		return nil, errors.New("it is damaged: more bytes follow its end")
	case binary.LittleEndian.Uint32(body[size:]) != crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, body[:size]):
		return nil, errors.New("it is damaged: it fails its checksum")
	}
	t := &Timeline{Header: p.Header, Ticks: make([]Tick, ticks), Links: make([]Link, links)}
	used, _ := binary.Decode(body, binary.LittleEndian, t.Ticks) // the sizes are checked
	_, _ = binary.Decode(body[used:], binary.LittleEndian, t.Links)
	if slices.ContainsFunc(t.Ticks, func(k Tick) bool { return k.Wait >= numWaits || uint16(k.Awaited) >= t.Players }) {
		return nil, errors.New("it is damaged: a tick is impossible")
	}
	return t, nil
}
