package rules

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// A Carry takes the shared and local fields from a state to the snapshot that replaces it. No
// snapshot holds those, and loading one makes new objects.
//
// A value goes back to the place with the same path. An element of a slice has no such place, since
// it may have moved. It gets a value only if that field had one and the same everywhere.
type Carry struct {
	set    *Set
	fields map[fieldKey]*carried
	// attached names the shared fields that the snapshot's maker had set.
	attached []string
}

// FieldName is how errors and snapshots name a field.
func FieldName(owner reflect.Type, field string) string { return RootName(owner) + "." + field }

// carried is what the old state had in one field of one struct type.
type carried struct {
	byPlace map[place]reflect.Value
	// first is the value in its first instance, and varies says that another differed.
	first     reflect.Value
	instances int
	varies    bool
	// lost is set if the new state has an instance for which no value is known. filled then counts those that are not zero.
	lost   bool
	filled int
}

// place is a hash of the path from the root, or 0 if that leads through a slice.
type place uint64

func (p place) then(step string) place {
	if p == 0 {
		return 0
	}
	return place(xxhash.Sum64String(fmt.Sprint(uint64(p), step)) | 1)
}

// TakeCarry notes the fields of the state that root points to. attached names those that the
// snapshot's maker had set. It returns nil if all are zero, here and there.
func (s *Set) TakeCarry(root any, attached []string) *Carry {
	c, found := &Carry{set: s, fields: map[fieldKey]*carried{}, attached: attached}, len(attached) > 0
	s.visitTagged(root, func(key fieldKey, _ Rule, at place, slot reflect.Value) {
		value := reflect.New(slot.Type()).Elem()
		if !s.IsDefinition(slot) { // which a snapshot has by name
			value.Set(slot)
		}
		found = found || !value.IsZero()
		f := c.fields[key]
		if f == nil {
			f = &carried{byPlace: map[place]reflect.Value{}, first: value}
			c.fields[key] = f
		}
		f.instances++
		f.varies = f.varies || !sameBytes(f.first, value)
		if at != 0 {
			f.byPlace[at] = value
		}
	})
	if !found {
		return nil
	}
	return c
}

// Put gives the values to the new state, where it has none.
func (c *Carry) Put(root any) {
	c.set.visitTagged(root, func(key fieldKey, rule Rule, at place, slot reflect.Value) {
		f := c.fields[key]
		if f == nil && !slices.Contains(c.attached, FieldName(key.owner, key.name)) {
			return
		}
		if f == nil { // the old state had no such object, so nothing says what belongs there
			f = &carried{varies: true}
			c.fields[key] = f
		}
		switch value, placed := f.byPlace[at]; {
		case !slot.IsZero():
		case placed:
			slot.Set(value)
		// One object's own handle or cache must not become everybody's.
		case !f.varies && (rule == Shared || f.instances > 1 || f.first.IsZero()):
			slot.Set(f.first)
		default:
			f.lost = true
		}
		if !slot.IsZero() {
			f.filled++
		}
	})
}

