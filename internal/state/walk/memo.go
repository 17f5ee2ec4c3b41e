package walk

import (
	"iter"
	"slices"
	"sort"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/state/rules"
)

// Finding and numbering a state's blocks is most of a checksum's time. So while no reference changes in a
// state that is saved in place, its graph and its encoding are kept, and only the blocks and maps that have
// changed are written again. One that then mentions other nodes than it did, or has another size, ends that.

const (
	// minMemoNodes is the size of graph from which that pays.
	minMemoNodes = 32
	// maxMemoBytes is, for each node, the most encoding that is worth keeping. Long runs of bytes are hashed faster where they lie.
	maxMemoBytes = 1 << 10
)

// A memo is the encoding of the last state that was hashed.
type memo struct {
	graph   graph
	encoder *encoder
	// ticket is that of the last call of Changes. pays is set if the last state that was walked is worth keeping, and kept if it is.
	ticket     uint64
	pays, kept bool

	text []byte
	// parts has where each block or map begins, by its number, and then the end.
	parts []memoPart
	// trail is the node of each reference in text.
	trail []int32

	// While rewriting is set, at is how far trail and the numbers have been gone through again.
	rewriting bool
	at        memoPart
	stale     []int32 // scratch: numbers
	scratch   []byte
}

// A memoPart counts what comes before a block or map.
type memoPart struct{ text, trail, mentioned int32 }

// hashView is hash for a state that is read through a Memory.
func (e *engine) hashView(root unsafe.Pointer, memory Memory) (uint64, error) {
	m := &e.memo
	changed, ticket, same := memory.Changes(m.ticket)
	m.ticket = ticket
	m.graph.memory = memory
	m.kept = same && (m.kept && m.update(root, changed) || m.pays && m.keep(e, root))
	if m.kept {
		return xxhash.Sum64(m.text), nil
	}
	m.graph.forgetMemory()
	e.source.memory = memory
	defer e.source.forgetMemory()
	sum, err := e.hash(root)
	nodes := len(e.source.nodes)
	m.pays = err == nil && nodes >= minMemoNodes && e.encoder.flushed/nodes <= maxMemoBytes && e.source.isRegular()
	return sum, err
}

// isRegular reports whether every block and map has a number, and no two blocks overlap.
func (g *graph) isRegular() bool {
	for i := 1; i < len(g.blocks); i++ {
		if g.blocks[i].start() < g.blocks[i-1].end() {
			return false
		}
	}
	return !g.hasUnordered()
}

// keep encodes all of a state, and reports whether that can be updated later.
func (m *memo) keep(e *engine, root unsafe.Pointer) bool {
	if m.encoder == nil {
		m.encoder = e.newEncoder(&m.graph)
		m.encoder.memo = m
	}
	m.kept = false // also if a codec panics
	m.rewriting = false
	m.parts = m.parts[:0]
	m.trail = m.trail[:0]
	text, err := m.encoder.encode(m.text[:0], root, false, maxWork)
	m.text = text
	return err == nil && m.graph.isRegular()
}

// begin notes that the next block or map is about to be written, or that the last has been.
func (m *memo) begin() {
	e := m.encoder
	m.parts = append(m.parts, memoPart{int32(len(e.buf)), int32(len(m.trail)), int32(len(e.queue))})
}

// mentionAgain is the encoder's mention while a part is rewritten.
func (m *memo) mentionAgain(node int32) (number int, isNew bool) {
	e := m.encoder
	if int(m.at.trail) == len(m.trail) || m.trail[m.at.trail] != node {
		e.failure = errChanged
		return 0, false
	}
	m.at.trail++
	entry := *e.numberOf(&e.nodes[node])
	isNew = entry > m.at.mentioned
	if isNew {
		m.at.mentioned++
	}
	return int(entry - 1), isNew
}

// update rewrites the parts that lie in changed memory, and reports whether text is then the state's encoding.
func (m *memo) update(root unsafe.Pointer, changed []rules.Extent) bool {
	m.kept = false // also if a codec panics
	m.rewriting = true
	m.stale = m.stale[:0]
	for _, extent := range changed {
		m.noteStale(extent)
	}
	slices.Sort(m.stale)
	for _, s := range m.graph.entries.all {
		s.used = 0
	}
	return !slices.ContainsFunc(slices.Compact(m.stale), func(number int32) bool { return !m.rewrite(root, int(number)) })
}

func (m *memo) noteStale(extent rules.Extent) {
	g, numbers := &m.graph, m.encoder.numbers
	if extent.IsMap {
		for i := range g.mapsAt(extent.Start) {
			m.stale = append(m.stale, numbers[g.partOf(&g.nodes[i])]-1)
		}
		return
	}
	i := sort.Search(len(g.blocks), func(i int) bool { return g.blocks[i].end() > extent.Start })
	for ; i < len(g.blocks) && g.blocks[i].start() < extent.End; i++ {
		m.stale = append(m.stale, numbers[i]-1)
	}
}

func (m *memo) rewrite(root unsafe.Pointer, number int) bool {
	e := m.encoder
	if number < 0 {
		return false
	}
	if n := &e.nodes[e.queue[number]]; n.kind == nodeMap {
		entries := e.entriesOf(n.plan, n.ptr)
		if entries.len != e.maps[n.part].len { // which is written where the map is first mentioned
			return false
		}
		e.maps[n.part] = entries
	}
	from, to := m.parts[number], m.parts[number+1]
	m.at = from
	e.start(m.scratch[:0], false)
	if number == 0 {
		e.values(e.root, e.rootData(root), 1)
	} else {
		e.part(number)
	}
	m.scratch = e.buf
	if e.failure != nil || m.at.trail != to.trail || len(m.scratch) != int(to.text-from.text) {
		return false
	}
	copy(m.text[from.text:], m.scratch)
	return true
}

// mapsAt yields the nodes of the map with an address.
func (g *graph) mapsAt(address uintptr) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		x := &g.index
		for at := x.home(hashNode(address, 1, 1)); x.buckets[at].node != 0; at = x.after(at) {
			i := x.buckets[at].node - 1
			if n := &g.nodes[i]; n.kind == nodeMap && uintptr(n.ptr) == address && !yield(i) {
				return
			}
		}
	}
}
