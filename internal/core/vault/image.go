package vault

import (
	"errors"
	"slices"

	"github.com/rollback/rollback/internal/state/walk"
)

// An image is a snapshot that is loaded into the objects of the reader's own frame 0.
type image[S any] struct {
	whole, body []byte
	// checked is what the next load will write, if that has been built already.
	checked *walk.Decoded[S]
}

var errImageByCopy = errors.New("it is of a state that is saved in place; build this session WithSaveInPlace(true) too")

// takeImage keeps a snapshot whose last bytes are an image, and checks it if frame 0 has been seen.
func (c *Cell[S]) takeImage(data []byte, size int) (err error) {
	v := c.vault
	if v.history == nil {
		return errImageByCopy
	}
	whole := slices.Clone(data)
	c.image = &image[S]{whole: whole, body: whole[len(whole)-size:]}
	if v.images != nil {
		c.image.checked, err = v.images.Decode(c.image.body)
	}
	return err
}

func (m *image[S]) load(images *walk.Images[S], into *S) (err error) {
	decoded := m.checked
	m.checked = nil
	if decoded == nil {
		decoded, err = images.Decode(m.body)
	}
	if err != nil {
		return err
	}
	return decoded.Load(into)
}

// showImage makes the cell readable, by a state that is built apart from the game's.
func (c *Cell[S]) showImage() {
	if c.shown == nil && c.vault.images != nil {
		c.shown, _ = c.vault.images.Detached(c.image.body) // Decode or Load has said what is wrong with it
	}
}
