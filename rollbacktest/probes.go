package rollbacktest

import (
	"slices"

	"github.com/rollback/rollback"
)

// A probe steps a state beside one that is stepped plainly. The two differ in
// one circumstance only, so a difference between them names its own cause.
type probe[I, S any] struct {
	cause, remedy string
	// plain and probed label the two values of a field.
	plain, probed string
	// tagged is set if fields that a save leaves out are suspects.
	tagged bool
	begin  func(r *rig[I, S], state *S, inputs script) (stepper[I, S], error)
	// beginMoving stands in for begin in a probe that puts other states in the probed one's place.
	beginMoving func(r *rig[I, S], state **S) (stepper[I, S], error)
}

// stepper advances the probed state by one frame.
type stepper[I, S any] func(rollback.Request[I, S]) error

const (
	checkDistance = 3
	wrongFrames   = 2
)

// twinProbe changes nothing. It comes first, since what fails it fails them all.
func twinProbe[I, S any]() probe[I, S] {
	return probe[I, S]{
		cause: "two runs with the same inputs differ", plain: "in one", probed: "in the other",
		remedy: "Look for map order, the clock, global randomness, goroutines, or a package variable that changes. rollbackvet finds the line.",
		begin:  altered(func(*rollback.Request[I, S]) {}),
	}
}

// probes returns the others, those with the narrowest cause first.
func (r *rig[I, S]) probes() []probe[I, S] {
	unsaved := "Move what Step changes into the saved state."
	if r.keeper.InPlace() {
		unsaved += " A variable that only a closure captures is not saved, and neither is a package variable that the state does not point to."
	}
	all := []probe[I, S]{{
		cause: "Step keeps the request's Inputs slice", plain: "as it was", probed: "once the slice is reused",
		remedy: "The session reuses that slice. Copy each Input out of it.",
		begin:  beginReused[I, S],
	}, {
		cause: "Step depends on Request.Resimulated", plain: "the first time", probed: "when resimulated",
		remedy: "Peers simulate different frames again. Keep sounds and particles out of the state, with package effects.",
		begin:  altered(func(request *rollback.Request[I, S]) { request.Resimulated = true }),
	}, {
		cause: "Step depends on whether an input is predicted or confirmed", plain: "when confirmed", probed: "when predicted",
		remedy: "A guess that was right is not simulated again. Compare Status with InputDisconnected only, and do not store it.",
		begin:  altered(markPredicted[I, S]),
	}, r.reloadProbe(), {
		cause: "a rollback does not restore everything that Step changes", plain: "the first time", probed: "after a rollback",
		remedy: unsaved,
		tagged: true, begin: beginSession[I, S],
	}, {
		cause: "a wrong prediction leaves a trace after its rollback", plain: "without", probed: "after a wrong prediction",
		remedy: unsaved,
		tagged: true, begin: beginMispredicted[I, S],
	}}
	if r.keeper.InPlace() {
		all = slices.Insert(all, 0, sharingProbe[I, S]())
	}
	if r.snapshots || r.keeper.InPlace() {
		all = append(all, r.snapshotProbe())
	}
	return all
}

func (r *rig[I, S]) reloadProbe() probe[I, S] {
	p := probe[I, S]{
		cause: "saving and loading the state changes how it steps", plain: "without", probed: "after a load",
		remedy: "A load moves the state. Look for a pointer into it that is kept outside, a use of an address, or a codec that leaves something out.",
		tagged: true, begin: beginReloaded[I, S],
	}
	if r.keeper.InPlace() {
		p.remedy = "A load empties each sync.Pool. Look for an object that is used as the pool left it, or a codec that leaves something out."
	}
	return p
}

func altered[I, S any](alter func(*rollback.Request[I, S])) func(*rig[I, S], *S, script) (stepper[I, S], error) {
	return func(r *rig[I, S], state *S, _ script) (stepper[I, S], error) {
		return func(request rollback.Request[I, S]) error {
			alter(&request)
			r.Step(state, request)
			return nil
		}, nil
	}
}

func markPredicted[I, S any](request *rollback.Request[I, S]) {
	for i := range request.Inputs {
		if status := &request.Inputs[i].Status; *status == rollback.InputConfirmed {
			*status = rollback.InputPredicted
		}
	}
}

func beginReused[I, S any](r *rig[I, S], state *S, _ script) (stepper[I, S], error) {
	return func(request rollback.Request[I, S]) error {
		r.Step(state, request)
		clear(request.Inputs)
		return nil
	}, nil
}

func beginReloaded[I, S any](r *rig[I, S], state *S, _ script) (stepper[I, S], error) {
	return aroundSave(r, state, func(int) {})
}

// beginMispredicted plays, before each frame, the inputs that are yet to come.
func beginMispredicted[I, S any](r *rig[I, S], state *S, inputs script) (stepper[I, S], error) {
	return aroundSave(r, state, func(f int) {
		for i := range wrongFrames {
			r.Step(state, r.request(f+i, wrongRow(inputs, f, i)))
		}
	})
}

// aroundSave saves, calls between, and loads, before each step.
func aroundSave[I, S any](r *rig[I, S], state *S, between func(f int)) (stepper[I, S], error) {
	k, err := r.newKeeper()
	saved := k.NewCell()
	return func(request rollback.Request[I, S]) error {
		if err := k.save(saved, state, request.Frame+r.first); err != nil {
			return err
		}
		between(int(request.Frame))
		if err := k.load(saved, state, request.Frame+r.first, false); err != nil {
			return err
		}
		r.Step(state, request)
		return nil
	}, err
}

// beginSession uses a real sync test session. The script replaces its inputs,
// because it has no way of disconnecting a player.
func beginSession[I, S any](r *rig[I, S], state *S, inputs script) (stepper[I, S], error) {
	builder := rollback.NewSessionBuilder[I, S]().WithNumPlayers(r.Players).WithSaveInPlace(r.keeper.InPlace())
	session, err := builder.WithCheckDistance(checkDistance).WithPauses(rollback.PauseRules{}).StartSyncTestSession()
	idle := func(rollback.PlayerHandle) (zero I) { return zero }
	step := func(state *S, request rollback.Request[I, S]) {
		r.fill(request.Inputs, inputs[request.Frame])
		// Like the other probes it plays on past the end, so Finish must not reach the session.
		scripted := rollback.Request[I, S]{Kind: request.Kind, Frame: request.Frame, Inputs: request.Inputs, Resimulated: request.Resimulated}
		addTurns(&scripted, inputs[request.Frame])
		r.Step(state, scripted)
	}
	return func(request rollback.Request[I, S]) error {
		for session.CurrentFrame() <= request.Frame { // more than once in a pause
			if _, err := r.tick(session, state, idle, step); err != nil {
				return err
			}
		}
		if int(request.Frame) < len(inputs)-1 {
			return nil
		}
		return session.Close()
	}, err
}
