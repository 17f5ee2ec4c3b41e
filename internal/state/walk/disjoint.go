package walk

import (
	"errors"
	"slices"
	"unsafe"
)

// In most states no two runs overlap, unless they are the same run. Saving
// such a state needs no blocks, and no nodes for slices of plain values. So a
// save first scans on that assumption, and starts again if it proves false.

// errOverlap ends a scan in mode scanDisjoint. It never reaches a caller.
var errOverlap = errors.New("runs overlap")

// A tally counts the values of one type that a copy will need room for.
type tally struct {
	plan  *plan
	count int
}

// tally notes that a copy needs room for n more values of p.
func (g *graph) tally(p *plan, n int) {
	if g.lastTally.plan != p {
		g.lastTally = g.tallies.get(p)
		g.lastTally.plan = p
	}
	g.lastTally.count += n
}

// cover notes a run of n values, and ends the scan if it overlaps another.
func (g *graph) cover(ptr unsafe.Pointer, p *plan, n int) {
	g.tally(p, n)
	if !g.coverage.add(uintptr(ptr), uintptr(n)*p.size) && g.err == nil {
		g.err = errOverlap
	}
}

// copyDisjoint copies a state that was scanned in mode scanDisjoint.
func (c *copier) copyDisjoint(root unsafe.Pointer, s *storage) {
	c.pool, c.store, c.lastSlab = &s.pool, s, nil
	c.targets = slices.Grow(c.targets[:0], len(c.nodes))[:len(c.nodes)]
	c.targets[0] = root
	for i := 1; i < len(c.nodes); i++ {
		if n := &c.nodes[i]; n.kind == nodeRun {
			c.targets[i] = c.fromSlab(n.plan, n.cap)
		} else {
			c.targets[i] = c.fromPool(n)
		}
	}
	c.copyNode(0, 0)
	for i := 1; i < len(c.nodes); i++ {
		switch n := &c.nodes[i]; {
		case n.kind == nodeMap:
			c.copyMap(i)
		case n.len == 1 && n.cap == 1:
			c.next = int(n.edge)
			c.run(n.plan, n.plan.copies, c.targets[i], n.ptr, 1)
		default:
			c.copyAlone(int32(i))
		}
	}
	c.finish()
}

// copyPlainSlice returns the copy of a slice that has no node.
func (c *copier) copyPlainSlice(elem *plan, s *sliceHeader) unsafe.Pointer {
	ptr := c.fromSlab(elem.base, s.cap*elem.repeat)
	n := s.len * int(elem.size)
	copy(bytesAt(ptr, n), bytesAt(s.data, n))
	if spare := (s.cap - s.len) * int(elem.size); spare >= minRemembered {
		c.zeroSpare(elem, unsafe.Add(ptr, n), s.cap-s.len)
	} else if spare > 0 {
		clear(bytesAt(unsafe.Add(ptr, n), spare))
	}
	return ptr
}
