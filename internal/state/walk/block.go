package walk

import (
	"fmt"
	"slices"
	"sort"
	"unsafe"
)

// A block is a stretch of memory that runs cover by overlapping. It is copied
// and encoded as one array, which is what keeps its runs overlapping.
type block struct {
	ptr         unsafe.Pointer
	plan        *plan // the outermost type among its runs
	count       int
	first, last int32 // its runs are graph.order[first:last]
}

func (b *block) start() uintptr { return uintptr(b.ptr) }
func (b *block) end() uintptr   { return uintptr(b.ptr) + uintptr(b.count)*b.plan.size }

// group merges the runs into blocks, in the order of their addresses.
func (g *graph) group() error {
	g.sorter.reset()
	for i := range g.nodes {
		if n := &g.nodes[i]; n.kind == nodeRun {
			g.sorter.add(uint64(uintptr(n.ptr)), i)
		}
	}
	g.order = g.sorter.sort()
	previous := g.blocks
	nodes, order, blocks := g.nodes, g.order, slices.Grow(g.blocks[:0], len(g.order))
	for i := 0; i < len(order); {
		part := int32(len(blocks))
		blocks = blocks[:part+1]
		b, n := &blocks[part], &nodes[order[i].index]
		b.ptr, b.plan, b.count, b.first, n.part = n.ptr, n.plan, n.cap, int32(i), part
		end := b.end()
		for i++; i < len(order) && uintptr(order[i].key) < end; i++ {
			n = &nodes[order[i].index]
			n.part = part
			end = max(end, uintptr(n.ptr)+uintptr(n.cap)*n.plan.size)
			if n.plan.encloses(b.plan) {
				b.plan = n.plan
			}
		}
		b.last = int32(i)
		if b.last-b.first > 1 {
			b.count = int((end - b.start()) / b.plan.size)
			if err := g.checkBlock(b); err != nil && g.maySplit(b) {
				blocks = g.split(blocks)
			} else if err != nil {
				return err
			}
		}
	}
	g.blocks = blocks
	if len(g.blocks) < len(previous) {
		clear(previous[len(g.blocks):])
	}
	return nil
}

// maySplit reports whether the runs of a block may count as if they did not
// overlap. That will do for a checksum, but not for a copy or a snapshot.
func (g *graph) maySplit(b *block) bool {
	return g.lenient || g.catalog.checked && b.plan.has(hasUnchecked)
}

// split replaces the last block with one for each of its runs.
func (g *graph) split(blocks []block) []block {
	whole := blocks[len(blocks)-1]
	blocks = blocks[:len(blocks)-1]
	for i := whole.first; i < whole.last; i++ {
		n := &g.nodes[g.order[i].index]
		n.part = int32(len(blocks))
		blocks = append(blocks, block{n.ptr, n.plan, n.cap, i, i + 1})
	}
	return blocks
}

// checkBlock refuses overlaps that the types do not explain.
func (g *graph) checkBlock(b *block) error {
	root := &g.nodes[0]
	isRoot := uintptr(root.ptr) >= b.start() && uintptr(root.ptr) < b.end()
	for _, item := range g.order[b.first:b.last] {
		n := &g.nodes[item.index]
		outer, base, count := b.plan, b.ptr, b.count
		if isRoot { // nothing may reach beyond the root, which is copied in place
			outer, base, count = root.plan, root.ptr, root.cap
		}
		if _, ok := locate(outer, count, uint64(uintptr(n.ptr)-uintptr(base)), inBytes, n.plan, n.cap); !ok {
			if g.maySplit(b) {
				return errOverlap // no one will read its path
			}
			return fmt.Errorf("%s: this %s overlaps a %s without being a part of it that is walked: it lies in a "+
				"tagged field or in a value with a codec, surrounds the state, or was converted with package unsafe",
				g.pathToNode(int(item.index)), n.plan.typ, outer.typ)
		}
	}
	return nil
}

// touches reports whether any run overlaps size bytes at ptr.
func (g *graph) touches(ptr unsafe.Pointer, size uintptr) bool {
	start := uintptr(ptr)
	if g.mode == scanDisjoint {
		return g.coverage.touches(span{start, start + size})
	}
	i := sort.Search(len(g.blocks), func(i int) bool { return g.blocks[i].end() > start })
	return i < len(g.blocks) && g.blocks[i].start() < start+size
}
