package rollbacktest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/tools/report"
	"github.com/rollback/rollback/internal/tools/safetext"
)

// Report turns a file that [rollback.SessionBuilder.WithDesyncReports] wrote into a
// failing test. It plays the file's inputs from the last state that agreed, and says
// which peer this machine agrees with, in which fields the others differ, and from
// which frame on they can have. It then plays them in every way that [SyncTest] does,
// which names the very frame and the cause if this machine can show the fault.
//
// It always fails, since the file is of a fault. Once that is mended, pass the file
// to [Replay] to keep its inputs as a test.
func Report[I, S any](t testing.TB, game Game[I, S], path string) {
	t.Helper()
	desync, err := readReport(path)
	if err != nil {
		t.Fatalf("rollbacktest: %v", err)
	}
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(safetext.Escape(fmt.Sprintf(format, args...)) + "\n")
	}
	line("rollbacktest: in %s, %s and %s differ at frame %d", path, desync.Ours, desync.Theirs, desync.Frame)
	for _, side := range []report.Side{desync.Ours, desync.Theirs} {
		if side.Build != "" {
			line("    %s: %s", side, side.Build)
		}
	}
	line("    here: %s", report.Build())
	if desync.Replay == nil {
		for _, d := range desync.Differences {
			line("    %s: %s at %s, %s at %s", d.Path, d.Ours, desync.Ours, d.Theirs, desync.Theirs)
		}
		line("It cannot be played again: %s.", strings.Join(desync.Omitted, "; "))
		t.Fatal(text.String())
	}
	r := newRig(t, game, []Option{Replay(path)})
	if c := guard(func() { err = r.retell(desync, line) }); c != nil {
		line("The game panicked: %v", c.value)
	} else if err != nil {
		line("No comparison can be made: %v", err)
	}
	if _, found := r.search(r.searchSeed); found != nil {
		text.WriteString("This machine can show a fault with these inputs.\n" + r.explain(found, r.searchSeed))
	} else {
		text.WriteString("No way of playing these inputs differs on this machine. Look for a difference between the platforms or the builds, " +
			"which rollbackvet and Golden find, or for a change to the state outside Step.")
	}
	t.Fatal(text.String())
}

func readReport(path string) (*report.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	desync, err := report.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return desync, nil
}

// A side is a peer's state at the desync, and how ours has differed from it on the way there.
type side[S any] struct {
	report.Side
	state *vault.Cell[S]
	// differences is the newest. matched is the last frame at which each path that ever differed did not.
	differences []walk.Difference
	matched     map[string]int
}

// maxWatched bounds the fields that are followed from frame to frame.
const maxWatched = 1000

// retell plays a report's inputs plainly, and compares the result with both peers'.
func (r *rig[I, S]) retell(desync *report.Report, line func(string, ...any)) error {
	if int(r.first)+len(r.recorded) != int(desync.Frame) {
		return fmt.Errorf("this game does not get as far as the desync: %w", r.unfaithful)
	}
	sides := []*side[S]{{Side: desync.Ours}, {Side: desync.Theirs}}
	state, err := r.start()
	if err != nil {
		return err
	}
	var here *vault.Cell[S]
	for f := 0; f <= len(r.recorded); f++ {
		if f > 0 {
			r.Step(state, r.request(f-1, r.recorded[f-1]))
		}
		if here, err = r.observe(0, state, f); err != nil {
			return err
		}
		if _, err := here.Hash(); err != nil { // which also meets the types that the peers' states hold
			return unsavable(err)
		}
	}
	sum, err := here.Checksum()
	if err != nil {
		return unsavable(err)
	}
	agrees := "neither"
	for _, s := range sides {
		if s.Checksum == sum {
			agrees = s.String()
		} else if s.State != nil {
			s.state, err = r.keeper.DecodeChecked(s.State)
			if err != nil {
				s.state = nil
				line("The state of %s cannot be read by this game: %v", s, err)
			}
		}
	}
	line("Played here from frame %d, the result agrees with %s.", r.first, agrees)
	if err := r.watch(desync, sides); err != nil {
		return err
	}
	for _, s := range sides {
		s.tell(line)
	}
	return nil
}

// watch plays the inputs again, and compares each state from the agreed one on with the peers' last.
func (r *rig[I, S]) watch(desync *report.Report, sides []*side[S]) error {
	state, err := r.start()
	for f := 0; err == nil; f++ {
		if frame := int(r.first) + f; frame >= int(desync.Agreed) {
			var here *vault.Cell[S]
			here, err = r.observe(0, state, f)
			for _, s := range sides {
				if err == nil && s.state != nil {
					err = s.compare(here, frame, frame == int(desync.Agreed))
				}
			}
		}
		if f == len(r.recorded) {
			break
		}
		r.Step(state, r.request(f, r.recorded[f]))
	}
	return err
}

func (s *side[S]) compare(here *vault.Cell[S], frame int, isFirst bool) error {
	found, err := here.Diff(s.state, maxWatched)
	before := map[string]bool{}
	for _, d := range s.differences {
		before[d.Path] = true
	}
	if s.matched == nil {
		s.matched = map[string]int{}
	}
	for _, d := range found {
		if !isFirst && !before[d.Path] && len(s.differences) < maxWatched {
			s.matched[d.Path] = frame - 1
		}
	}
	s.differences = found
	return err
}

func (s *side[S]) tell(line func(string, ...any)) {
	const shown = 8
	for _, d := range s.differences[:min(len(s.differences), shown)] {
		clue := ""
		if frame, ok := s.matched[d.Path]; ok {
			clue = fmt.Sprintf("; it had that value here until the step of frame %d", frame)
		}
		line("    %s: %s here, %s at %s%s", d.Path, d.A, d.B, s, clue)
	}
}