// Check is for when the game has had its chance to attach what Put could not. If it has attached
// none of some tagged field, the error names that.
func (c *Carry) Check(root any) error {
	filled := map[fieldKey]int{}
	c.set.visitTagged(root, func(key fieldKey, _ Rule, _ place, slot reflect.Value) {
		if !slot.IsZero() {
			filled[key]++
		}
	})
	var names []string
	for key, f := range c.fields {
		// A registered field is another package's, which the game cannot attach, and has found to do without.
		if _, registered := c.set.fields[key]; f.lost && filled[key] <= f.filled && !registered {
			names = append(names, FieldName(key.owner, key.name))
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("a snapshot has left %s zero, since no value for it is known, or its values differ and the objects may have moved; "+
		"name what it points to with RegisterShared, or set it again on the SnapshotLoadedEvent", slices.Min(names))
}

func sameBytes(a, b reflect.Value) bool {
	bytesOf := func(v reflect.Value) string { return unsafe.String((*byte)(v.Addr().UnsafePointer()), v.Type().Size()) }
	return bytesOf(a) == bytesOf(b)
}

// IsDefinition reports whether v is a reference to registered memory.
func (s *Set) IsDefinition(v reflect.Value) bool {
	switch {
	case !isReference(v.Kind()) || v.IsNil():
		return false
	case v.Kind() == reflect.Map:
		return s.Shared.HasMap(v.UnsafePointer())
	}
	return s.Shared.Has(v.UnsafePointer(), 1)
}

// tagWalk visits each shared and local field of a state once, in an order that depends only on the state.
type tagWalk struct {
	set   *Set
	visit func(key fieldKey, rule Rule, at place, slot reflect.Value)
	seen  map[reference]bool
	// near holds the references that have a place, and is emptied before far, so that an object
	// which can be reached both ways has one.
	near, far []placedValue
	fields    map[reflect.Type][]Field
	leads     map[reflect.Type]bool
}

type placedValue struct {
	value reflect.Value
	at    place
}

func (s *Set) visitTagged(root any, visit func(key fieldKey, rule Rule, at place, slot reflect.Value)) {
	w := tagWalk{set: s, visit: visit, seen: map[reference]bool{}, fields: map[reflect.Type][]Field{}, leads: map[reflect.Type]bool{}}
	w.value(reflect.ValueOf(root), 1)
	for len(w.near)+len(w.far) > 0 {
		queue := &w.near
		if len(w.near) == 0 {
			queue = &w.far
		}
		next := (*queue)[0]
		*queue = (*queue)[1:]
		w.enter(next.value, next.at)
	}
}

// mayLead reports whether a value of a type may hold such a field, or lead to one.
func (w *tagWalk) mayLead(t reflect.Type) bool {
	leads, known := w.leads[t]
	if !known {
		leads = w.search(t, map[reflect.Type]bool{})
		w.leads[t] = leads
	}
	return leads
}

func (w *tagWalk) search(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || w.set.Codec(t) != nil || ClassOf(t) != Ordinary {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Array, reflect.Pointer, reflect.Slice, reflect.Map:
		return w.search(t.Elem(), seen)
	case reflect.Struct:
		w.fields[t] = w.set.Fields(t)
		return slices.ContainsFunc(w.fields[t], func(f Field) bool { return f.Rule == Shared || f.Rule == Local || w.search(f.Type, seen) })
	}
	return t.Kind() == reflect.Interface
}

// value visits v, which can be addressed unless it is a reference.
func (w *tagWalk) value(v reflect.Value, at place) {
	switch t := v.Type(); {
	case !w.mayLead(t):
	case t.Kind() == reflect.Struct:
		for _, f := range w.fields[t] {
			slot := reflect.NewAt(f.Type, unsafe.Add(v.Addr().UnsafePointer(), f.Offset)).Elem()
			if f.Rule == Shared || f.Rule == Local {
				w.visit(fieldKey{t, f.Name}, f.Rule, at, slot)
			} else if w.mayLead(f.Type) {
				w.value(slot, at.then(f.Name))
			}
		}
	case t.Kind() == reflect.Array:
		for i := range v.Len() {
			w.value(v.Index(i), at.then(fmt.Sprint(i)))
		}
	case v.IsNil():
	case t.Kind() == reflect.Interface:
		w.boxed(v.Elem(), at, v.Set)
	case at == 0:
		w.far = append(w.far, placedValue{v, at})
	default:
		w.near = append(w.near, placedValue{v, at})
	}
}

// boxed visits a value in an interface or a map, by way of a copy that store puts back if it has changed.
func (w *tagWalk) boxed(v reflect.Value, at place, store func(reflect.Value)) {
	if !w.mayLead(v.Type()) {
		return
	}
	before, after := reflect.New(v.Type()).Elem(), reflect.New(v.Type()).Elem()
	before.Set(v)
	after.Set(v)
	w.value(after, at)
	if !sameBytes(before, after) {
		store(after)
	}
}

// enter visits what a reference leads to.
func (w *tagWalk) enter(v reflect.Value, at place) {
	if w.seen[referenceOf(v)] || w.set.IsDefinition(v) {
		return
	}
	w.seen[referenceOf(v)] = true
	switch v.Kind() {
	case reflect.Pointer:
		w.value(v.Elem(), at)
	case reflect.Slice:
		for i := range v.Len() {
			w.value(v.Index(i), 0)
		}
	default:
		w.entries(v, at)
	}
}

func (w *tagWalk) entries(m reflect.Value, at place) {
	named := map[string]reflect.Value{}
	visit := func(key reflect.Value, at place) {
		if value := m.MapIndex(key); value.IsValid() { // a NaN finds nothing
			w.boxed(value, at, func(v reflect.Value) { m.SetMapIndex(key, v) })
		}
	}
	for _, key := range m.MapKeys() {
		if text, ok := keyText(key); ok {
			named[text] = key
		} else {
			visit(key, 0)
		}
	}
	for _, text := range slices.Sorted(maps.Keys(named)) {
		visit(named[text], at.then(text))
	}
}
