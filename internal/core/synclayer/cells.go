package synclayer

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
)

// Cell numbers a place where the game saves a state. Numbers are dense from 0.
type Cell int

// NoCell is the absence of a cell.
const NoCell Cell = -1

// cells knows which frame each cell holds. A session that saves every frame
// uses a ring of window + 1. One that saves rarely takes the first cell that
// is free, so it holds only two or three copies of the state.
type cells struct {
	frames []base.Frame
	ring   int
	// rotates makes it the oldest free cell, so that none keeps an old state alive.
	rotates bool
	newest  base.Frame
	// keep is the oldest frame that must be spared, outside a ring. It is set
	// before a call's requests, since the game loads only after all are made.
	keep base.Frame
	// landmarks, if there are any, have cells outside the ring, for hold frames more.
	landmarks bool
	hold      base.Frame
}

func (c *cells) clear() {
	c.frames, c.newest = c.frames[:0], base.NullFrame
	for range c.ring {
		c.frames = append(c.frames, base.NullFrame)
	}
}

// leaveRing makes the ring's cells free ones, for calls that reach further than it does.
func (c *cells) leaveRing() {
	if c.ring > 0 {
		c.ring = 0
		c.rotates = true
	}
}

// forgetAfter frees the cells of the frames that a load of frame f undoes.
func (c *cells) forgetAfter(f base.Frame) {
	for i, held := range c.frames {
		if held > f {
			c.frames[i] = base.NullFrame
		}
	}
	c.newest = f
}

// take returns the cell to save frame f in.
func (c *cells) take(f base.Frame) Cell {
	var cell Cell
	if c.ring > 0 && !c.landmark(f) {
		cell = Cell(uint32(f) % uint32(c.ring))
	} else {
		cell = c.choose(f)
	}
	c.frames[cell], c.newest = f, f
	return cell
}

// choose returns a cell outside the ring.
func (c *cells) choose(f base.Frame) Cell {
	if cell := c.find(f); cell != NoCell {
		return cell
	}
	free := NoCell
	for i, held := range c.frames {
		if i >= c.ring && !c.spares(held) && (free == NoCell || c.rotates && held < c.frames[free]) {
			free = Cell(i)
		}
	}
	if free != NoCell {
		return free
	}
	c.frames = append(c.frames, f)
	return Cell(len(c.frames) - 1)
}

func (c *cells) find(f base.Frame) Cell { return Cell(slices.Index(c.frames, f)) }

// latest returns the newest saved frame that is at most limit.
func (c *cells) latest(limit base.Frame) (base.Frame, Cell) {
	best, cell := base.NullFrame, NoCell
	for i, held := range c.frames {
		if held > best && held <= limit {
			best, cell = held, Cell(i)
		}
	}
	return best, cell
}
