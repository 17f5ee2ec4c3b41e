package walk

import (
	"math/bits"
	"slices"
	"unsafe"
)

// A nodeIndex is an open-addressed hash table of a graph's nodes, at most half full.
type nodeIndex struct {
	cells []int32 // a node's number plus one
	shift uint
}

// reset empties the index and sizes it for n nodes.
func (x *nodeIndex) reset(n int) {
	log := bits.Len(uint(2*n + 8))
	x.cells = slices.Grow(x.cells[:0], 1<<log)[:1<<log]
	x.shift = uint(64 - log)
	clear(x.cells)
}

// cell returns the cell that holds a node, or the empty one where it belongs.
func (g *graph) cell(kind nodeKind, ptr unsafe.Pointer, p *plan, length, capacity int) *int32 {
	const golden = 0x9e3779b97f4a7c15
	cells := g.index.cells
	hash := (uint64(uintptr(ptr)) ^ uint64(length)<<40 ^ uint64(capacity)<<20) * golden
	hash = (hash ^ hash>>32) * golden // one round leaves objects of some sizes in clusters
	for i := int(hash >> (g.index.shift & 63)); ; i = (i + 1) & (len(cells) - 1) {
		cell := &cells[i]
		if *cell == 0 {
			return cell
		}
		if n := &g.nodes[*cell-1]; n.ptr == ptr && n.plan == p && n.len == length && n.cap == capacity && n.kind == kind {
			return cell
		}
	}
}

func (g *graph) reindex() {
	g.index.reset(len(g.nodes))
	for i := range g.nodes {
		n := &g.nodes[i]
		*g.cell(n.kind, n.ptr, n.plan, n.len, n.cap) = int32(i + 1)
	}
}
