package inplace

import (
	"reflect"
	"unsafe"
)

// A table is the shadow of a map: its entries, as two runs. An entry keeps its
// place from save to save, so that the log holds only what changed. The table's
// own fields are logged too. What lies between len and cap is zero.
type table struct {
	keys, values unsafe.Pointer
	len, cap     int
	// places is, for each slot of the live map, where its entry was last found. It is only a guess, and is not logged.
	places []int32
	// edges is those of the values, and then of the keys.
	edges []*object
}

func (t *table) remember(live entry) {
	if int(live.slot) < len(t.places) {
		t.places[live.slot] = live.place
	}
}

func (o *object) table() *table { return (*table)(o.shadow) }

// entryTools reads and writes the maps of one type without allocating.
type entryTools struct {
	key, value *layout
	// plainKey and plainValue cover every byte. Keys are saved and matched so.
	plainKey, plainValue *layout

	// shape is nil unless the entries can be read where they lie.
	shape *groupShape

	ptr    unsafe.Pointer
	handle reflect.Value // the map that ptr is
	iter   reflect.MapIter
	// keys and values hold the entries of a live map, if it has no shape. newKeys and image hold those that are to be written.
	keys, values, newKeys, image scratch
	zeroKey, zeroValue           unsafe.Pointer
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
	if s.header.len > 0 {
		s.slice.Clear()
	}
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
	e.newKeys.layout = e.key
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
		l.entries.shape = groupShapeOf(l.typ)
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
	if e.ptr == nil {
		return
	}
	e.ptr = nil
	e.keys.resize(0)
	e.values.resize(0)
	e.newKeys.resize(0)
	e.image.resize(0)
}

func (c *copier) recordMap(o *object) {
	t, e, x := o.table(), o.layout.entries, &c.matcher
	n := x.match(t, e, o.live)
	c.owner = o
	for _, live := range x.changed {
		c.values(e.value, e.value.at(t.values, int(live.place)), live.value, 1)
	}
	if x.keysDiffer() {
		c.recordKeys(o, n)
	}
	x.release()
	e.release()
}

// recordKeys gives each of a live map's n entries one of the first n places, and moves as few as it can.
func (c *copier) recordKeys(o *object, n int) {
	t, e, x := o.table(), o.layout.entries, &c.matcher
	for place := n; place < t.len; place++ {
		if slot := x.slotAt[place]; slot != 0 {
			x.added = append(x.added, entry{key: e.key.at(t.keys, place), value: e.value.at(t.values, place), slot: slot - 1})
		}
	}
	for place := t.len; place < n; place++ {
		x.removed = append(x.removed, int32(place))
	}
	c.resizeTable(o, max(n, t.len))
	for i, homeless := range x.added {
		homeless.place = x.removed[i]
		t.remember(homeless)
		c.values(e.plainKey, e.key.at(t.keys, int(homeless.place)), homeless.key, 1)
		c.values(e.value, e.value.at(t.values, int(homeless.place)), homeless.value, 1)
	}
	c.resizeTable(o, n)
	if e.key.edges > 0 {
		c.move()
	}
}

// recordRoots makes a table hold what a registered function has named.
func (c *copier) recordRoots(o *object, roots []any) {
	c.resizeTable(o, len(roots))
	c.move()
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
	if e.key.edges+e.value.edges > 0 {
		c.move()
	}
}

// enlarged returns a copy of n values, with room for more.
func (c *copier) enlarged(l *layout, ptr unsafe.Pointer, n, room int) unsafe.Pointer {
	larger := l.allocate(room)
	c.assign(l, larger, ptr, n)
	return larger
}

// assign copies n values of a plain layout, and logs nothing.
func (c *copier) assign(l *layout, to, from unsafe.Pointer, n int) {
	was := c.action
	c.action = fill
	c.values(l, to, from, n)
	c.action = was
}

// restoreMap gives a map the entries of its table. A value keeps its local fields if its key is still there.
func (c *copier) restoreMap(o *object) {
	t, e, x := o.table(), o.layout.entries, &c.matcher
	x.match(t, e, o.live)
	c.differed = false
	c.restoreValues(o)
	if e.shape != nil && x.keysDiffer() {
		c.restoreKeys(o)
		x.match(t, e, o.live)
	}
	// A key that does not equal itself cannot be deleted, and without a shape the values above were copies.
	if x.keysDiffer() || e.shape == nil && c.differed {
		c.refill(o)
	}
	x.release()
	e.release()
}

func (c *copier) restoreValues(o *object) {
	t, e := o.table(), o.layout.entries
	for _, live := range c.matcher.changed {
		c.restore(e.value, e.value.at(t.values, int(live.place)), live.value, 1)
	}
}

// restoreKeys deletes the entries that were added, and puts back those that were removed.
func (c *copier) restoreKeys(o *object) {
	t, e, x := o.table(), o.layout.entries, &c.matcher
	e.ptr = o.live
	e.newKeys.resize(len(x.added))
	for i, live := range x.added {
		c.assign(e.plainKey, e.newKeys.at(i), live.key, 1)
	}
	for i := range x.added {
		e.handle.SetMapIndex(e.newKeys.slice.Index(i), reflect.Value{})
	}
	for _, place := range x.removed {
		e.newKeys.resize(1)
		e.image.resize(1)
		c.assign(e.plainKey, e.newKeys.at(0), e.key.at(t.keys, int(place)), 1)
		c.restore(e.value, e.value.at(t.values, int(place)), e.image.at(0), 1)
		e.handle.SetMapIndex(e.newKeys.slice.Index(0), e.image.slice.Index(0))
	}
}

// refill empties a map that has just been matched, and fills it anew.
func (c *copier) refill(o *object) {
	t, e := o.table(), o.layout.entries
	e.ptr = o.live
	e.newKeys.resize(t.len)
	e.image.resize(t.len)
	for _, live := range c.matcher.changed {
		c.assign(e.plainValue, e.image.at(int(live.place)), live.value, 1)
	}
	c.assign(e.plainKey, e.newKeys.header.data, t.keys, t.len)
	c.restore(e.value, t.values, e.image.header.data, t.len)
	e.handle.Clear()
	for place := range t.len {
		e.handle.SetMapIndex(e.newKeys.slice.Index(place), e.image.slice.Index(place))
	}
}
