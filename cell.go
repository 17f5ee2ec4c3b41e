package rollback

import (
	"github.com/rollback/rollback/internal/core/walk"
)

// GameStateCell holds one saved state. Sessions make cells and reuse them.
//
// Save and Load copy deeply: slices, maps, pointers, interfaces and unexported
// fields, with shared pointers kept shared. A field tagged `rollback:"shared"`
// is copied by assignment and never hashed, and one tagged `rollback:"-"` is
// left alone. A state that cannot be copied correctly, such as one with a func
// in an interface, ends the session with ErrSerialization.
type GameStateCell[S any] struct {
	// First, so that a large state is aligned as well as the live one, and copies as fast.
	store  walk.Store[S]
	vault  *vault[S]
	frame  Frame
	filled bool
	ownSum bool
	sum    uint64
	source *S // what Save last copied; nil after SaveFunc
}

// vault is what the cells of one session share.
type vault[S any] struct {
	walker *walk.Walker[S]
	// err is the first failure of a save or a load.
	err error
	// beforeLoad, if set, sees the state that a load is about to replace.
	beforeLoad func(live *S)
}

func (v *vault[S]) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// usable is false for a cell that no session made.
func (c *GameStateCell[S]) usable() bool { return c != nil && c.vault != nil }

// Save copies state into storage that the cell reuses.
func (c *GameStateCell[S]) Save(state *S) {
	if !c.usable() || state == nil {
		return
	}
	err := c.vault.walker.Save(&c.store, state)
	if c.filled, c.ownSum, c.source = err == nil, false, state; err != nil {
		c.vault.fail(err)
	}
}

// SaveFunc lets the game fill the cell's storage itself, as an emulator would
// with its own blob. What fill is handed holds an older state, whose slices it
// may reuse. It must leave nothing in there that the live state still uses.
func (c *GameStateCell[S]) SaveFunc(fill func(dst *S)) {
	if c.usable() && fill != nil {
		c.filled, c.ownSum, c.source = true, false, nil
		fill(&c.store.Value)
	}
}

// SetChecksum gives the game's own checksum in place of ours. Call it after the save.
func (c *GameStateCell[S]) SetChecksum(sum uint64) {
	if c.usable() {
		c.ownSum, c.sum = true, sum
	}
}

// Load copies the saved state into the live one, and reports false if the cell
// is empty. Pointers into the live state that are held outside it are invalid
// afterwards.
func (c *GameStateCell[S]) Load(into *S) bool {
	if !c.usable() || !c.filled || into == nil {
		return false
	}
	if c.vault.beforeLoad != nil {
		c.vault.beforeLoad(into)
	}
	err := c.vault.walker.Load(into, &c.store)
	if err != nil {
		c.vault.fail(err)
	}
	return err == nil
}

// Data returns the saved state without copying it, or nil if the cell is empty.
// The game must not change it, nor keep any slice, map or pointer from it.
func (c *GameStateCell[S]) Data() *S {
	if !c.usable() || !c.filled {
		return nil
	}
	return &c.store.Value
}

func (c *GameStateCell[S]) checksum() (uint64, error) {
	if c.ownSum {
		return c.sum, nil
	}
	return c.vault.walker.Hash(&c.store.Value)
}
