package inplace_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
)

// A node has a field of each kind that the saver treats in its own way.
type node struct {
	Small  int8
	Number int64
	Text   string
	Odd    [3]byte

	Leaf   *leaf
	Next   *node
	Inner  *int64 // into another node
	Links  [2]*node
	Nodes  []*node
	Values []value
	Bytes  []byte
	ByName map[string]*node
	ByNode map[*node]value
	ByReal map[float64]int8
	Held   any
	Action func() int64
	Atomic atomic.Pointer[node]
	Big    big.Int

	lock  sync.Mutex
	Local int64 `rollback:"-"`
}

// A leaf is small and plain, so it is saved word by word.
type leaf struct {
	A, B  int32
	Row   [4]int
	Text  string
	Bytes []byte
	To    [2]*node
}

type value struct {
	N  int16
	To *node
}

// A mutator changes a graph at random. It remembers every node, reached or not.
type mutator struct {
	*rand.Rand
	root *node
	all  []*node
}

func newMutator(seed uint64) *mutator {
	m := &mutator{Rand: rand.New(rand.NewPCG(seed, 1)), root: new(node)}
	m.all = []*node{m.root}
	return m
}

// pick returns an old node, which may be one that the state has dropped, or a new one, or nil.
func (m *mutator) pick() *node {
	switch m.IntN(6) {
	case 0:
		return nil
	case 1:
		m.all = append(m.all, &node{Number: m.Int64()})
		return m.all[len(m.all)-1]
	}
	return m.old()
}

func (m *mutator) old() *node {
	if m.IntN(3) == 0 {
		return m.root
	}
	return m.all[m.IntN(len(m.all))]
}

// resliced appends to s, cuts it at either end, or replaces an element.
func resliced[E any](m *mutator, s []E, element E) []E {
	switch m.IntN(7) {
	case 0:
		return s[min(1, len(s)):]
	case 1:
		return s[:m.IntN(cap(s)+1)]
	case 2:
		end := m.IntN(len(s) + 1)
		return s[m.IntN(end+1):end:end]
	case 3:
		if len(s) > 0 {
			s[m.IntN(len(s))] = element
		}
		return s
	}
	return append(s, element)
}

// edited sets or deletes an entry, or clears the map.
func edited[K comparable, V any](m *mutator, table map[K]V, key K, v V) map[K]V {
	switch roll := m.IntN(20); {
	case table == nil:
		return map[K]V{}
	case roll == 0:
		clear(table)
	case roll < 7:
		delete(table, key)
	default:
		table[key] = v
	}
	return table
}

func (m *mutator) mutateLeaf(l *leaf, v value) {
	if l == nil {
		return
	}
	switch m.IntN(4) {
	case 0:
		l.B += int32(v.N)
		for i := m.IntN(4); i < len(l.Row); i++ {
			l.Row[i]++
		}
	case 1:
		l.Text = strconv.Itoa(int(v.N))
	case 2:
		l.Bytes = resliced(m, l.Bytes, byte(v.N))
	default:
		l.To[m.IntN(2)] = v.To
	}
}

func (m *mutator) mutate() {
	n, other := m.old(), m.old()
	v := value{int16(m.Int32()), m.pick()}
	changes := []func(){
		func() { n.Small++ },
		func() { n.Number = m.Int64() },
		func() { n.Text = strconv.Itoa(m.IntN(100)) },
		func() { n.Odd[m.IntN(3)]++ },
		func() { n.Local++ },
		func() { n.Next = v.To },
		func() { n.Leaf = []*leaf{nil, {}, other.Leaf}[m.IntN(3)] },
		func() { m.mutateLeaf(n.Leaf, v) },
		func() { m.mutateLeaf(n.Leaf, v) },
		func() { n.Inner = &other.Number },
		func() { n.Links[m.IntN(2)] = v.To },
		func() { n.Nodes = resliced(m, n.Nodes, v.To) },
		func() { n.Nodes = resliced(m, other.Nodes, v.To) },
		func() { n.Nodes = other.Links[m.IntN(2):] },
		func() { n.Values = resliced(m, n.Values, v) },
		func() { n.Values = resliced(m, other.Values, v) },
		func() { n.Bytes = resliced(m, n.Bytes, byte(v.N)) },
		func() { n.Bytes = append(other.Bytes, make([]byte, m.IntN(100))...) }, //nolint:gocritic // They are to share an array.
		func() { n.ByName = edited(m, n.ByName, strconv.Itoa(m.IntN(12)), v.To) },
		func() { n.ByName = other.ByName },
		func() { n.ByNode = edited(m, n.ByNode, other, v) },
		func() {
			n.ByReal = edited(m, n.ByReal, []float64{0, math.Copysign(0, -1), 1, math.NaN()}[m.IntN(4)], int8(v.N))
		},
		func() { n.Held = []any{nil, v, v.To, v.N, other.Nodes, other.ByName}[m.IntN(6)] },
		func() { n.Action = []func() int64{nil, func() int64 { return int64(v.N) }}[m.IntN(2)] },
		func() { n.Atomic.Store(v.To) },
		func() { n.Big.Add(n.Big.Lsh(&n.Big, 3), big.NewInt(int64(v.N))) },
		func() {
			n.lock.Lock()
			defer n.lock.Unlock()
			n.Small--
		},
	}
	changes[m.IntN(len(changes))]()
}
