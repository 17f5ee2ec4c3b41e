package rollback

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walk"
)

// These methods read the saved states for the layers below.

func (g *game[I, S]) Checksum(number synclayer.Cell) (uint64, error) {
	sum, err := g.cells[number].Checksum()
	if g.onCompared != nil && err == nil {
		g.onCompared(g.frames[number], number)
	}
	return sum, stateError(err)
}

// Hash is our checksum of a saved state, even if the game gave its own.
func (g *game[I, S]) Hash(number synclayer.Cell) (uint64, error) { return g.cells[number].Hash() }

// OwnChecksum reports whether the game gave its own checksum for a saved state.
func (g *game[I, S]) OwnChecksum(number synclayer.Cell) bool { return g.cells[number].HasOwnChecksum() }

func (g *game[I, S]) Encode(buf []byte, number synclayer.Cell, use contract.Use) ([]byte, error) {
	cell := g.cells[number]
	if use == contract.ForDiagnosis {
		buf, err := cell.Encode(buf, walk.Checked)
		return buf, stateError(err)
	}
	encode := cell.Encode
	if use == contract.ForKeyframe && g.first+g.frames[number] == 0 {
		encode = cell.EncodeAlone // whoever could load its image has that state already
	}
	encoded, err := encode(buf, walk.Whole)
	switch {
	case err == nil || !g.vault.InPlace():
		return encoded, stateError(err)
	case use == contract.ForSnapshot:
		return buf, unsendable(err)
	}
	sum, err := cell.Hash()
	return replay.AppendMark(buf, sum), stateError(err)
}

func (g *game[I, S]) Sendable() error { return unsendable(g.vault.Sendable()) }

func unsendable(cause error) error {
	if cause == nil {
		return nil
	}
	return stateError(fmt.Errorf("no snapshot can carry it: %w", cause))
}

func (g *game[I, S]) Decode(state []byte) error {
	cell, err := g.vault.Decode(state)
	if errors.Is(err, vault.ErrOtherOrigin) {
		return fmt.Errorf("%w: %w", contract.ErrOtherOrigin, err)
	}
	if err == nil {
		g.snapshot = cell
	}
	return err
}

// mustWait holds an image back until a save has shown the vault frame 0.
func (g *game[I, S]) mustWait(state []byte) bool {
	if !g.vault.NeedsFirst() {
		return false
	}
	_, isImage := g.vault.ImageHash(state)
	g.imageWaits = g.imageWaits || isImage
	return isImage
}

// Prepare reports whether it has asked for a save of frame 0, which must come before Decode of this keyframe.
func (g *game[I, S]) Prepare(keyframe []byte) bool {
	if !g.mustWait(keyframe) {
		return false
	}
	g.showFirst()
	return true
}

// showFirst asks for a save of frame 0, unless the vault has seen it or a request of this call will show it.
func (g *game[I, S]) showFirst() {
	if g.vault.NeedsFirst() && len(g.requests) == 0 {
		g.saveIn(g.vault.NewCell(), g.own(0), false)
	}
}

func (g *game[I, S]) LoadSnapshot(f base.Frame) {
	r := g.request(LoadGameState, f)
	r.Cell = (*GameStateCell[S])(g.snapshot)
	r.FromSnapshot = true
	g.snapshot = nil
}

func (g *game[I, S]) Diff(local, remote []byte) ([]contract.Difference, error) {
	ours, ourErr := g.vault.DecodeChecked(local)
	theirs, theirErr := g.vault.DecodeChecked(remote)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return nil, err
	}
	return diff(ours, theirs)
}

// MatchKeyframe returns two numbers that are equal if a saved state is the one in a keyframe.
func (g *game[I, S]) MatchKeyframe(number synclayer.Cell, keyframe []byte) (played, recorded uint64, err error) {
	cell := g.cells[number]
	recorded, hashed := replay.ParseMark(keyframe)
	if !hashed {
		recorded, hashed = g.vault.ImageHash(keyframe)
	}
	if hashed {
		played, err = cell.Hash()
		return played, recorded, stateError(err)
	}
	if g.scratch, err = g.Encode(g.scratch[:0], number, contract.ForKeyframe); err != nil {
		return 0, 0, err
	}
	played, recorded = replay.Digest(g.scratch), replay.Digest(keyframe)
	if !bytes.Equal(g.scratch, keyframe) {
		if found, err := g.DiffKeyframe(number, keyframe); err == nil && len(found) == 0 {
			played = recorded // only unchecked fields differ
		}
	}
	return played, recorded, nil
}

// DiffKeyframe names the fields in which a saved state differs from a keyframe.
func (g *game[I, S]) DiffKeyframe(number synclayer.Cell, keyframe []byte) ([]contract.Difference, error) {
	recorded, err := g.vault.Decode(keyframe)
	if err != nil {
		return nil, err
	}
	return diff(g.cells[number], recorded)
}

func diff[S any](ours, theirs *vault.Cell[S]) ([]contract.Difference, error) {
	found, err := ours.Diff(theirs, maxDifferences)
	differences := make([]contract.Difference, len(found))
	for i, d := range found {
		differences[i] = contract.Difference{Path: d.Path, Ours: d.A, Theirs: d.B, Exemption: d.Exemption}
	}
	return differences, err
}
