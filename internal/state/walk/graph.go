package walk

import (
	"errors"
	"math"
	"unsafe"
)

// A nodeKind says what a reference leads to.
type nodeKind uint8

const (
	nodeRun   nodeKind = iota // values behind a pointer or slice; runs may overlap
	nodeMap                   // a map
	nodeBox                   // the immutable value that an interface holds
	nodeCodec                 // in pools only: a value that a codec's copy function has filled
)

// A node is a distinct target of the state's references.
type node struct {
	ptr      unsafe.Pointer
	plan     *plan // of a run's values, never an array; or of the map or box
	len, cap int   // in values of plan; 1 for a map or box
	edge     int32 // the first of its edges
	part     int32 // a run's index in graph.blocks, or a map's in graph.maps
	kind     nodeKind
	indexed  bool // a path to its values has an index
}

// An edge is the number of a node, or one of these.
const (
	noNode       = -1 // the slot leads nowhere
	plainSlice   = -2 // a short slice of values without pointers, which has no node in mode scanDisjoint
	sharedTarget = -3 // a shared definition
	insideNode   = -4 // less a node's number: a pointer to one of that node's values
)

// A longRun is the longest run of a type that a scan for a copy has met so far.
// Pointers to its values, such as an entity's to another, need no nodes of their own.
type longRun struct {
	plan        *plan
	start, size uintptr
	node        int32
}

// A graph is what a scan of a state finds: its nodes breadth first from the
// root, and for every slot of every node in turn, the node that it leads to.
// The scan needs no stack, so a list may have any length.
type graph struct {
	*env
	nodes  []node
	edges  []int32
	maps   []mapEntries
	blocks []block
	order  []sortItem // the runs, by address

	rootNodes []int32 // the boxes that hold registered roots

	// memory, if set, is read in place of the live memory. copies then says, for each run, where.
	memory Memory
	copies []unsafe.Pointer
	// lenient takes what can be hashed but not encoded.
	lenient bool
	// onHeld, if set, sees what each interface holds.
	onHeld func(*plan)

	mode     scanMode
	scanning int32 // the node whose slots are being followed
	work     int64 // slots that may still be scanned

	coverage  coverage // in place of blocks and order, in mode scanDisjoint
	tallies   perPlan[tally]
	lastTally *tally

	longest [16]longRun // by the low bits of the plan's id
	index   nodeIndex
	sorter  sorter
	entries perPlan[slab]
	err     error
}

// A scanMode says what a scan is for.
type scanMode uint8

const (
	scanToEncode scanMode = iota // a slice's run ends at its length
	scanToCopy                   // a slice's run ends at its capacity
	scanDisjoint                 // as scanToCopy, but it makes no blocks, and fails if runs overlap
	scanToImage                  // what lies in a slice's capacity is followed too, and so is every key
)

// maxWork keeps edge numbers within an int32.
const maxWork = math.MaxInt32 + insideNode

var errTooMuchWork = errors.New("the state has too many references, counted once for each slice that covers them")

// scan finds all that the value at root leads to, and groups it into blocks.
func (g *graph) scan(root unsafe.Pointer, mode scanMode, work int64) error {
	previous := g.nodes
	g.nodes, g.edges, g.maps = g.nodes[:0], g.edges[:0], g.maps[:0]
	g.mode, g.work, g.err = mode, work, nil
	g.rootNodes = g.rootNodes[:0]
	g.copies = g.copies[:0]
	g.index.reset()
	clear(g.longest[:])
	for _, s := range g.entries.all {
		s.used = 0
	}
	if mode == scanDisjoint {
		g.coverage.reset()
		g.lastTally = g.tallies.get(g.root.base)
	}
	g.visit(nodeRun, root, g.root.base, g.root.repeat, g.root.repeat)
	if g.memory != nil {
		g.locateCopy(0, g.root.repeat)
	}
	for _, t := range g.tallies.all { // after the root, which needs no room
		t.count = 0
	}
	for i := 0; i < len(g.nodes) && g.err == nil; i++ {
		n := &g.nodes[i]
		n.edge = int32(len(g.edges))
		g.scanning = int32(i)
		if n.kind == nodeMap {
			g.scanMap(i)
		} else if n.plan.slots > 0 {
			g.scanNode(n.plan, g.data(int32(i)), n.len)
		}
	}
	if len(g.nodes) < len(previous) {
		clear(previous[len(g.nodes):]) // or they would keep dead objects alive
	}
	switch {
	case g.err != nil:
		return g.err
	case mode != scanDisjoint:
		return g.group()
	case !g.coverage.seal():
		return errOverlap
	}
	return nil
}

