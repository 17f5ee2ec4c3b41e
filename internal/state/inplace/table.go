package inplace

import (
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// A table is the shadow of a map: its entries, as two runs. An entry keeps its
// place from save to save, so that the log holds only what changed. The table's
// own fields are logged too. What lies between len and cap is zero.
type table struct {
	keys, values unsafe.Pointer
	len, cap     int
}

func (o *object) table() *table { return (*table)(o.shadow) }

// entryTools reads and writes the maps of one type without allocating.
type entryTools struct {
	key, value *layout
	// plainKey and plainValue cover every byte. Keys are saved and matched so.
	plainKey, plainValue *layout

	ptr    unsafe.Pointer
	handle reflect.Value // the map that ptr is
	iter   reflect.MapIter
	// keys and values hold the entries of a live map, and image the values that it is to have.
	keys, values, image scratch
	zeroKey, zeroValue  unsafe.Pointer
}

// scratch is a run of values that package reflect can see.
type scratch struct {
	layout *layout
	header sliceHeader
	slice  reflect.Value
}

// resize makes room for n zero values. It lets go of the old ones.
func (s *scratch) resize(n int) {
	if !s.slice.IsValid() {
		s.slice = reflect.NewAt(reflect.SliceOf(s.layout.typ), unsafe.Pointer(&s.header)).Elem()
	}
	s.slice.Clear()
	if n > s.header.cap {
		s.header = sliceHeader{data: s.layout.allocate(2 * n), cap: 2 * n}
	}
	s.header.len = n
}

func (s *scratch) at(i int) unsafe.Pointer { return s.layout.at(s.header.data, i) }

func (ls *layouts) newEntryTools(key, value reflect.Type) *entryTools {
	e := &entryTools{key: ls.of(key), value: ls.of(value), plainKey: ls.plainOf(key), plainValue: ls.plainOf(value)}
	e.keys.layout = e.key
	e.values.layout = e.value
	e.image.layout = e.value
	e.zeroKey = e.key.allocate(1)
	e.zeroValue = e.value.allocate(1)
	return e
}

// prepare gives the layout of a map, or of a struct with roots, its tools.
func (ls *layouts) prepare(l *layout) {
	switch {
	case l.entries != nil:
	case l.typ.Kind() == reflect.Map:
		l.entries = ls.newEntryTools(l.typ.Key(), l.typ.Elem())
		l.entries.handle = reflect.NewAt(l.typ, unsafe.Pointer(&l.entries.ptr)).Elem()
	default:
		l.entries = ls.newEntryTools(reflect.TypeFor[any](), reflect.TypeFor[struct{}]())
	}
}

// read copies the entries of the map m into the scratch, and returns their number.
func (e *entryTools) read(m unsafe.Pointer) int {
	e.ptr = m
	n := e.handle.Len()
	e.keys.resize(n)
	e.values.resize(n)
	e.iter.Reset(e.handle)
	for i := 0; i < n && e.iter.Next(); i++ {
		e.keys.slice.Index(i).SetIterKey(&e.iter)
		e.values.slice.Index(i).SetIterValue(&e.iter)
	}
	e.iter.Reset(reflect.Value{})
	return n
}

// release lets go of all that belongs to the game.
func (e *entryTools) release() {
	e.ptr = nil
	e.keys.resize(0)
	e.values.resize(0)
	e.image.resize(0)
}

// A matcher pairs a live map's entries with those of its table, by the bytes of their keys.
type matcher struct {
	buckets []int32 // an open-addressed index of the table: a place plus one
	// entryAt is, for each place in the table, the live entry that belongs there, or -1.
	entryAt   []int32
	unmatched []int32 // the other live entries
}

func (m *matcher) match(t *table, e *entryTools, n int) {
	size, mask := e.key.size, uint64(1)<<bits.Len(uint(2*t.len))-1
	m.buckets = append(m.buckets[:0], make([]int32, mask+1)...)
	m.entryAt = m.entryAt[:0]
	m.unmatched = m.unmatched[:0]
	for place := range t.len {
		at := xxhash.Sum64(bytesAt(e.key.at(t.keys, place), size))
		for m.buckets[at&mask] != 0 {
			at++
		}
		m.buckets[at&mask] = int32(place + 1)
		m.entryAt = append(m.entryAt, -1)
	}
	for entry := range n {
		if place := m.placeOf(t, e, entry); place >= 0 {
			m.entryAt[place] = int32(entry)
		} else {
			m.unmatched = append(m.unmatched, int32(entry))
		}
	}
}

// placeOf returns a free place that has a live entry's key, or -1. A NaN may be
// the key of many entries, so it prefers a place that has the entry's value too.
func (m *matcher) placeOf(t *table, e *entryTools, entry int) int {
	key, mask, found := e.keys.at(entry), uint64(len(m.buckets)-1), -1
	for at := xxhash.Sum64(bytesAt(key, e.key.size)); m.buckets[at&mask] != 0; at++ {
		place := int(m.buckets[at&mask]) - 1
		if m.entryAt[place] >= 0 || !equal(key, e.key.at(t.keys, place), e.key.size) {
			continue
		}
		if equal(e.values.at(entry), e.value.at(t.values, place), e.value.size) {
			return place
		}
		found = place
	}
	return found
}

// arrange gives each of n live entries one of the first n places, and moves as few as it can.
func (m *matcher) arrange(n int) {
	for _, entry := range m.entryAt[min(n, len(m.entryAt)):] {
		if entry >= 0 {
			m.unmatched = append(m.unmatched, entry)
		}
	}
	for len(m.entryAt) < n {
		m.entryAt = append(m.entryAt, -1)
	}
	homeless := m.unmatched
	for place := range n {
		if m.entryAt[place] < 0 {
			m.entryAt[place] = homeless[0]
			homeless = homeless[1:]
		}
	}
}

func (c *copier) recordMap(o *object) {
	t, e := o.table(), o.layout.entries
	n := e.read(o.live)
	c.matcher.match(t, e, n)
	c.matcher.arrange(n)
	c.resizeTable(o, n)
	for place, entry := range c.matcher.entryAt[:n] {
		if key, saved := e.keys.at(int(entry)), e.key.at(t.keys, place); !equal(saved, key, e.key.size) {
			c.values(e.plainKey, saved, key, 1)
			c.moved = c.moved || e.key.edges > 0
		}
		c.values(e.value, e.value.at(t.values, place), e.values.at(int(entry)), 1)
	}
	e.release()
}

// recordRoots makes a table hold what a registered function has named.
func (c *copier) recordRoots(o *object, roots []any) {
	c.resizeTable(o, len(roots))
	c.values(o.layout.entries.plainKey, o.table().keys, unsafe.Pointer(unsafe.SliceData(roots)), len(roots))
}

func (c *copier) resizeTable(o *object, n int) {
	t, e := o.table(), o.layout.entries
	c.owner = o
	if n == t.len {
		return
	}
	for place := n; place < t.len; place++ {
		c.values(e.plainKey, e.key.at(t.keys, place), e.zeroKey, 1)
		c.values(e.plainValue, e.value.at(t.values, place), e.zeroValue, 1)
	}
	next := *t
	next.len = n
	if n > t.cap {
		next.cap = max(n, 2*t.cap)
		next.keys = c.enlarged(e.plainKey, t.keys, t.len, next.cap)
		next.values = c.enlarged(e.plainValue, t.values, t.len, next.cap)
		c.pointer(&t.keys, &next.keys, false)
		c.pointer(&t.values, &next.values, false)
	}
	c.stretch(unsafe.Pointer(&t.len), unsafe.Pointer(&next.len), 2*wordSize)
	c.moved = c.moved || e.key.edges+e.value.edges > 0
}

// enlarged returns a copy of n values, with room for more.
func (c *copier) enlarged(l *layout, ptr unsafe.Pointer, n, room int) unsafe.Pointer {
	larger, was := l.allocate(room), c.action
	c.action = fill
	c.values(l, larger, ptr, n)
	c.action = was
	return larger
}

// restoreMap fills a map anew if any entry differs. A value keeps its local
// fields if its key is still there.
func (c *copier) restoreMap(o *object) {
	t, e := o.table(), o.layout.entries
	n := e.read(o.live)
	c.matcher.match(t, e, n)
	c.differed = false
	e.image.resize(t.len)
	for place, entry := range c.matcher.entryAt {
		if entry >= 0 {
			e.image.slice.Index(place).Set(e.values.slice.Index(int(entry)))
		}
		c.restore(e.value, e.value.at(t.values, place), e.image.at(place), 1)
	}
	if c.differed || n != t.len || len(c.matcher.unmatched) > 0 {
		e.keys.resize(t.len)
		c.restore(e.plainKey, t.keys, e.keys.header.data, t.len)
		e.handle.Clear()
		for place := range t.len {
			e.handle.SetMapIndex(e.keys.slice.Index(place), e.image.slice.Index(place))
		}
	}
	e.release()
}
