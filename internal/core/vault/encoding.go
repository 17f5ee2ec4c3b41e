package vault

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/rollback/rollback/internal/state/walk"
)

// ShapeSize is the length of the fingerprint of the state's type that begins an
// encoding, so that a build with another type is told apart from damage.
const ShapeSize = 8

var errOtherType = errors.New("it is of another state type")

// Encode appends a part of the saved state. A snapshot is its whole, which a
// state that is saved in place may not have an encoding for.
func (c *Cell[S]) Encode(buf []byte, part walk.Part) ([]byte, error) {
	v := c.vault
	buf = binary.LittleEndian.AppendUint64(buf, v.walker.ShapeOf(part))
	buf, err := v.walker.EncodeView(buf, c.view(), part)
	if err == nil && c.source == nil && c.copy != nil && v.history == nil {
		v.noticeTypes(&c.copy.Value) // SaveFunc walks nothing
	}
	return buf, err
}

// Sendable is nil unless the last save holds something that no snapshot can carry.
func (v *Vault[S]) Sendable() error {
	if v.newest == nil {
		return nil
	}
	if v.sendable == nil {
		_, err := v.newest.Encode(nil, walk.Whole)
		v.sendable = &err
	}
	return *v.sendable
}

func (v *Vault[S]) body(data []byte, part walk.Part) ([]byte, error) {
	if len(data) < ShapeSize || binary.LittleEndian.Uint64(data) != v.walker.ShapeOf(part) {
		return nil, errOtherType
	}
	return data[ShapeSize:], nil
}

// Decode returns a cell that holds what Encode made of a whole state. If that has
// a type which the game's first state may yet make known, the cell's Load decodes it.
func (v *Vault[S]) Decode(data []byte) (*Cell[S], error) {
	body, err := v.body(data, walk.Whole)
	if err != nil {
		return nil, err
	}
	c := &Cell[S]{vault: v, filled: true, decoded: true}
	err = v.walker.Decode(body, c.ensureCopy())
	if errors.Is(err, walk.ErrUnknownType) && !v.learnt {
		c.undecoded = slices.Clone(body)
		return c, nil
	}
	return c, err
}

func (c *Cell[S]) finishDecoding() error {
	if c.undecoded == nil {
		return nil
	}
	err := c.vault.walker.Decode(c.undecoded, c.copy)
	if err == nil {
		c.undecoded = nil
	}
	return err
}

// DecodeChecked returns a cell that holds the checked part of a state. It is good for Diff alone.
func (v *Vault[S]) DecodeChecked(data []byte) (*Cell[S], error) {
	body, err := v.body(data, walk.Checked)
	if err != nil {
		return nil, err
	}
	c := &Cell[S]{vault: v}
	return c, v.walker.DecodePart(body, &c.ensureCopy().Value, walk.Checked)
}
