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
	// version is the format that is written, and the newest that is read.
	version = 2
	magic   = "\x89RBKLAG\n"
)

// preamble is how every version starts. Version 2 goes on with Header.Arbitrated, and the rest of Header.Local.
type preamble struct {
	Magic                [len(magic)]byte
	Version              uint16
	Players, FPS, Window uint16
	Local                uint64
	Ticks                uint32
}

// linkV1 is a Link in version 1.
type linkV1 struct {
	Ping       uint16
	Loss, Pace uint8
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// localWords is how many of the words of Header.Local a file has.
func localWords(players uint16) int { return (int(players) + 63) / 64 }

// Append appends the file.
func (t *Timeline) Append(b []byte) []byte {
	start, local := len(b), t.Local.Words()
	p := preamble{[len(magic)]byte([]byte(magic)), version, t.Players, t.FPS, t.Window, local[0], uint32(len(t.Ticks))}
	for _, part := range []any{p, t.Arbitrated, local[1:localWords(t.Players)], t.Ticks, t.Links} {
		b, _ = binary.Append(b, binary.LittleEndian, part) // each has a fixed size
	}
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b[start:], castagnoli))
}

// Read reads a file that anyone may have written.
func Read(in io.Reader) (*Timeline, error) {
	var p preamble
	// No file ends with its preamble, so the byte after it is always there.
	head, err := io.ReadAll(io.LimitReader(in, int64(binary.Size(p))+1))
	if err != nil {
		return nil, err
	}
	_, _ = binary.Decode(head, binary.LittleEndian, &p) // its length is checked below
	switch {
	case !bytes.HasPrefix(head, []byte(magic)):
		return nil, errors.New("it is not a timeline")
	case len(head) <= binary.Size(p):
		return nil, errors.New("it is cut short, in its header")
	case p.Version > version:
		return nil, fmt.Errorf("it has the newer format version %d, and this build reads up to version %d", p.Version, version)
	case p.Version == 0 || p.Players == 0 || p.Players > base.MaxPlayers || p.Version == 1 && localWords(p.Players) > 1 ||
		p.FPS == 0 || p.Ticks > MaxTicks || p.Version > 1 && head[len(head)-1] > 1:
		return nil, errors.New("it is damaged: its header is impossible")
	}
	t := &Timeline{Header: Header{Players: p.Players, FPS: p.FPS, Window: p.Window}, Averaged: p.Version == 1}
	bodyAt, linkSize := binary.Size(p), binary.Size(linkV1{})
	if !t.Averaged {
		t.Arbitrated = head[bodyAt] == 1
		bodyAt, linkSize = bodyAt+1, binary.Size(Link{})
	}
	ticks, local := int(p.Ticks), base.Words{p.Local}
	moreLocal := local[1:localWords(p.Players)]
	file, err := readRest(in, head, bodyAt+binary.Size(moreLocal)+ticks*(binary.Size(Tick{})+t.Width()*linkSize))
	if err != nil {
		return nil, err
	}
	used, _ := binary.Decode(file[bodyAt:], binary.LittleEndian, moreLocal) // its size has been checked
	t.Local = local.Set()
	t.decode(file[bodyAt+used:], ticks)
	if slices.ContainsFunc(t.Ticks, func(k Tick) bool { return k.Wait >= numWaits || uint16(k.Awaited) >= t.Players }) {
		return nil, errors.New("it is damaged: a tick is impossible")
	}
	return t, nil
}

// readRest returns the size bytes of a file that come before its checksum. head has been read.
func readRest(in io.Reader, head []byte, size int) ([]byte, error) {
	file, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(head), in), int64(size+crc32.Size+1)))
	switch {
	case err != nil:
		return nil, err
	case len(file) < size+crc32.Size:
		return nil, fmt.Errorf("it is cut short: %d bytes are missing", size+crc32.Size-len(file))
	case len(file) > size+crc32.Size:
		return nil, errors.New("it is damaged: more bytes follow its end")
	case binary.LittleEndian.Uint32(file[size:]) != crc32.Checksum(file[:size], castagnoli):
		return nil, errors.New("it is damaged: it fails its checksum")
	}
	return file[:size], nil
}

// decode fills in the ticks and links from a body whose size has been checked.
func (t *Timeline) decode(body []byte, ticks int) {
	t.Ticks = make([]Tick, ticks)
	t.Links = make([]Link, ticks*t.Width())
	used, _ := binary.Decode(body, binary.LittleEndian, t.Ticks)
	if !t.Averaged {
		_, _ = binary.Decode(body[used:], binary.LittleEndian, t.Links)
		return
	}
	old := make([]linkV1, len(t.Links))
	_, _ = binary.Decode(body[used:], binary.LittleEndian, old)
	for i, l := range old {
		if l.Ping > 0 {
			t.Links[i] = Link{Ping: l.Ping, Lost: int16(l.Loss), Received: 100 - min(l.Loss, 100), Pace: l.Pace}
		}
	}
}