// refuse ends the scan because of the slot whose edge is the next to be added.
func (g *graph) refuse(r *refusal) {
	if g.err == nil {
		g.err = r.below(g.pathToEdge(len(g.edges)))
	}
}

func (g *graph) scanNode(p *plan, ptr unsafe.Pointer, n int) {
	g.work -= int64(n) * int64(p.slots)
	if g.work < 0 {
		g.err = errTooMuchWork
		return
	}
	g.scanValues(p, ptr, n)
}

func (g *graph) scanValues(p *plan, ptr unsafe.Pointer, n int) {
	if p.kind == kindPointer && n > 0 {
		g.scanPointers(p.elem, unsafe.Slice((*unsafe.Pointer)(ptr), n))
		return
	}
	if n >= minBulk && g.mode == scanDisjoint && p.ownsOnlyPlainSlices() {
		g.scanOwners(p, ptr, n)
		return
	}
	for i := range n {
		value := p.at(ptr, i)
		for j := range p.links {
			o := &p.links[j]
			slot := unsafe.Add(value, o.offset)
			edge := int32(noNode)
			switch o.code {
			case opPointer:
				if *(*unsafe.Pointer)(slot) != nil {
					g.scanPointers(o.plan.elem, unsafe.Slice((*unsafe.Pointer)(slot), 1))
					continue
				}
			case opSlice:
				edge = g.visitSlice(o.plan.elem, (*sliceHeader)(slot))
			case opMap:
				edge = g.visitMap(o.plan, *(*unsafe.Pointer)(slot))
			case opOpaque:
				g.scanOpaque(o.plan, slot)
			case opSelfView:
				g.scanSelfView(o.plan, slot)
			case opRoots:
				edge = g.scanRoots(o.plan, slot)
			case opInterface:
				g.scanInterface(o.plan, slot)
				continue
			case opArray:
				g.scanValues(o.plan, slot, o.n)
				continue
			default:
				continue
			}
			g.edges = append(g.edges, edge)
		}
	}
}

func (g *graph) scanPointers(elem *plan, pointers []unsafe.Pointer) {
	base, repeat, l := elem.base, elem.repeat, &g.longest[elem.id&15]
	for _, to := range pointers {
		var edge int32
		switch {
		case to == nil || elem.size == 0:
			edge = noNode
		case uintptr(to)-l.start < l.size && l.plan == elem:
			edge = insideNode - l.node
		case elem.sharable && g.isShared(elem, to, 1):
			edge = sharedTarget
		default:
			edge = g.visit(nodeRun, to, base, repeat, repeat)
			if g.memory != nil {
				g.locateCopy(edge, repeat)
			}
		}
		g.edges = append(g.edges, edge)
	}
}

// scanInterface adds the one edge of an interface.
func (g *graph) scanInterface(p *plan, slot unsafe.Pointer) {
	edge := int32(noNode)
	held, value, err := g.held(p, slot)
	if held != nil && g.onHeld != nil {
		g.onHeld(held)
	}
	if err == nil && g.mode == scanToImage {
		if reason := g.checkHeld(p, held); reason != nil {
			err = &refusal{"", reason}
		}
	}
	switch {
	case err != nil:
		g.refuse(err)
	case held == nil || !held.has(needsWalk):
	case !held.direct || held.slots > 1:
		edge = g.visit(nodeBox, value, held, 1, 1)
	case held.slots == 1:
		g.scanValues(held, value, 1)
		return
	}
	g.edges = append(g.edges, edge)
}

// scanMap adds the edges of a map's values and then, if they have no order, of its keys.
func (g *graph) scanMap(i int) {
	p := g.nodes[i].plan
	e := g.entriesOf(p, g.nodes[i].ptr)
	if err := g.checkKeys(p.key, e.keys, e.len, 0); err != nil {
		if !g.lenient {
			g.err = err.below(g.pathToNode(i) + "[key]")
			return
		}
		e.unordered = true
	}
	g.nodes[i].part = int32(len(g.maps))
	g.maps = append(g.maps, e)
	if p.elem.slots > 0 {
		g.scanNode(p.elem, e.values, e.len)
	}
	if p.key.slots > 0 && (e.unordered || g.onHeld != nil || g.mode == scanToImage) {
		g.scanNode(p.key, e.keys, e.len)
	}
}

