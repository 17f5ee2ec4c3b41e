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

// ErrOtherOrigin is matched by the error for a snapshot that needs another frame 0 than this vault has seen.
var ErrOtherOrigin = walk.ErrOtherOrigin

var errOtherType = errors.New("it is of another state type")

// Encode appends a part of the saved state. A snapshot is its whole: the state's encoding or,
// if it is saved in place and has none, its image.
func (c *Cell[S]) Encode(buf []byte, part walk.Part) ([]byte, error) {
	if c.image != nil && part == walk.Whole {
		return append(buf, c.image.whole...), nil
	}
	encoded, err := c.EncodeAlone(buf, part)
	if part == walk.Checked || c.vault.images == nil || err == nil && c.vault.walker.AllKnown() {
		return encoded, err
	}
	if err != nil {
		return c.encodeImage(buf)
	}
	// An image can name more types. If there is none, the reader may yet have registered them.
	if image, err := c.encodeImage(nil); err == nil {
		return append(buf, image...), nil
	}
	return encoded, nil
}

// EncodeAlone is Encode without images, which need the reader's frame 0.
func (c *Cell[S]) EncodeAlone(buf []byte, part walk.Part) ([]byte, error) {
	v, start := c.vault, len(buf)
	shape := v.walker.ShapeOf(part)
	encoded, err := v.walker.EncodeView(binary.LittleEndian.AppendUint64(buf, shape), c.view(), part)
	if err != nil {
		return buf, err
	}
	if c.source == nil && c.copy != nil && v.history == nil {
		v.noticeTypes(&c.copy.Value) // SaveFunc walks nothing
	}
	if part == walk.Whole && len(v.walker.Attached()) > 0 {
		v.head = preface{attached: v.walker.Attached()}.append(v.head[:0], shape)
		encoded = slices.Replace(encoded, start, start+ShapeSize, v.head...)
	}
	return encoded, nil
}

func (c *Cell[S]) encodeImage(buf []byte) ([]byte, error) {
	v := c.vault
	encoded, err := v.images.Encode(buf, c.view())
	if err != nil {
		return buf, err
	}
	hash, err := c.Hash()
	if err != nil {
		return buf, err
	}
	v.head = preface{attached: v.images.Attached(), isImage: true, hash: hash}.append(v.head[:0], v.walker.Shape())
	return slices.Insert(encoded, len(buf), v.head...), nil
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

// ImageHash returns the hash of the state in a snapshot, if that is an image.
func (v *Vault[S]) ImageHash(data []byte) (hash uint64, ok bool) {
	head, _, err := parsePreface(data, v.walker.Shape())
	return head.hash, err == nil && head.isImage
}

// Decode returns a cell that holds what Encode made of a whole state. If that cannot be read
// until the game's first state has been seen, the cell's Load decodes it.
func (v *Vault[S]) Decode(data []byte) (*Cell[S], error) {
	head, body, err := parsePreface(data, v.walker.Shape())
	if err != nil {
		return nil, err
	}
	c := &Cell[S]{vault: v, filled: true, decoded: true, attached: head.attached}
	if head.isImage {
		return c, c.takeImage(data, len(body))
	}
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
	if len(data) < ShapeSize || binary.LittleEndian.Uint64(data) != v.Shape() {
		return nil, errOtherType
	}
	c := &Cell[S]{vault: v}
	return c, v.walker.DecodePart(data[ShapeSize:], &c.ensureCopy().Value, walk.Checked)
}
