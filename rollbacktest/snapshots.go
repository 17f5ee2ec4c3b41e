package rollbacktest

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walk"
)

// snapshotProbe hands the state on from one fresh build to the next, as if each were a player who joins.
func (r *rig[I, S]) snapshotProbe() probe[I, S] {
	p := probe[I, S]{
		cause: "the state does not survive a snapshot", plain: "without", probed: "after a snapshot",
		remedy: "A snapshot has neither a slice's capacity nor tagged fields, which keep the values of frame 0. Set those fields in Game.Attach, as the game must when it loads one.",
		tagged: true, beginMoving: beginSnapshots[I, S],
	}
	if r.keeper.InPlace() {
		p.remedy = "A snapshot moves the state to another process. Look for a number or a string that is made from an address, an object that Step " +
			"takes from a package variable, which rollback.RegisterShared mends, and a tagged field that Game.Attach must set."
	}
	return p
}

// imageInterval is the number of frames between the moves of a state with funcs, each of which numbers a new frame 0.
const imageInterval = 4

func beginSnapshots[I, S any](r *rig[I, S], state **S) (stepper[I, S], error) {
	holder, err := r.newKeeper()
	sent, pause := holder.NewCell(), 0
	move := func(f rollback.Frame) error {
		if err := holder.save(sent, *state, f); err != nil {
			return err
		}
		snapshot, err := sent.Encode(nil, walk.Whole)
		_, isImage := holder.ImageHash(snapshot)
		if err != nil || isImage {
			pause = imageInterval - 1
		}
		if err != nil || !isImage && !r.snapshots {
			return r.cannotTravel(f, err)
		}
		joiner, next, err := r.join(snapshot, f)
		if errors.Is(err, vault.ErrOtherOrigin) {
			return r.cannotTravel(f, err)
		}
		if err != nil {
			return err
		}
		*state = joiner
		holder = next
		sent = holder.NewCell()
		return nil
	}
	return func(request rollback.Request[I, S]) error {
		if pause > 0 {
			pause--
		} else if err := move(request.Frame + r.first); err != nil {
			return err
		}
		r.Step(*state, request)
		return nil
	}, err
}

// join loads a snapshot into a fresh build.
func (r *rig[I, S]) join(snapshot []byte, f rollback.Frame) (*S, keeper[I, S], error) {
	k, keeperErr := r.newKeeper()
	state, err := r.start()
	if err := cmp.Or(keeperErr, err); err != nil {
		return nil, k, err
	}
	k.Learn(state)
	received, err := k.Decode(snapshot)
	if err != nil {
		return nil, k, fmt.Errorf("the state cannot be put into a snapshot and read back: %w", err)
	}
	if err := k.load(received, state, f, true); err != nil {
		return nil, k, err
	}
	r.Attach(state)
	return state, k, nil
}

// cannotTravel fails a test that has asked for snapshots. Any other notes the first cause, and plays on.
func (r *rig[I, S]) cannotTravel(f rollback.Frame, cause error) error {
	switch {
	case cause == nil:
	case r.snapshots:
		return fmt.Errorf("the state cannot be put into a snapshot and read back: %w", cause)
	case r.byLog == nil:
		r.byLog = fmt.Errorf("no snapshot can carry frame %d, so a joiner then plays the match from its start, and a desync ends it: %w", f, cause)
	}
	return nil
}
