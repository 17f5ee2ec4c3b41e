package rollback

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollback/rollback/internal/core/contract"
)

// Difference is one field in which two states differ.
type Difference struct {
	// Path leads to the field from the state, as in "Players[1].Pos.X".
	Path string
	// Ours is the value here, or in a sync test the first that was simulated.
	// Theirs is the peer's, or the one simulated again. Long values are shortened.
	Ours, Theirs string
}

// String returns the path and both values.
func (d Difference) String() string { return fmt.Sprintf("%s: %s != %s", d.Path, d.Ours, d.Theirs) }

// maxDifferences bounds the fields named for one pair of states.
const maxDifferences = 16

func publicDifferences(found []contract.Difference) []Difference {
	differences := make([]Difference, len(found))
	for i, d := range found {
		differences[i] = Difference{d.Path, d.Ours, d.Theirs}
	}
	return differences
}

// maxExemptions bounds the lines of code in one text.
const maxExemptions = 4

// exemptions returns the end of a text that names fields: the lines that would
// exempt those of other packages' types.
func exemptions(found []contract.Difference) string {
	var lines []string
	for _, d := range found {
		if d.Exemption != "" && len(lines) < maxExemptions && !slices.Contains(lines, d.Exemption) {
			lines = append(lines, d.Exemption)
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "; if a field plays no part in the simulation, exempt it before the session starts: " + strings.Join(lines, "; ")
}

func listDifferences(differences []Difference) string {
	if len(differences) == 0 {
		return "no field differs, so look at the game's own checksum"
	}
	list := make([]string, len(differences))
	for i, d := range differences {
		list[i] = d.String()
	}
	return strings.Join(list, "; ")
}

// MismatchedChecksumError is what a sync test finds. It matches ErrMismatchedChecksum.
type MismatchedChecksumError struct {
	// CurrentFrame is where the session was.
	CurrentFrame Frame
	// MismatchedFrames is the frames whose state came out differently when they
	// were simulated again, in ascending order.
	MismatchedFrames []Frame
	// Differences is the fields that differ in the first of them.
	Differences []Difference

	exemptions string
}

// Error names the frames, and the fields with both values. For a field of
// another package's type it gives the call of [RegisterField] that would exempt it.
func (e *MismatchedChecksumError) Error() string {
	return fmt.Sprintf("%v: at frame %d, simulating again changed the state of frames %v: %s%s",
		ErrMismatchedChecksum, e.CurrentFrame, e.MismatchedFrames, listDifferences(e.Differences), e.exemptions)
}

// Unwrap returns ErrMismatchedChecksum.
func (*MismatchedChecksumError) Unwrap() error { return ErrMismatchedChecksum }
