package walk_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The oracle knows nothing of blocks. Two states are alike if they hold equal
// values and their places of memory correspond one to one.
type oracle struct {
	withCapacity bool
	toB, toA     map[place]place
}

type place struct {
	address uintptr
	isMap   bool
}

// alike compares what two pointers point to.
func alike(a, b reflect.Value, withCapacity bool) (*oracle, error) {
	o := &oracle{withCapacity, map[place]place{}, map[place]place{}}
	return o, o.compare(a.Elem(), b.Elem(), "root")
}

// separate fails if the two states have a place in common.
func (o *oracle) separate() error {
	for c := range o.toB {
		if _, ok := o.toA[c]; ok {
			return fmt.Errorf("both states use %#x", c.address)
		}
	}
	return nil
}

func (o *oracle) match(a, b place, path string) (seen bool, err error) {
	toB, seenA := o.toB[a]
	if _, seenB := o.toA[b]; seenA != seenB || seenA && toB != b {
		return true, fmt.Errorf("%s: aliasing differs", path)
	}
	o.toB[a], o.toA[b] = b, a
	return seenA, nil
}

func (o *oracle) compare(a, b reflect.Value, path string) error {
	switch {
	case a.Type().Size() == 0:
		return nil
	case a.Kind() == reflect.Struct:
		for i := range a.NumField() {
			if f := a.Type().Field(i); f.Tag == "" {
				if err := o.compare(a.Field(i), b.Field(i), path+"."+f.Name); err != nil {
					return err
				}
			}
		}
		return nil
	case a.Kind() == reflect.Array:
		return o.elements(a, b, path)
	case a.CanAddr():
		if seen, err := o.match(place{address: a.UnsafeAddr()}, place{address: b.UnsafeAddr()}, path); seen {
			return err
		}
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		return o.references(a, b, path)
	}
	if spell(a) != spell(b) {
		return fmt.Errorf("%s: %s is not %s", path, spell(a), spell(b))
	}
	return nil
}

func (o *oracle) elements(a, b reflect.Value, path string) error {
	for i := range a.Len() {
		if err := o.compare(a.Index(i), b.Index(i), fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return err
		}
	}
	return nil
}

func (o *oracle) references(a, b reflect.Value, path string) error {
	switch {
	case a.IsNil() != b.IsNil():
		return fmt.Errorf("%s: only one is nil", path)
	case a.IsNil():
		return nil
	case a.Kind() == reflect.Pointer || a.Kind() == reflect.Interface:
		if a.Elem().Type() != b.Elem().Type() {
			return fmt.Errorf("%s: the types differ", path)
		}
		return o.compare(a.Elem(), b.Elem(), path)
	case a.Len() != b.Len() || a.Kind() == reflect.Slice && o.withCapacity && a.Cap() != b.Cap():
		return fmt.Errorf("%s: the sizes differ", path)
	case a.Kind() == reflect.Slice:
		return o.elements(a, b, path)
	}
	if seen, err := o.match(place{a.Pointer(), true}, place{b.Pointer(), true}, path); seen {
		return err
	}
	entriesA, entriesB := entries(a), entries(b)
	for i, entry := range entriesA {
		for j := range entry {
			if err := o.compare(entry[j], entriesB[i][j], path+"["+spell(entry[0])+"]"); err != nil {
				return err
			}
		}
	}
	return nil
}

// entries lists a map's keys and values in an order that depends only on the keys.
func entries(m reflect.Value) [][2]reflect.Value {
	var all [][2]reflect.Value
	for it := m.MapRange(); it.Next(); {
		all = append(all, [2]reflect.Value{it.Key(), it.Value()})
	}
	slices.SortFunc(all, func(a, b [2]reflect.Value) int { return strings.Compare(spell(a[0]), spell(b[0])) })
	return all
}

// spell prints a value without references. It tells -0 from 0, but no NaN from another.
func spell(v reflect.Value) string {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		v = v.Elem()
	}
	return fmt.Sprintf("%s %#v", v.Type(), v)
}

func TestOracleFindsPlantedFaults(t *testing.T) {
	type state struct {
		Items  []int
		Second *int
		A, B   map[int]int
		F      float64
	}
	build := func() *state {
		s := &state{Items: []int{1, 1}, A: map[int]int{1: 2}}
		s.Second, s.B = &s.Items[1], s.A
		return s
	}
	for name, plant := range map[string]func(*state){
		"value":         func(s *state) { s.Items[0]++ },
		"other element": func(s *state) { s.Second = &s.Items[0] },
		"detached":      func(s *state) { s.Second = new(1) },
		"split map":     func(s *state) { s.B = map[int]int{1: 2} },
		"map value":     func(s *state) { s.A[1]++ },
		"negative zero": func(s *state) { s.F = math.Copysign(0, -1) },
	} {
		faulty := build()
		plant(faulty)
		_, err := alike(reflect.ValueOf(build()), reflect.ValueOf(faulty), true)
		assert.Error(t, err, name)
	}
	original := build()
	shallow := *original
	o, err := alike(reflect.ValueOf(original), reflect.ValueOf(&shallow), true)
	assert.NoError(t, err)
	assert.Error(t, o.separate())
}
