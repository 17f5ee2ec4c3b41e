package rollbacktest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/vault"
)

// Two states that Game.New made apart may still reach the same memory. If that
// changes, saving in place would roll it back under the other session. If it does
// not, it is a definition, and a deep copy takes away its identity.

// sharingProbe steps another session's state, and watches the memory of the probed one's saves.
func sharingProbe[I, S any]() probe[I, S] {
	p := twinProbe[I, S]()
	p.begin = func(r *rig[I, S], state *S, _ script) (stepper[I, S], error) {
		k, err := r.newKeeper()
		if err != nil {
			return nil, err
		}
		var window [8]*vault.Cell[S]
		for i := range window {
			window[i] = k.NewCell()
		}
		other, err := r.start()
		return func(request rollback.Request[I, S]) error {
			if err := k.save(window[int(request.Frame)%len(window)], state, request.Frame); err != nil {
				return err
			}
			theirs := request
			theirs.Inputs = slices.Clone(request.Inputs)
			if path, found := k.Disturbed(func() { r.Step(other, theirs) }); found {
				return fmt.Errorf("two sessions both change the memory of %s, so a load in one would roll it back under the other\n"+
					"It is a package variable, or goes to a package-level pool. Give each state its own; or, if it plays no part "+
					"in the simulation, name it with rollback.RegisterShared, or tag the field that leads to it `rollback:\"shared\"`", path)
			}
			r.Step(state, request)
			return nil
		}, err
	}
	return p
}

// findDefinition plays two states side by side, and returns the path to
// something that both point to, or "".
func (r *rig[I, S]) findDefinition(inputs script) (path string) {
	const interval = 10 // frames between looks
	guard(func() {
		var cells [2]*vault.Cell[S]
		var states [2]*S
		for i := range cells {
			v, err := vault.New[S](vault.Choose(true))
			if err != nil {
				return
			}
			cells[i] = v.NewCell()
			states[i] = r.New()
		}
		for f := 0; f < len(inputs) && inputs[f] != nil && path == ""; f++ {
			for i, state := range states {
				r.Step(state, r.request(f, inputs[f]))
				if f%interval == 0 || f == len(inputs)-1 {
					cells[i].Save(state)
				}
			}
			path = cells[0].Common(cells[1])
		}
	})
	return path
}

func definitionAdvice(path string) string {
	return fmt.Sprintf("%s points to memory that every state shares, such as a definition in a package-level table. "+
		"A load copies it, and the copy is not == to it. Name the table, before any session starts: "+
		"rollback.RegisterShared(\"defs\", &defs)", path)
}

// longRun is how many times longer than usual checkDefinitions plays.
const longRun = 10

// checkDefinitions looks harder at a game that has passed, if its state points to
// a definition that is not registered. Its comparison may be one that is rarely made.
func (r *rig[I, S]) checkDefinitions(t testing.TB, inputs script) {
	t.Helper()
	if r.keeper.InPlace() || r.Save != nil {
		return
	}
	path := r.findDefinition(inputs)
	if path == "" {
		return
	}
	if r.lengthIsDefault {
		r.frames *= longRun
		// What fails without a load lies beyond the test, and only ends the script.
		inputs, cut := r.draw(r.newSource(r.searchSeed, false))
		if cut != nil {
			inputs = inputs[:max(cut.frame, 0)]
		}
		if found := r.try(r.reloadProbe(), inputs, nil); found != nil && found.err == nil {
			t.Fatal(r.explain(found, r.searchSeed))
		}
	}
	t.Logf("rollbacktest: %s\nThat made no difference in %d frames.", definitionAdvice(path), r.frames)
}
