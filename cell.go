package rollback

import (
	"github.com/rollback/rollback/internal/core/vault"
)

// GameStateCell holds one saved state. Sessions make cells and reuse them.
//
// By default Save and Load copy deeply: slices, maps, pointers, interfaces and
// unexported fields, with shared pointers kept shared. A state that cannot be
// copied correctly, such as one with a func in an interface, ends the session
// with ErrSerialization. [SessionBuilder.WithSaveInPlace] takes such a state.
// In both modes a field can be given a [FieldRule], by a tag or by [RegisterField].
type GameStateCell[S any] vault.Cell[S]

func (c *GameStateCell[S]) inner() *vault.Cell[S] { return (*vault.Cell[S])(c) }

// Save saves state, into storage that the cell reuses.
func (c *GameStateCell[S]) Save(state *S) {
	if c.inner().Usable() && state != nil {
		c.inner().Save(state)
	}
}

// SaveFunc lets the game fill the cell's storage itself, as an emulator would
// with its own blob. What fill is handed holds an older state, whose slices it
// may reuse. It must leave nothing in there that the live state still uses.
// In a session that saves in place it is an error, which ends the session.
func (c *GameStateCell[S]) SaveFunc(fill func(dst *S)) {
	if c.inner().Usable() && fill != nil {
		c.inner().SaveFunc(fill)
	}
}

// SetChecksum gives the game's own checksum in place of ours. Call it after the save.
func (c *GameStateCell[S]) SetChecksum(sum uint64) {
	if c.inner().Usable() {
		c.inner().SetChecksum(sum)
	}
}

// Load makes the live state the saved one, and reports false if the cell is
// empty. Pointers into the live state that are held outside it are invalid
// afterwards, unless the session saves in place. Then they stay valid, except
// after the load of a snapshot, and into must be the variable that was saved.
func (c *GameStateCell[S]) Load(into *S) bool {
	return c.inner().Usable() && into != nil && c.inner().Load(into)
}

// Data returns the saved state without copying it. It is nil if the cell is
// empty, or the session saves in place. The game must not change it, nor keep
// any slice, map or pointer from it.
func (c *GameStateCell[S]) Data() *S {
	if !c.inner().Usable() {
		return nil
	}
	return c.inner().Data()
}
