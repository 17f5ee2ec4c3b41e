package rollbacktest

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/state/walk"
)

// SyncTest checks on one machine that the same inputs always give the same state.
// It plays each input sequence plainly, and beside that in every way that a
// session might: as predicted, as resimulated, across saves and loads, through a
// [rollback.SyncTestSession], and after wrong predictions. With an even seed, a
// player is disconnected for a while, departs, and arrives again. It fails if the checksum never changes.
//
// If states are saved in place, it looks for memory that two sessions both change. It
// moves a state with funcs into a fresh build at many frames, or logs why it cannot.
// If they are copied, and point to a definition that [rollback.RegisterShared] has
// not named, it plays ten times the default length to see whether that matters.
//
// A failure shows the cause, the first frame, the fields with both values, the
// seed, and the inputs, shrunk to few. A panic in the game is shrunk likewise.
func SyncTest[I, S any](t testing.TB, game Game[I, S], options ...Option) {
	t.Helper()
	r := newRig(t, game, options)
	var inputs script
	for run := range r.runs {
		seed := r.searchSeed + uint64(run)
		var found *finding[I, S]
		inputs, found = r.search(seed)
		if found != nil {
			t.Fatal(r.explain(found, seed))
		}
		if r.recorded != nil {
			break
		}
	}
	// The probes come first, since they may know why.
	if err := cmp.Or(r.unfaithful, r.checkedSomething()); err != nil {
		t.Fatalf("rollbacktest: %v", err)
	}
	if r.byLog != nil {
		t.Logf("rollbacktest: %v", r.byLog)
	}
	r.checkDefinitions(t, inputs)
}

// finding is how a probe failed. It has differences, a panic or an error.
type finding[I, S any] struct {
	probe probe[I, S]
	// frame is the one whose step went wrong, or -1 for Game.New.
	frame       int
	differences []walk.Difference
	panicked    *crash
	err         error
	// inputs is as much of the script as the failure needed.
	inputs script
}

// search runs every probe on the inputs of one seed.
func (r *rig[I, S]) search(seed uint64) (script, *finding[I, S]) {
	inputs, found := r.draw(r.newSource(seed, seed%2 == 0))
	for _, p := range r.probes() {
		if found == nil {
			found = r.try(p, inputs, nil)
		}
	}
	return inputs, found
}

// draw makes a script while it runs the twin probe. A run of its own would use
// up anything that the game does only once in a process.
func (r *rig[I, S]) draw(from *source[I, S]) (script, *finding[I, S]) {
	inputs := make(script, r.frames)
	return inputs, r.try(twinProbe[I, S](), inputs, from)
}

// try runs one probe, and returns nil if it passes. With a source, it fills the
// script as it goes.
func (r *rig[I, S]) try(p probe[I, S], inputs script, from *source[I, S]) *finding[I, S] {
	found := &finding[I, S]{probe: p, frame: -1}
	found.panicked = guard(func() { found.err = r.compare(found, inputs, from) })
	// The wrong predictions of a frame are the inputs of those after it.
	found.inputs = inputs[:min(found.frame+1+wrongFrames, len(inputs))]
	for len(found.inputs) > 0 && found.inputs[len(found.inputs)-1] == nil {
		found.inputs = found.inputs[:len(found.inputs)-1]
	}
	if mismatch, ok := errors.AsType[*rollback.MismatchedChecksumError](found.err); ok {
		found.err, found.frame = nil, max(int(mismatch.MismatchedFrames[0])-1, 0)
		for _, d := range mismatch.Differences {
			found.differences = append(found.differences, walk.Difference{Path: d.Path, A: d.Ours, B: d.Theirs})
		}
		if _, lines, ok := strings.Cut(mismatch.Error(), "before the session starts: "); ok && len(found.differences) > 0 {
			found.differences[0].Exemption = lines
		}
	} else if found.err == nil && found.panicked == nil && found.differences == nil {
		return nil
	}
	return found
}

// compare steps both states until they differ, and keeps found.frame up to date.
func (r *rig[I, S]) compare(found *finding[I, S], inputs script, from *source[I, S]) error {
	plain, err := r.start()
	if err != nil {
		return err
	}
	probed, err := r.start()
	if err != nil {
		return err
	}
	if plain == probed && !isEmpty[S]() {
		return errors.New("Game.New returned the same pointer twice; it must make a new state each time")
	}
	var step stepper[I, S]
	if p := found.probe; p.beginMoving != nil {
		step, err = p.beginMoving(r, &probed)
	} else {
		step, err = p.begin(r, probed, inputs)
	}
	for f := 0; err == nil; f++ {
		found.differences, err = r.differences(plain, probed, f)
		if err != nil || found.differences != nil || f == len(inputs) {
			break
		}
		found.frame = f
		if from != nil {
			inputs[f], err = from.row(f, plain)
			if err != nil {
				break
			}
		}
		r.steps++
		r.Step(plain, r.request(f, inputs[f]))
		err = step(r.request(f, inputs[f]))
	}
	return err
}