func (g *graph) entriesOf(p *plan, m unsafe.Pointer) (e mapEntries) {
	if g.memory != nil {
		e.keys, e.values, e.len = g.memory.Entries(m)
		return e
	}
	e.len = g.mapValue(p, m).Len()
	e.keys = g.entries.get(p.key).take(p.key, e.len)
	e.values = g.entries.get(p.elem).take(p.elem, e.len)
	g.readMap(p, m, e)
	return e
}

func (g *graph) visitSlice(elem *plan, s *sliceHeader) int32 {
	length, capacity := s.len*elem.repeat, s.cap*elem.repeat
	if g.mode == scanToEncode {
		capacity = length
	}
	if capacity == 0 || elem.size == 0 {
		return noNode
	}
	if elem.sharable && g.isShared(elem, s.data, s.len) {
		return sharedTarget
	}
	if elem.onlyShared != nil { // an empty slice, whose spare room cannot be copied
		return sharedTarget
	}
	if g.mode == scanToImage {
		if s.len == 0 && g.hasShared(elem, s.data, 1) {
			return sharedTarget
		}
		length = capacity
	}
	if g.mode == scanDisjoint && !elem.has(hasPointers|needsWalk) && uintptr(s.len)*elem.size < pageSize {
		g.cover(s.data, elem.base, capacity)
		return plainSlice
	}
	if g.mode == scanToCopy && elem.slots == 0 {
		// It leads nowhere, so meeting it twice is harmless: the two will overlap.
		return g.add(nodeRun, s.data, elem.base, length, capacity)
	}
	i := g.visit(nodeRun, s.data, elem.base, length, capacity)
	g.nodes[i].indexed = true
	if g.memory != nil {
		g.locateCopy(i, s.cap*elem.repeat)
	}
	return i
}

// visit returns the number of a node, which it adds if it is new.
func (g *graph) visit(kind nodeKind, ptr unsafe.Pointer, p *plan, length, capacity int) int32 {
	x := &g.index
	hash := hashNode(uintptr(ptr), length, capacity)
	for at := x.home(hash); ; at = x.after(at) {
		c := &x.buckets[at]
		if c.node == 0 {
			i := g.add(kind, ptr, p, length, capacity)
			*c = bucket{hash, i + 1}
			x.count++
			if x.isCrowded() {
				x.grow()
			}
			return i
		}
		if c.hash == hash && g.nodes[c.node-1].is(kind, ptr, p, length, capacity) {
			return c.node - 1
		}
	}
}

func (g *graph) add(kind nodeKind, ptr unsafe.Pointer, p *plan, length, capacity int) int32 {
	if g.mode == scanDisjoint && kind == nodeRun {
		g.cover(ptr, p, capacity)
	}
	i := len(g.nodes)
	if length > 1 && (g.mode == scanToCopy || g.mode == scanDisjoint) {
		if l, size := &g.longest[p.id&15], uintptr(length)*p.size; size > l.size {
			*l = longRun{p, uintptr(ptr), size, int32(i)}
		}
	}
	if i == cap(g.nodes) {
		g.nodes = append(g.nodes, node{})
	}
	g.nodes = g.nodes[:i+1]
	n := &g.nodes[i] // field by field, which is much faster than from a temporary
	n.ptr, n.plan, n.len, n.cap, n.edge, n.kind, n.indexed = ptr, p, length, capacity, -1, kind, capacity > 1
	return int32(i)
}

func (n *node) is(kind nodeKind, ptr unsafe.Pointer, p *plan, length, capacity int) bool {
	return n.ptr == ptr && n.plan == p && n.len == length && n.cap == capacity && n.kind == kind
}

// find returns the number of a node, or noNode.
func (g *graph) find(kind nodeKind, ptr unsafe.Pointer, p *plan, length int) int32 {
	x := &g.index
	hash := hashNode(uintptr(ptr), length, length)
	for at := x.home(hash); ; at = x.after(at) {
		if c := x.buckets[at]; c.node == 0 || c.hash == hash && g.nodes[c.node-1].is(kind, ptr, p, length, length) {
			return c.node - 1
		}
	}
}
