package rollbacktest

import (
	"bufio"
	"bytes"
	"compress/flate"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/rollback/rollback/internal/relay/keytext"
)

const (
	goldenHeading = "rollbacktest golden 1: frame, checksum of its state, digest of the inputs that led to it"
	statesSuffix  = ".states"
	maxStatesFile = 256 << 10
	maxState      = 16 << 20
)

// mark is what a golden file says of one frame.
type mark struct {
	sum    uint64
	inputs uint32
}

// goldenFile is text: the heading, the platform, the settings, and a line a frame.
type goldenFile struct {
	platform, settings string
	marks              []mark
}

func (g *goldenFile) write(path string) error {
	text := fmt.Appendf(nil, "%s\n%s\n%s\n", goldenHeading, g.platform, g.settings)
	for f, m := range g.marks {
		text = fmt.Appendf(text, "%d %016x %08x\n", f, m.sum, m.inputs)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}

func readGoldenFile(path string) (*goldenFile, error) {
	const headLines = 3
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// Git may have given the file Windows line endings, and an editor a byte order mark.
	lines := strings.Split(strings.TrimSpace(keytext.Decode(data)), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	if len(lines) < headLines || lines[0] != goldenHeading {
		return nil, fmt.Errorf("%s is not a golden file", path)
	}
	g := &goldenFile{platform: lines[1], settings: lines[2]}
	for f, line := range lines[headLines:] {
		var frame int
		var m mark
		if _, err := fmt.Sscanf(line, "%d %x %x", &frame, &m.sum, &m.inputs); err != nil || frame != f {
			return nil, fmt.Errorf("%s:%d is not the line of frame %d", path, f+headLines+1, f)
		}
		g.marks = append(g.marks, m)
	}
	return g, nil
}

func platform() string {
	name := runtime.GOOS + "/" + runtime.GOARCH
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "GOAMD64" && s.Value != "v1" {
				name += " with GOAMD64=" + s.Value
			}
		}
	}
	return name
}

// stateWriter makes a file of states: the fingerprint of their type, then for
// each frame a length and the XOR with the state before, all deflated.
type stateWriter struct {
	file     bytes.Buffer
	deflate  *flate.Writer
	previous []byte
	tooLarge bool
}

func newStateWriter(shape uint64) *stateWriter {
	w := &stateWriter{}
	w.deflate, _ = flate.NewWriter(&w.file, flate.DefaultCompression) // the level is valid
	w.put(binary.AppendUvarint(nil, shape))
	return w
}

func (w *stateWriter) put(data []byte) { _, _ = w.deflate.Write(data) } // a buffer takes anything

func (w *stateWriter) full() bool { return w.tooLarge || w.file.Len() >= maxStatesFile }

func (w *stateWriter) add(state []byte) {
	w.tooLarge = len(state) > maxState
	if w.tooLarge {
		return
	}
	delta := bytes.Clone(state)
	subtle.XORBytes(delta, delta, w.previous)
	w.put(binary.AppendUvarint(nil, uint64(len(delta))))
	w.put(delta)
	w.previous = state
}

func (w *stateWriter) write(path string) error {
	_ = w.deflate.Close() // as in put
	// Cutting the stream short costs only the states at its end.
	return os.WriteFile(path, w.file.Bytes()[:min(w.file.Len(), maxStatesFile)], 0o666)
}

// readState returns the encoded state of a frame.
func readState(path string, shape uint64, frame int) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReader(flate.NewReader(bytes.NewReader(data)))
	if recorded, err := binary.ReadUvarint(in); err == nil && recorded != shape {
		return nil, errors.New("the state's type has changed")
	}
	var previous []byte
	for range frame + 1 {
		size, err := binary.ReadUvarint(in)
		state := make([]byte, min(size, maxState))
		if err == nil {
			_, err = io.ReadFull(in, state)
		}
		if err != nil {
			return nil, fmt.Errorf("%s ends before this frame", path)
		}
		subtle.XORBytes(state, state, previous)
		previous = state
	}
	return previous, nil
}
