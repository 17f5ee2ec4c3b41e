// Package report writes and reads the file that a session makes of a desync.
// docs/formats.md describes it.
package report

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/rollback/rollback/internal/core/base"
)

const (
	// Version is the format that is written, and the newest that is read.
	Version = 1
	// MaxPart bounds each state and the replay, unpacked.
	MaxPart = 16 << 20
	// MaxDifferences bounds the fields that a report names.
	MaxDifferences = 256

	maxSummary = 1 << 20
	maxFile    = 3*MaxPart + 2*maxSummary
	kind       = "rollback desync report"
	summary    = "report.json"
	zipMagic   = "PK\x03\x04"
)

// ErrForeign is matched by the error for a file of another kind.
var ErrForeign = errors.New("it is not a desync report")

// A Report is one desync with one peer, as the session that wrote it saw it.
type Report struct {
	Kind   string `json:"kind"`
	Format int    `json:"format"`
	// Frame is the first compared frame that differed, and Agreed the one before it, or -1.
	Frame    base.Frame `json:"frame"`
	Agreed   base.Frame `json:"agreed"`
	Settings Settings   `json:"settings"`
	Ours     Side       `json:"ours"`
	Theirs   Side       `json:"theirs"`
	// Differences is empty unless both states are known.
	Differences []Difference `json:"differences"`
	// Omitted says what the report lacks, and why.
	Omitted []string `json:"omitted"`
	// Replay leads up to Frame: from Agreed or, for a state that has no encoding, from frame 0.
	Replay []byte `json:"-"`
}

// Settings is those of the session that wrote the report.
type Settings struct {
	GameVersion      string `json:"game_version"`
	Players          int    `json:"players"`
	FPS              int    `json:"fps"`
	Window           int    `json:"prediction_window"`
	InputDelay       int    `json:"input_delay"`
	ChecksumInterval int    `json:"checksum_interval"`
	Runahead         int    `json:"runahead"`
	Sparse           bool   `json:"sparse_saving"`
	InPlace          bool   `json:"save_in_place"`
	Repair           bool   `json:"desync_repair"`
}

// A Side is one of the two peers.
type Side struct {
	// Handles is empty for a spectator.
	Handles  []int  `json:"handles"`
	Checksum uint64 `json:"checksum,string"`
	// Build is its platform and its program, or empty if it did not say.
	Build string `json:"build"`
	// State is the checked part of its state at Frame, or nil.
	State []byte `json:"-"`
}

// String names the peer.
func (s Side) String() string {
	switch len(s.Handles) {
	case 0:
		return "a spectator"
	case 1:
		return fmt.Sprintf("player %d", s.Handles[0])
	}
	return fmt.Sprintf("players %v", s.Handles)
}

// A Difference is one field in which the two states differ.
type Difference struct {
	Path      string `json:"path"`
	Ours      string `json:"ours"`
	Theirs    string `json:"theirs"`
	Exemption string `json:"exemption,omitempty"`
}

type part struct {
	name string
	data *[]byte
}

func (r *Report) parts() []part {
	return []part{{"ours.state", &r.Ours.State}, {"theirs.state", &r.Theirs.State}, {"inputs.replay", &r.Replay}}
}

// Write writes the report. It leaves out a part that is too large, and says so in Omitted.
func (r *Report) Write(w io.Writer) error {
	r.Kind = kind
	r.Format = Version
	for _, p := range r.parts() {
		if len(*p.data) > MaxPart {
			r.Omitted = append(r.Omitted, fmt.Sprintf("%s takes %d bytes, and a report holds at most %d", p.name, len(*p.data), MaxPart))
			*p.data = nil
		}
	}
	text, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, p := range append([]part{{summary, &text}}, r.parts()...) {
		if *p.data == nil {
			continue
		}
		entry, err := archive.Create(p.name)
		if err == nil {
			_, err = entry.Write(*p.data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// Read reads a report that anyone may have written.
func Read(in io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(in, int64(len(zipMagic))))
	if err == nil && string(data) != zipMagic {
		return nil, ErrForeign
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(data), in), maxFile+1))
	}
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxFile:
		return nil, fmt.Errorf("%w: it is larger than %d bytes", ErrForeign, maxFile)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	r, err := readSummary(archive)
	if err != nil {
		return nil, err
	}
	for _, p := range r.parts() {
		*p.data, err = readEntry(archive, p.name, MaxPart)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return r, nil
}

func readSummary(archive *zip.Reader) (*Report, error) {
	text, err := readEntry(archive, summary, maxSummary)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: the archive has no %s", ErrForeign, summary)
	} else if err != nil {
		return nil, err
	}
	r := new(Report)
	err = json.Unmarshal(text, r)
	switch {
	case r.Kind != kind:
		return nil, fmt.Errorf("%w: its %s is of another kind", ErrForeign, summary)
	case r.Format > Version:
		return nil, fmt.Errorf("it has the newer format version %d, and this build reads up to version %d", r.Format, Version)
	case err != nil:
		return nil, fmt.Errorf("its %s is damaged: %w", summary, err)
	case r.Format < 1 || r.Frame < 0 || r.Agreed < base.NullFrame || r.Agreed >= r.Frame || len(r.Differences) > MaxDifferences:
		return nil, fmt.Errorf("its %s is damaged: its version, frames or differences are impossible", summary)
	}
	return r, nil
}

func readEntry(archive *zip.Reader, name string, limit int64) ([]byte, error) {
	entry, err := archive.Open(name)
	if err != nil {
		return nil, fmt.Errorf("its %s cannot be read: %w", name, err)
	}
	defer func() { _ = entry.Close() }() // it was only read
	data, err := io.ReadAll(io.LimitReader(entry, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("its %s is damaged: %w", name, err)
	case int64(len(data)) > limit:
		return nil, fmt.Errorf("its %s is larger than %d bytes", name, limit)
	}
	return data, nil
}
