package vault

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/rollback/rollback/internal/state/inplace"
	"github.com/rollback/rollback/internal/state/rules"
	"github.com/rollback/rollback/internal/state/walk"
)

// A Cell holds one saved state. The public GameStateCell is defined as this
// type, so it must have no exported field.
type Cell[S any] struct {
	vault *Vault[S]
	// A cell has a copy of the state, or a version of the vault's history, or a
	// snapshot that cannot be decoded until the game's first state has been seen.
	copy      *walk.Store[S]
	version   inplace.Save
	undecoded []byte
	image     *image[S]
	// shown, if set, is a live state that is read in place of all those.
	shown *S

	// decoded is set if the state is from a snapshot, and so lacks its shared and local fields.
	decoded bool
	// attached names the shared fields that the snapshot's maker had set.
	attached []string
	filled   bool
	ownSum   bool
	sum      uint64
	source   *S // what Save last saved; nil after SaveFunc
}

var errSaveFunc = errors.New("SaveFunc cannot be used in a session that is built WithSaveInPlace(true); call Save, or save by copy")

// Usable is false for a cell that no vault made.
func (c *Cell[S]) Usable() bool { return c != nil && c.vault != nil }

// Filled reports whether the cell holds a state.
func (c *Cell[S]) Filled() bool { return c.filled }

// Empty marks the cell as waiting for a save.
func (c *Cell[S]) Empty() { c.filled = false }

// Source returns the variable that Save last saved, or nil after SaveFunc.
func (c *Cell[S]) Source() *S { return c.source }

// HasOwnChecksum reports whether SetChecksum has followed the last save.
func (c *Cell[S]) HasOwnChecksum() bool { return c.ownSum }

func (c *Cell[S]) ensureCopy() *walk.Store[S] {
	if c.copy == nil {
		c.copy = new(walk.Store[S])
	}
	return c.copy
}

// Save saves state. A failure is the vault's.
func (c *Cell[S]) Save(state *S) {
	v := c.vault
	var err error
	if v.history != nil {
		err = v.history.Save(&c.version, state)
	} else {
		err = v.walker.Save(c.ensureCopy(), state)
	}
	c.filled = err == nil
	c.ownSum = false
	c.source = state
	if err != nil {
		v.fail(err)
		return
	}
	if v.history != nil {
		c.copy = nil
		v.newest = c
		v.sendable = nil
	}
	if !v.learnt {
		v.Learn(state)
	}
	if v.OnUnknown != nil {
		v.noticeTypes(state)
	}
}

// SaveFunc lets the game fill the cell's copy itself.
func (c *Cell[S]) SaveFunc(fill func(dst *S)) {
	if c.vault.history != nil {
		c.vault.fail(errSaveFunc)
		return
	}
	c.filled = true
	c.ownSum = false
	c.source = nil
	fill(&c.ensureCopy().Value)
	c.vault.Learn(&c.copy.Value)
}

// SetChecksum gives the game's own checksum of the last save.
func (c *Cell[S]) SetChecksum(sum uint64) {
	c.ownSum = true
	c.sum = sum
}

// Load makes into the saved state, and reports whether it did. A failure is the vault's.
func (c *Cell[S]) Load(into *S) bool {
	v := c.vault
	if !c.filled {
		return false
	}
	if v.BeforeLoad != nil {
		v.BeforeLoad(into)
	}
	v.Learn(into)
	var carry *rules.Carry
	if c.decoded {
		carry = v.rules.TakeCarry(into, c.attached)
	}
	err := c.finishDecoding()
	switch {
	case err != nil:
	case c.image != nil:
		err = c.image.load(v.images, into)
	case v.history == nil:
		err = v.walker.Load(into, c.copy)
	case c.copy == nil:
		err = v.history.Load(into, &c.version)
	default: // a snapshot; the history may hold the memory that an earlier one was given
		err = v.walker.Load(into, c.copy)
		v.walker.Disown()
	}
	if err != nil {
		v.fail(err)
		return false
	}
	if carry != nil {
		carry.Put(into)
		v.carry = carry
		v.carriedTo = into
	}
	return true
}

// Data returns the cell's copy of the state. It is nil if the cell is empty, or
// states are saved in place.
func (c *Cell[S]) Data() *S {
	if !c.filled || c.vault.history != nil {
		return nil
	}
	if err := c.finishDecoding(); err != nil {
		c.vault.fail(err)
		return new(S) // a game that loads from Data expects a state
	}
	return &c.copy.Value
}

// Show makes a cell that is never saved in stand for a live state, to be hashed, encoded or compared.
func (c *Cell[S]) Show(state *S) {
	c.shown = state
	c.vault.Learn(state)
}

// Common returns the path to something that the last saves of two cells, of two
// vaults that save in place, both point to. It returns "" if there is nothing.
func (c *Cell[S]) Common(other *Cell[S]) string {
	if !c.filled || !other.filled {
		return ""
	}
	return c.vault.history.Common(other.vault.history)
}

func (c *Cell[S]) view() walk.View[S] {
	if c.image != nil {
		c.showImage()
	}
	if c.shown != nil {
		return walk.View[S]{Root: c.shown}
	}
	if h := c.vault.history; c.copy == nil && h != nil && c.version.Holds() {
		return walk.View[S]{Root: h.Root(&c.version), Memory: h.Memory(&c.version)}
	}
	return walk.View[S]{Root: &c.ensureCopy().Value}
}

// Checksum returns the game's own checksum if it gave one, and else Hash. It refuses a
// state in which nothing is checked, since all of those would match.
func (c *Cell[S]) Checksum() (uint64, error) {
	switch {
	case c.ownSum:
		return c.sum, nil
	case c.vault.blind && !c.vault.AllowBlind:
		return 0, fmt.Errorf("nothing in %s is checked, so every checksum would match: it has no field that is not tagged, registered or a func. "+
			"Keep what the game works out in an untagged field, or give a checksum of your own with Cell.SetChecksum. "+
			"To play without comparing, use WithDesyncDetection(0)", reflect.TypeFor[S]())
	}
	return c.Hash()
}

// Hash returns the hash of the saved state's checked part.
func (c *Cell[S]) Hash() (uint64, error) { return c.vault.walker.HashView(c.view()) }

// Diff returns up to limit fields in which two saved states differ. They may be of two vaults.
func (c *Cell[S]) Diff(other *Cell[S], limit int) ([]walk.Difference, error) {
	return c.vault.walker.DiffViews(c.view(), other.view(), limit)
}
