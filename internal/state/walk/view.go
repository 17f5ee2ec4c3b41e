package walk

import (
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// Memory is a state as it was when it was saved in place. The pointers in it
// are the live state's, so each is looked up to find what it led to then. What
// it returns may change when another Memory of the same state is read.
type Memory interface {
	// Run returns the copy of the values of type t at ptr, of which there is
	// room for capacity. t is no array. It returns nil if they were not saved.
	Run(t reflect.Type, ptr unsafe.Pointer, capacity int) unsafe.Pointer
	// Entries returns the contents of a map, laid out as two runs.
	Entries(m unsafe.Pointer) (keys, values unsafe.Pointer, n int)
	// Roots returns what was named as the roots of the t whose copy is at ptr.
	Roots(t reflect.Type, ptr unsafe.Pointer) []any
	// Changes returns all that may differ from the Memory on which the call with that ticket was made, and this call's ticket. It
	// reports false if it cannot tell, or if the two differ in a pointer, a map, a capacity or an interface that is followed.
	// If it reports true, what Run returned for that Memory holds for this one.
	Changes(since uint64) (changed []rules.Extent, ticket uint64, ok bool)
}

// forgetMemory also lets go of what was read, which is the game's own and may soon be garbage.
func (g *graph) forgetMemory() {
	if g.memory == nil {
		return
	}
	g.memory = nil
	g.entries = perPlan[slab]{}
	g.windows = perPlan[[2]window]{}
	clear(g.nodes)
	clear(g.blocks)
	clear(g.maps)
	clear(g.copies)
	g.copies = g.copies[:0]
}

// read returns where to read a run of values.
func (g *graph) read(p *plan, ptr unsafe.Pointer, capacity int) (unsafe.Pointer, error) {
	if g.memory == nil || p.size == 0 || capacity == 0 {
		return ptr, nil
	}
	if saved := g.memory.Run(p.typ, ptr, capacity); saved != nil {
		return saved, nil
	}
	return nil, errChanged
}

// locateCopy notes where to read the run of a node, unless that is known.
func (g *graph) locateCopy(i int32, capacity int) {
	for len(g.copies) <= int(i) {
		g.copies = append(g.copies, nil)
	}
	if g.copies[i] != nil {
		return
	}
	n := &g.nodes[i]
	saved, err := g.read(n.plan, n.ptr, capacity)
	if err != nil {
		g.refuse(&refusal{"", err})
	}
	g.copies[i] = saved
}

// data returns where to read a node's values.
func (g *graph) data(i int32) unsafe.Pointer {
	if int(i) < len(g.copies) && g.copies[i] != nil {
		return g.copies[i]
	}
	return g.nodes[i].ptr
}

// rootData returns where to read the root, once it has been encoded. It stays valid.
func (g *graph) rootData(root unsafe.Pointer) unsafe.Pointer {
	switch p := g.root; {
	case g.memory == nil || p.size == 0:
		return root
	case p.slots > 0:
		return g.data(0)
	}
	data, _ := g.read(g.root.base, root, g.root.repeat) // the encoder has read it
	return g.clone(g.root, data, 1)
}

// blockData returns where to read a block's values. The runs of a block may
// have been saved apart, and are then put together.
func (g *graph) blockData(b *block) unsafe.Pointer {
	if g.memory == nil {
		return b.ptr
	}
	runs := g.order[b.first:b.last]
	for _, item := range runs {
		if n := &g.nodes[item.index]; n.plan.layout == b.plan.layout && n.len == b.count {
			return g.data(item.index)
		}
	}
	joined := g.entries.get(b.plan).take(b.plan, b.count)
	for _, item := range runs {
		if n := &g.nodes[item.index]; n.plan.layout == b.plan.layout {
			g.assign(b.plan, unsafe.Add(joined, uintptr(n.ptr)-b.start()), g.data(item.index), n.len)
		}
	}
	return joined
}

// detach copies what the scan has read from its Memory, so that another can be read.
func (g *graph) detach() {
	if g.memory == nil {
		return
	}
	for i, saved := range g.copies {
		if saved != nil {
			g.copies[i] = g.clone(g.nodes[i].plan, saved, g.nodes[i].len)
		}
	}
	for i := range g.nodes {
		if n := &g.nodes[i]; n.kind == nodeMap {
			e := &g.maps[n.part]
			e.keys = g.clone(n.plan.key, e.keys, e.len)
			e.values = g.clone(n.plan.elem, e.values, e.len)
		}
	}
}

func (t *tools) clone(p *plan, ptr unsafe.Pointer, n int) unsafe.Pointer {
	if n == 0 || p.size == 0 {
		return nowhere
	}
	copied := p.allocate(n)
	t.assign(p, copied, ptr, n)
	return copied
}
