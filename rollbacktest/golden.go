package rollbacktest

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walk"
)

const (
	howToUpdate   = "run the test with -rollbacktest.update, or with ROLLBACKTEST_UPDATE=1"
	platformTraps = "If the game has not changed, it depends on the platform. rollbackvet finds fused multiply-adds and math functions. " +
		"Look also for an int that overflows 32 bits, and a float converted to an integer that cannot hold it."
)

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN_.-]`)

// Golden compares the checksum of every frame with a file in testdata. Record the
// file once and commit it: the same test on another architecture then proves that
// the two can play together, or names the first frame that differs.
//
// The states are recorded too, in a file that ends in ".states", as far as they
// fit in 256 KiB compressed. With it, a failure also names the fields.
//
// The inputs that a seed gives are the same in every release, and the seed from
// the command line does not apply.
func Golden[I, S any](t testing.TB, game Game[I, S], options ...Option) {
	t.Helper()
	r := newFaithfulRig(t, game, options)
	path := r.goldenFile
	if path == "" {
		path = filepath.Join("testdata", unsafeInFileName.ReplaceAllString(t.Name(), "_")+".golden")
	}
	check := r.checkGolden
	if updating() {
		// A file that the next run could not match is no use to anyone.
		if _, found := r.draw(r.newSource(r.seed, false)); found != nil {
			t.Fatal(r.explain(found, r.seed))
		}
		t.Logf("rollbacktest: writing %s", path)
		check = r.writeGolden
	}
	var err error
	if c := guard(func() { err = check(path) }); c != nil {
		err = fmt.Errorf("the game panicked: %v", c)
	}
	if err != nil {
		t.Fatalf("rollbacktest: %v", err)
	}
}

// trace plays the golden run, and shows visit each state with its mark.
func (r *rig[I, S]) trace(visit func(f int, m mark, state *vault.Cell[S]) error) error {
	from := r.newSource(r.seed, false)
	state, err := r.start()
	var m mark
	for f := 0; err == nil; f++ {
		var seen *vault.Cell[S]
		seen, m.sum, err = r.observeSum(0, state, f)
		if err != nil {
			return fmt.Errorf("at frame %d: %w", f, err)
		}
		if err = visit(f, m, seen); err != nil || f == r.frames {
			break
		}
		var inputs row
		if inputs, err = from.row(f, state); err == nil {
			m.inputs = digest(inputs)
			r.Step(state, r.request(f, inputs))
		}
	}
	return cmp.Or(err, r.checkedSomething())
}

func digest(inputs row) uint32 {
	var data []byte
	for _, in := range inputs {
		data = fmt.Appendf(data, "%t %d %s", in.absent, len(in.data), in.data)
	}
	return crc32.ChecksumIEEE(data)
}

func (r *rig[I, S]) goldenSettings() string {
	if r.recorded != nil {
		return fmt.Sprintf("players %d, frames %d, replay", r.Players, r.frames)
	}
	return fmt.Sprintf("players %d, frames %d, seed %d", r.Players, r.frames, r.seed)
}

func (r *rig[I, S]) writeGolden(path string) error {
	file := goldenFile{platform: platform(), settings: r.goldenSettings()}
	states := newStateWriter(r.keeper.Shape())
	err := r.trace(func(_ int, m mark, state *vault.Cell[S]) error {
		file.marks = append(file.marks, m)
		if states.full() {
			return nil
		}
		encoded, err := state.Encode(nil, walk.Checked)
		states.add(encoded[vault.ShapeSize:])
		return err
	})
	if err == nil {
		err = file.write(path)
	}
	if err == nil {
		err = states.write(path + statesSuffix)
	}
	return err
}

func (r *rig[I, S]) checkGolden(path string) error {
	file, err := readGoldenFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist. To record it, %s", path, howToUpdate)
	case err != nil:
		return fmt.Errorf("%w. To record it again, %s", err, howToUpdate)
	case file.settings != r.goldenSettings():
		return fmt.Errorf("%s was recorded with %s, and the test has %s. To record it again, %s", path, file.settings, r.goldenSettings(), howToUpdate)
	case len(file.marks) != r.frames+1:
		return fmt.Errorf("%s has %d checksums, and should have %d. To record it again, %s", path, len(file.marks), r.frames+1, howToUpdate)
	}
	return r.trace(func(f int, m mark, state *vault.Cell[S]) error {
		want := file.marks[f]
		if m == want {
			return nil
		}
		var text strings.Builder
		fmt.Fprintf(&text, "the game on %s differs from %s, which was recorded on %s\n", platform(), path, file.platform)
		if m.inputs != want.inputs {
			fmt.Fprintf(&text, "The inputs of frame %d differ, so the cause is in Game.Input, the input type or the replay.\n", f-1)
		} else {
			fmt.Fprintf(&text, "The first difference is %s:\n", when(f-1))
			writeDifferences(&text, r.goldenDifferences(path, f, want.sum, m.sum, state), "recorded", "here")
		}
		fmt.Fprintf(&text, "%s\nIf it changed on purpose, %s.", platformTraps, howToUpdate)
		return errors.New(text.String())
	})
}

// goldenDifferences names the fields if the recorded state can be had, and
// otherwise gives the two checksums.
func (r *rig[I, S]) goldenDifferences(path string, f int, want, got uint64, state *vault.Cell[S]) []walk.Difference {
	const limit = 8
	path += statesSuffix
	encoded, err := readState(path, r.keeper.Shape(), f)
	if err == nil && !state.HasOwnChecksum() && xxhash.Sum64(encoded) != want {
		err = fmt.Errorf("%s is of another recording", path)
	}
	var recorded *vault.Cell[S]
	if err == nil {
		recorded, err = r.keeper.DecodeChecked(append(binary.LittleEndian.AppendUint64(nil, r.keeper.Shape()), encoded...))
	}
	if err == nil {
		if differences, _ := recorded.Diff(state, limit); differences != nil {
			return differences
		}
		err = errors.New("the recorded state decodes to this one")
	}
	return []walk.Difference{checksumDifference(fmt.Sprintf("the checksum (no field can be named: %v)", err), want, got)}
}
