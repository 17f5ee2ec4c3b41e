package rollbacktest

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walk"
)

// keeper saves and loads outside a session, as a session would have the game do it.
type keeper[I, S any] struct {
	game *Game[I, S]
	*vault.Vault[S]
}

func (r *rig[I, S]) newKeeper() (keeper[I, S], error) {
	states, err := vault.New[S](r.how)
	return keeper[I, S]{&r.Game, states}, unsavable(err)
}

func unsavable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the state cannot be saved: %w", err)
}

func (k keeper[I, S]) save(cell *vault.Cell[S], state *S, f rollback.Frame) error {
	cell.Empty()
	k.game.fulfill(state, rollback.Request[I, S]{
		Kind: rollback.SaveGameState, Frame: f, Cell: (*rollback.GameStateCell[S])(cell), NeedsChecksum: true,
	})
	if k.Err() == nil && !cell.Filled() {
		return fmt.Errorf("Game.Save called neither Save nor SaveFunc on the cell of frame %d", f)
	}
	return unsavable(k.Err())
}

func (k keeper[I, S]) load(cell *vault.Cell[S], state *S, f rollback.Frame, fromSnapshot bool) error {
	k.game.fulfill(state, rollback.Request[I, S]{
		Kind: rollback.LoadGameState, Frame: f, Cell: (*rollback.GameStateCell[S])(cell), FromSnapshot: fromSnapshot,
	})
	return k.Err()
}

// fulfill carries out a save or a load.
func (g *Game[I, S]) fulfill(state *S, request rollback.Request[I, S]) {
	switch isSave := request.Kind == rollback.SaveGameState; {
	case isSave && g.Save != nil:
		g.Save(state, request)
	case isSave:
		request.Cell.Save(state)
	case g.Load != nil:
		g.Load(state, request)
	default:
		request.Cell.Load(state)
	}
}

// ownLoop is a session whose requests are carried out as the game's own loop would.
type ownLoop[I, S any] struct {
	rollback.Session[I, S]
	requests []rollback.Request[I, S]
}

// AdvanceFrame keeps the requests from Tick.
func (l *ownLoop[I, S]) AdvanceFrame() (_ []rollback.Request[I, S], err error) {
	l.requests, err = l.Session.AdvanceFrame()
	return nil, err
}

// tick is [rollback.Tick] with the game's own Save and Load. It returns the requests.
func (r *rig[I, S]) tick(
	session rollback.Session[I, S], state *S, input func(rollback.PlayerHandle) I, step func(*S, rollback.Request[I, S]),
) ([]rollback.Request[I, S], error) {
	loop := &ownLoop[I, S]{Session: session}
	err := rollback.Tick(loop, state, input, step)
	player, timed := session.(*rollback.P2PSession[I, S])
	for _, request := range loop.requests {
		if request.Kind == rollback.AdvanceFrame {
			step(state, request)
		} else {
			r.fulfill(state, request)
		}
		if timed {
			player.Spent(request.Kind, 0) // no virtual time has passed
		}
	}
	return loop.requests, err
}

// observe returns what a session would compare of a state. It uses one of two
// cells, and the result is good until that cell is used again or the state is stepped.
func (r *rig[I, S]) observe(which int, state *S, f int) (*vault.Cell[S], error) {
	cell := r.observed[which]
	if r.Save == nil {
		cell.Show(state)
		return cell, nil
	}
	return cell, r.keeper.save(cell, state, rollback.Frame(f)+r.first)
}

// observeSum is observe, with the state's checksum.
func (r *rig[I, S]) observeSum(which int, state *S, f int) (*vault.Cell[S], uint64, error) {
	cell, err := r.observe(which, state, f)
	if err != nil {
		return nil, 0, err
	}
	sum, err := cell.Checksum()
	if err != nil {
		return nil, 0, fmt.Errorf("the state cannot be compared: %w", err)
	}
	if len(r.sums) < 2 && !slices.Contains(r.sums, sum) {
		r.sums = append(r.sums, sum)
	}
	return cell, sum, nil
}

// checkedSomething fails a check in which all states had the same checksum.
func (r *rig[I, S]) checkedSomething() error {
	if len(r.sums) > 1 {
		return nil
	}
	return fmt.Errorf("the checksum was the same in all %d frames, so nothing was checked\n"+
		"Step changes only what is tagged, registered or outside the state; or the inputs never start the game, "+
		"which Game.Input mends; or the game's own checksum or codec leaves out what changes", r.frames)
}

// differences returns the first fields in which two states of frame f differ.
func (r *rig[I, S]) differences(a, b *S, f int) ([]walk.Difference, error) {
	cellA, _, err := r.observeSum(0, a, f)
	if err != nil {
		return nil, err
	}
	cellB, err := r.observe(1, b, f)
	if err != nil {
		return nil, err
	}
	return cellDifferences(cellA, cellB)
}

func cellDifferences[S any](a, b *vault.Cell[S]) ([]walk.Difference, error) {
	const limit = 8
	sumA, err := a.Checksum()
	if err != nil {
		return nil, unsavable(err)
	}
	sumB, err := b.Checksum()
	if err != nil || sumA == sumB {
		return nil, unsavable(err)
	}
	found, err := a.Diff(b, limit)
	if err == nil && len(found) == 0 {
		found = []walk.Difference{checksumDifference("the game's own checksum", sumA, sumB)}
	}
	return found, err
}

func checksumDifference(what string, a, b uint64) walk.Difference {
	return walk.Difference{Path: what, A: fmt.Sprintf("%016x", a), B: fmt.Sprintf("%016x", b)}
}
