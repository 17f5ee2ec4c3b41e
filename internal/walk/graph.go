package walk

import (
	"errors"
	"math"
	"reflect"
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

// mapEntries is the contents of a map, laid out as two runs.
type mapEntries struct {
	keys, values unsafe.Pointer
	len          int
}

// noNode is the edge of a slot that leads nowhere.
const noNode = -1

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

	withCapacity bool  // whether a slice's run reaches to its capacity
	work         int64 // slots that may still be scanned

	index   nodeIndex
	sorter  sorter
	entries perPlan[slab]
	iter    reflect.MapIter
	err     error
}

// maxWork keeps edge numbers within an int32.
const maxWork = math.MaxInt32

var errTooMuchWork = errors.New("the state has too many references, counted once for each slice that covers them")

// scan finds all that the value at root leads to, and groups it into blocks.
func (g *graph) scan(root unsafe.Pointer, withCapacity bool, work int64) error {
	previous := g.nodes
	g.nodes, g.edges, g.maps = g.nodes[:0], g.edges[:0], g.maps[:0]
	g.withCapacity, g.work, g.err = withCapacity, work, nil
	g.index.reset(len(previous))
	for _, s := range g.entries.all {
		s.used = 0
	}
	g.visit(nodeRun, root, g.root.base, g.root.repeat, g.root.repeat)
	for i := 0; i < len(g.nodes) && g.err == nil; i++ {
		n := &g.nodes[i]
		n.edge = int32(len(g.edges))
		if n.kind == nodeMap {
			g.scanMap(i)
		} else if n.plan.slots > 0 {
			g.scanNode(n.plan, n.ptr, n.len)
		}
	}
	if len(g.nodes) < len(previous) {
		clear(previous[len(g.nodes):]) // or they would keep dead objects alive
	}
	if g.err != nil {
		return g.err
	}
	return g.group()
}

func (g *graph) scanNode(p *plan, ptr unsafe.Pointer, n int) {
	if g.work -= int64(n) * int64(p.slots); g.work < 0 {
		g.err = errTooMuchWork
		return
	}
	g.scanValues(p, ptr, n)
}

func (g *graph) scanValues(p *plan, ptr unsafe.Pointer, n int) {
	for i := range n {
		value := p.at(ptr, i)
		for j := range p.links {
			o := &p.links[j]
			slot := unsafe.Add(value, o.offset)
			edge := int32(noNode)
			switch o.code {
			case opPointer:
				if to, elem := *(*unsafe.Pointer)(slot), o.plan.elem; to != nil && elem.size > 0 {
					edge = g.visit(nodeRun, to, elem.base, elem.repeat, elem.repeat)
				}
			case opSlice:
				s, elem := *(*sliceHeader)(slot), o.plan.elem
				if !g.withCapacity {
					s.cap = s.len
				}
				if s.cap > 0 && elem.size > 0 {
					edge = g.visit(nodeRun, s.data, elem.base, s.len*elem.repeat, s.cap*elem.repeat)
					g.nodes[edge].indexed = true
				}
			case opMap:
				if m := *(*unsafe.Pointer)(slot); m != nil {
					edge = g.visit(nodeMap, m, o.plan.layout, 1, 1)
				}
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

// scanInterface adds the one edge of an interface.
func (g *graph) scanInterface(p *plan, slot unsafe.Pointer) {
	edge := int32(noNode)
	held, value, err := g.held(p, slot)
	switch {
	case err != nil:
		if g.err == nil {
			g.err = err.below(g.pathToEdge(len(g.edges)))
		}
	case held == nil || !held.has(needsWalk):
	case !held.direct:
		edge = g.visit(nodeBox, value, held, 1, 1)
	case held.slots == 1:
		g.scanValues(held, value, 1)
		return
	}
	g.edges = append(g.edges, edge)
}

func (g *graph) scanMap(i int) {
	p := g.nodes[i].plan
	m := g.mapValue(p, g.nodes[i].ptr)
	n := m.Len()
	e := mapEntries{g.entries.get(p.key).take(p.key, n), g.entries.get(p.elem).take(p.elem, n), n}
	keys, values := g.window(0, p.key, e.keys, n), g.window(1, p.elem, e.values, n)
	g.iter.Reset(m)
	for j := 0; j < n && g.iter.Next(); j++ {
		keys.Index(j).SetIterKey(&g.iter)
		values.Index(j).SetIterValue(&g.iter)
	}
	g.iter.Reset(reflect.Value{})
	g.nodes[i].part = int32(len(g.maps))
	g.maps = append(g.maps, e)
	if p.key.slots > 0 {
		if err := g.checkKeys(p.key, e.keys, n, 0); err != nil {
			g.err = err.below(g.pathToNode(i) + "[key]")
			return
		}
	}
	if p.elem.slots > 0 {
		g.scanNode(p.elem, e.values, n)
	}
}

// visit returns the number of a node, which it adds if it is new.
func (g *graph) visit(kind nodeKind, ptr unsafe.Pointer, p *plan, length, capacity int) int32 {
	cell := g.cell(kind, ptr, p, length, capacity)
	if *cell != 0 {
		return *cell - 1
	}
	g.nodes = append(g.nodes, node{ptr: ptr, plan: p, len: length, cap: capacity, edge: -1, kind: kind, indexed: capacity > 1})
	*cell = int32(len(g.nodes))
	if 2*len(g.nodes) > len(g.index.cells) {
		g.reindex()
	}
	return int32(len(g.nodes) - 1)
}

// find returns the number of a node, or noNode.
func (g *graph) find(kind nodeKind, ptr unsafe.Pointer, p *plan, length int) int32 {
	return *g.cell(kind, ptr, p, length, length) - 1
}
