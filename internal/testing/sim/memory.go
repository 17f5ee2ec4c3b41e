package sim

import (
	"reflect"
	"strings"
)

// checkMemory weighs one session, chosen by the seed, against a bound that
// depends on its settings and not on what has happened to it.
func (w *world[I]) checkMemory() {
	p := w.slots[w.Seed%uint64(len(w.slots))].process
	if p == nil {
		return
	}
	const fixed, aLink, inputCopies, stateCopies = 128 << 10, 48 << 10, 2048, 128
	limit := fixed + aLink*len(w.slots) + inputCopies*w.players*(8+w.InputBytes) + stateCopies*w.StateBytes
	if size := Footprint(p.session); size > limit {
		p.failf("holds %d bytes, more than %d", size, limit)
	}
}

// Footprint returns the bytes that can be reached from a session, leaving out
// strings, and its socket and observer.
func Footprint(session any) int {
	return (&scale{seen: map[uintptr]bool{}}).beyond(reflect.ValueOf(session))
}

type scale struct{ seen map[uintptr]bool }

// beyond returns the bytes that v leads to, besides its own.
func (s *scale) beyond(v reflect.Value) (size int) {
	switch v.Kind() {
	case reflect.Interface:
		if !v.IsNil() {
			size = s.beyond(v.Elem())
		}
	case reflect.Pointer:
		if target := v.Type().Elem(); s.first(v) && !foreign(target) {
			size = int(target.Size()) + s.beyond(v.Elem())
		}
	case reflect.Slice:
		if v.Cap() > 0 && s.first(v) {
			size = v.Cap()*int(v.Type().Elem().Size()) + s.elements(v)
		}
	case reflect.Array:
		size = s.elements(v)
	case reflect.Map:
		size = v.Len() * int(v.Type().Key().Size()+v.Type().Elem().Size())
		for entry := v.MapRange(); entry.Next(); {
			size += s.beyond(entry.Value())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			size += s.beyond(v.Field(i))
		}
	}
	return size
}

func (s *scale) elements(v reflect.Value) (size int) {
	if v.Type().Elem().Kind() < reflect.Array {
		return 0
	}
	for i := range v.Len() {
		size += s.beyond(v.Index(i))
	}
	return size
}

func (s *scale) first(v reflect.Value) bool {
	if v.IsNil() || s.seen[v.Pointer()] {
		return false
	}
	s.seen[v.Pointer()] = true
	return true
}

func foreign(t reflect.Type) bool {
	path := t.PkgPath()
	return strings.HasSuffix(path, "/sim") || strings.HasSuffix(path, "/socket") || strings.HasSuffix(path, "/workload") ||
		path == "reflect" || path == "time"
}
