package walk

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// A copier copies a scanned state. The scan has found every error, so a copy
// that starts also finishes.
type copier struct {
	*graph
	targets []unsafe.Pointer // for each node, its copy
	next    int              // the edge of the next slot

	pool     *pool
	store    *storage // nil when blocks come from the pool
	lastSlab *typedSlab
	scratch  perPlan[slab]
}

// minBulk is the number of values from which it pays to assign them all at
// once and then mend their references.
const minBulk = 8

// bulkSize is how many bytes are assigned at once, so that they are mended while in the cache.
const bulkSize = 8 << 10

// copyTo copies the state to root and to memory from pool and, if there is one, from the slabs of store.
func (c *copier) copyTo(root unsafe.Pointer, pool *pool, store *storage) {
	c.pool, c.store, c.lastSlab = pool, store, nil
	c.place(root)
	for i := range c.blocks {
		b := &c.blocks[i]
		switch {
		case i == int(c.nodes[0].part):
			c.copyNode(0, 0)
		case b.last-b.first == 1:
			c.copyAlone(c.order[b.first].index)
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
	c.finish()
}

// finish lets go of the copy, which is not the walker's to keep alive.
func (c *copier) finish() {
	clear(c.targets)
	c.pool, c.store, c.lastSlab = nil, nil, nil
}

// fromSlab returns room for n values, which storage.prepare has reserved.
func (c *copier) fromSlab(p *plan, n int) unsafe.Pointer {
	s := c.lastSlab
	if s == nil || s.plan != p {
		s = c.store.slabs.byID[p.id]
		c.lastSlab = s
	}
	s.used += n
	return p.at(s.ptr, s.used-n)
}

// fromPool returns the copy of a map or box.
func (c *copier) fromPool(n *node) unsafe.Pointer {
	if n.kind == nodeMap {
		return c.pool.take(nodeMap, n.plan, c.maps[n.part].len)
	}
	return c.pool.take(nodeBox, n.plan, 1)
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
		case c.store != nil:
			base = c.fromSlab(b.plan, b.count)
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
		if n := &c.nodes[i]; n.kind != nodeRun {
			c.targets[i] = c.fromPool(n)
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

// copyAlone copies a run that overlaps no other, and zeroes its spare capacity.
func (c *copier) copyAlone(i int32) {
	n, dst := &c.nodes[i], c.targets[i]
	p := n.plan
	c.next = int(n.edge)
	c.copyValues(p, dst, n.ptr, n.len)
	if n.len < n.cap {
		c.zeroSpare(p, p.at(dst, n.len), n.cap-n.len)
	}
}

// zeroSpare clears n values of spare capacity.
func (c *copier) zeroSpare(p *plan, ptr unsafe.Pointer, n int) {
	if size := uintptr(n) * p.size; size >= minRemembered && c.store != nil {
		n = int((c.store.markZero(ptr, size) + p.size - 1) / p.size)
	}
	c.zero(p, ptr, n)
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
	c.zeroSpare(b.plan, b.plan.at(base, done), b.count-done)
	copied := b.start() + uintptr(done)*b.plan.size
	for _, item := range runs {
		n := &c.nodes[item.index]
		start := uintptr(n.ptr)
		if end := start + uintptr(n.len)*n.plan.size; end > copied {
			c.copyNode(item.index, int((max(copied, start)-start)/n.plan.size))
			copied = end
		}
	}
	if end := uintptr(base) + b.end() - b.start(); c.store != nil && c.store.zeroed[end] != 0 {
		c.store.zeroed[end] = uintptr(base) + copied - b.start() // the runs have written up to here
	}
}

func (c *copier) copyMap(i int) {
	n := &c.nodes[i]
	p, e := n.plan, c.maps[n.part]
	c.next = int(n.edge)
	c.run(p.elem, p.elem.links, e.values, e.values, e.len) // the entries are the scan's own copy
	c.writeMap(p, c.targets[i], e)
}

func (c *copier) copyValues(p *plan, dst, src unsafe.Pointer, n int) {
	if p.has(hasIgnored) || p.kind == kindPointer || n < minBulk && p.has(hasPointers) {
		c.run(p, p.copies, dst, src, n)
		return
	}
	if len(p.links) == 0 {
		c.assign(p, dst, src, n)
		return
	}
	step := max(bulkSize/int(p.size), 1)
	owned := c.mode == scanDisjoint && p.ownsOnlyPlainSlices()
	for i := 0; i < n; i += step {
		to, from, count := p.at(dst, i), p.at(src, i), min(step, n-i)
		c.assign(p, to, from, count)
		if owned {
			c.copyOwned(p, to, count)
		} else {
			c.run(p, p.links, to, from, count)
		}
	}
}

// run carries out ops on n values. dst may be src.
func (c *copier) run(p *plan, ops []op, dst, src unsafe.Pointer, n int) {
	if p.kind == kindPointer && n > 0 {
		to := unsafe.Slice((*unsafe.Pointer)(dst), n)
		for i, ptr := range unsafe.Slice((*unsafe.Pointer)(src), n) {
			to[i] = c.follow(ptr)
		}
		return
	}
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
				var data unsafe.Pointer
				s := (*sliceHeader)(from)
				if c.edges[c.next] == plainSlice {
					c.next++
					data = c.copyPlainSlice(o.plan.elem, s)
				} else {
					data = c.follow(s.data)
				}
				*(*sliceHeader)(to) = sliceHeader{data, s.len, s.cap}
			case opInterface:
				c.copyInterface(o.plan, to, from)
			case opArray:
				c.copyValues(o.plan, to, from, o.n)
			case opCodec:
				c.copyCodec(o.plan, to, from)
			case opOpaque:
				c.next++
				c.assign(o.plan, to, from, 1)
			case opRoots:
				c.next++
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
	case edge >= 0:
		return c.targets[edge]
	case edge <= insideNode:
		return unsafe.Add(c.targets[insideNode-edge], uintptr(ptr)-uintptr(c.nodes[insideNode-edge].ptr))
	case edge == sharedTarget:
		return ptr
	case ptr != nil:
		return nowhere
	}
	return nil
}

func (c *copier) copyInterface(p *plan, to, from unsafe.Pointer) {
	h, edge := (*rules.Interface)(to), c.edges[c.next]
	*h = *(*rules.Interface)(from)
	if edge != noNode {
		h.Data = c.follow(h.Data)
		return
	}
	c.next++
	// What is left is immutable and can be shared, unless a codec has a say.
	if held, value, _ := c.held(p, to); held != nil && held.has(hasCodecCopy) && held.slots == 0 {
		c.run(held, held.links, value, value, 1)
	}
}

// copyCodec never shows a codec what dst held, which could be anyone's memory.
// In a Store the codec gets one of its own earlier results, else a zero value.
func (c *copier) copyCodec(p *plan, dst, src unsafe.Pointer) {
	var result unsafe.Pointer
	if c.store != nil {
		result = c.pool.take(nodeCodec, p, 1)
	} else {
		s := c.scratch.get(p)
		s.used = 0
		result = s.take(p, 1)
		c.zero(p, result, 1)
	}
	p.codec.Copy(result, src)
	c.assign(p, dst, result, 1)
}
