package walk

import (
	"reflect"
	"slices"
	"unsafe"
)

// A copier copies a scanned state. The scan has found every error, so a copy
// that starts also finishes.
type copier struct {
	*graph
	targets []unsafe.Pointer // for each node, its copy
	next    int              // the edge of the next slot

	pool    *pool
	slabs   *perPlan[typedSlab] // nil when blocks come from the pool
	scratch perPlan[slab]
}

// minBulk is the number of values from which it pays to assign them all at
// once and then mend their references.
const minBulk = 8

// copyTo copies the state to root and to memory from pool and slabs.
func (c *copier) copyTo(root unsafe.Pointer, pool *pool, slabs *perPlan[typedSlab]) {
	c.pool, c.slabs = pool, slabs
	c.place(root)
	for i := range c.blocks {
		b := &c.blocks[i]
		switch {
		case i == int(c.nodes[0].part):
			c.copyNode(0, 0)
		case b.last-b.first == 1:
			n := c.order[b.first].index
			c.copyNode(n, 0)
			if used := c.nodes[n].len; used < b.count {
				c.zero(b.plan, b.plan.at(c.targets[n], used), b.count-used)
			}
		default:
			c.copyOverlapping(b)
		}
	}
	if len(c.order) < len(c.nodes) {
		for i := range c.nodes {
			switch c.nodes[i].kind {
			case nodeBox:
				c.copyNode(int32(i), 0)
			case nodeMap:
				c.copyMap(i)
			}
		}
	}
	clear(c.targets)
	c.pool, c.slabs = nil, nil
}

// place decides where the copy of every node goes.
func (c *copier) place(root unsafe.Pointer) {
	c.targets = slices.Grow(c.targets[:0], len(c.nodes))[:len(c.nodes)]
	for i := range c.blocks {
		b := &c.blocks[i]
		var base unsafe.Pointer
		switch {
		case i == int(c.nodes[0].part):
			base = root
		case c.slabs != nil:
			base = c.slabs.get(b.plan).take(b.plan, b.count)
		default:
			base = c.pool.take(nodeRun, b.plan, b.count)
		}
		for _, item := range c.order[b.first:b.last] {
			c.targets[item.index] = unsafe.Add(base, uintptr(item.key)-b.start())
		}
	}
	if len(c.order) == len(c.nodes) {
		return
	}
	for i := range c.nodes {
		switch n := &c.nodes[i]; n.kind {
		case nodeBox:
			c.targets[i] = c.pool.take(nodeBox, n.plan, 1)
		case nodeMap:
			c.targets[i] = c.pool.take(nodeMap, n.plan, c.maps[n.part].len)
		}
	}
}

// copyNode copies a node's values, but for the first skip of them.
func (c *copier) copyNode(i int32, skip int) {
	n := &c.nodes[i]
	if p := n.plan; skip < n.len {
		c.next = int(n.edge) + skip*p.slots
		c.copyValues(p, p.at(c.targets[i], skip), p.at(n.ptr, skip), n.len-skip)
	}
}

// copyOverlapping copies what the runs of a block cover, and zeroes the rest.
func (c *copier) copyOverlapping(b *block) {
	runs := c.order[b.first:b.last]
	base, done := c.targets[runs[0].index], 0
	var lead int32
	for _, item := range runs {
		if n := &c.nodes[item.index]; n.ptr == b.ptr && n.plan.layout == b.plan.layout && n.len > done {
			lead, done = item.index, n.len
		}
	}
	if done > 0 {
		c.copyNode(lead, 0)
	}
	if done == b.count {
		return
	}
	c.zero(b.plan, b.plan.at(base, done), b.count-done)
	copied := b.start() + uintptr(done)*b.plan.size
	for _, item := range runs {
		n := &c.nodes[item.index]
		start := uintptr(n.ptr)
		if end := start + uintptr(n.len)*n.plan.size; end > copied {
			c.copyNode(item.index, int((max(copied, start)-start)/n.plan.size))
			copied = end
		}
	}
}

func (c *copier) copyMap(i int) {
	n := &c.nodes[i]
	p, e := n.plan, c.maps[n.part]
	c.next = int(n.edge)
	c.run(p.elem, p.elem.links, e.values, e.values, e.len) // the entries are the scan's own copy
	m := c.mapValue(p, c.targets[i])
	m.Clear()
	keys, values := c.window(0, p.key, e.keys, e.len), c.window(1, p.elem, e.values, e.len)
	for j := range e.len {
		m.SetMapIndex(keys.Index(j), values.Index(j))
	}
}

func (c *copier) copyValues(p *plan, dst, src unsafe.Pointer, n int) {
	if p.has(hasIgnored) || n < minBulk && p.has(hasPointers) {
		c.run(p, p.copies, dst, src, n)
		return
	}
	c.assign(p, dst, src, n)
	if len(p.links) > 0 {
		c.run(p, p.links, dst, src, n)
	}
}

// run carries out ops on n values. dst may be src.
func (c *copier) run(p *plan, ops []op, dst, src unsafe.Pointer, n int) {
	for i := range n {
		for j := range ops {
			o := &ops[j]
			offset := uintptr(i)*p.size + o.offset
			to, from := unsafe.Add(dst, offset), unsafe.Add(src, offset)
			switch o.code {
			case opBytes:
				copy(bytesAt(to, o.n), bytesAt(from, o.n))
			case opString:
				*(*string)(to) = *(*string)(from)
			case opWord:
				*(*unsafe.Pointer)(to) = *(*unsafe.Pointer)(from)
			case opPointer, opMap:
				*(*unsafe.Pointer)(to) = c.follow(*(*unsafe.Pointer)(from))
			case opSlice:
				s := *(*sliceHeader)(from)
				*(*sliceHeader)(to) = sliceHeader{c.follow(s.data), s.len, s.cap}
			case opInterface:
				c.copyInterface(o.plan, to, from)
			case opArray:
				c.copyValues(o.plan, to, from, o.n)
			case opCodec:
				c.copyCodec(o.plan, to, from)
			case opAssign:
				reflect.NewAt(o.typ, to).Elem().Set(reflect.NewAt(o.typ, from).Elem())
			}
		}
	}
}

// follow returns what the next slot, which holds ptr, holds in the copy.
func (c *copier) follow(ptr unsafe.Pointer) unsafe.Pointer {
	edge := c.edges[c.next]
	c.next++
	switch {
	case edge != noNode:
		return c.targets[edge]
	case ptr != nil:
		return nowhere
	}
	return nil
}

func (c *copier) copyInterface(p *plan, to, from unsafe.Pointer) {
	h, edge := (*interfaceHeader)(to), c.edges[c.next]
	*h = *(*interfaceHeader)(from)
	c.next++
	if edge != noNode {
		h.data = c.targets[edge]
		return
	}
	// What is left is immutable and can be shared, unless a codec has a say.
	if held, value, _ := c.held(p, to); held != nil && held.has(hasCodecCopy) && held.slots == 0 {
		c.run(held, held.links, value, value, 1)
	}
}

// copyCodec never shows a codec what dst held, which could be anyone's memory.
// In a Store the codec gets one of its own earlier results, else a zero value.
func (c *copier) copyCodec(p *plan, dst, src unsafe.Pointer) {
	var result unsafe.Pointer
	if c.slabs != nil {
		result = c.pool.take(nodeCodec, p, 1)
	} else {
		s := c.scratch.get(p)
		s.used = 0
		result = s.take(p, 1)
		c.zero(p, result, 1)
	}
	p.codec.copy(result, src)
	c.assign(p, dst, result, 1)
}
