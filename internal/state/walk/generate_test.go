package walk_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/rollback/rollback/internal/state/walk"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		must(flag.Set(name, value))
	}
	must(walk.RegisterType[creature]())
	must(walk.RegisterType[boxed]())
	must(walk.RegisterType[wrapper]())
	must(walk.RegisterType[map[int8]*creature]())
	must(walk.RegisterType[*int16]())
	must(walk.RegisterType[[2]int16]())
	os.Exit(m.Run())
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// These types supply what package reflect cannot make: recursion, unexported fields and methods.
//
//nolint:unused // the fields are set by reflection
type (
	creature struct {
		link  link
		hp    int16
		path  [3]int16
		next  *creature
		kids  []creature
		extra any
		actor actor
	}
	link struct {
		next  *link
		owner *creature
	}
	boxed struct {
		id    uint8
		marks []int16
		inner any
	}
	wrapper struct{ target *creature }
	actor   interface{ act() }
)

func (*creature) act() {}
func (boxed) act()     {}
func (wrapper) act()   {}

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

var (
	scalarTypes = typesOf(false, int8(0), int16(0), uint32(0), 0, uint(0), float32(0), 0.0, complex64(0), "", struct{}{})
	keyTypes    = append(typesOf([2]int16{}, int32(0), uint64(0), struct {
		A int8
		B string
	}{}), append(scalarTypes, reflect.TypeFor[any]())...)
	heldKeyTypes = typesOf(0, "", float32(0), [2]int16{})
	actorTypes   = typesOf(&creature{}, boxed{}, wrapper{}, &boxed{})
	heldTypes    = append(typesOf(0, "", creature{}, new(int16), []any{}, map[int8]*creature{}, &[2]int16{}), actorTypes...)
)

// drawType builds each type from earlier ones, so that parts of a value can refer to each other.
func drawType(t *rapid.T) reflect.Type {
	types := rapid.SliceOfN(rapid.SampledFrom(scalarTypes), 1, 3).Draw(t, "scalars")
	if rapid.Bool().Draw(t, "recursive") {
		types = append(types, reflect.TypeFor[any](), reflect.TypeFor[*link](), reflect.TypeFor[creature]())
	}
	pick := func() reflect.Type { return rapid.SampledFrom(types).Draw(t, "part") }
	structOf := func(parts []reflect.Type) reflect.Type {
		var fields []reflect.StructField
		for i, part := range parts {
			fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", i), Type: part})
			if rapid.IntRange(0, 15).Draw(t, "tag") == 7 {
				fields[i].Tag = `rollback:"shared"`
			}
		}
		return reflect.StructOf(fields)
	}
	for range rapid.IntRange(2, 12).Draw(t, "steps") {
		var next reflect.Type
		switch rapid.SampledFrom([]string{"pointer", "slice", "struct", "array", "map"}).Draw(t, "kind") {
		case "pointer":
			next = reflect.PointerTo(pick())
		case "slice":
			next = reflect.SliceOf(pick())
		case "struct":
			next = structOf([]reflect.Type{pick(), pick(), pick()})
		case "array":
			next = reflect.ArrayOf(rapid.SampledFrom([]int{2, 1, 0, 3, 20}).Draw(t, "length"), pick())
		case "map":
			next = reflect.MapOf(rapid.SampledFrom(keyTypes).Draw(t, "key"), pick())
		}
		if next.Size() < 2000 {
			types = append([]reflect.Type{next}, types...)
		}
	}
	return structOf(rapid.Permutation(types).Draw(t, "fields"))
}

// A filler makes values whose references often lead to what it made before.
type filler struct {
	*rand.Rand
	budget int
	places map[reflect.Type][]reflect.Value // addressable values
	runs   map[reflect.Type][]reflect.Value // slices, by their type
	maps   map[reflect.Type][]reflect.Value
	all    []reflect.Value
}

func newFiller(seed uint64) *filler {
	index := func() map[reflect.Type][]reflect.Value { return map[reflect.Type][]reflect.Value{} }
	return &filler{Rand: rand.New(rand.NewPCG(seed, 0)), budget: 40, places: index(), runs: index(), maps: index()}
}

func choose[E any](f *filler, from []E) E { return from[f.IntN(len(from))] }

func settable(v reflect.Value) reflect.Value {
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
}

// make returns a pointer to a new value.
func (f *filler) make(t reflect.Type) reflect.Value {
	v := reflect.New(t)
	f.fill(v.Elem(), true)
	return v
}

// adopt makes all the memory that v leads to a possible target, and a place to change.
func (f *filler) adopt(v reflect.Value, seen map[any]bool) {
	type identity struct {
		reflect.Type
		address uintptr
	}
	if v.CanAddr() {
		v = settable(v)
		if seen[identity{v.Type(), v.UnsafeAddr()}] {
			return
		}
		seen[identity{v.Type(), v.UnsafeAddr()}] = true
		f.note(v)
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			f.adopt(v.Elem(), seen)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Tag == "" {
				f.adopt(v.Field(i), seen)
			}
		}
	case reflect.Slice, reflect.Array:
		if v.CanAddr() && v.Kind() == reflect.Slice {
			f.runs[v.Type()] = append(f.runs[v.Type()], v.Slice(0, v.Len()))
		}
		for i := range v.Len() {
			f.adopt(v.Index(i), seen)
		}
	}
}

func (f *filler) note(v reflect.Value) {
	f.all = append(f.all, v)
	f.places[v.Type()] = append(f.places[v.Type()], v)
	if v.Kind() == reflect.Array {
		run := v.Slice(0, v.Len())
		f.runs[run.Type()] = append(f.runs[run.Type()], run)
	}
}

// fill sets v. If it stays, later references may lead into it.
func (f *filler) fill(v reflect.Value, stays bool) {
	v = settable(v)
	if stays {
		f.note(v)
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Tag == "" {
				f.fill(v.Field(i), stays)
			}
		}
	case reflect.Array:
		for i := range v.Len() {
			f.fill(v.Index(i), stays)
		}
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		v.SetZero()
		if f.IntN(8) > 0 && (f.IntN(2) == 0 || !f.alias(v)) && f.budget > 0 {
			f.budget--
			f.allocate(v)
		}
	default:
		f.scalar(v)
	}
}

func (f *filler) scalar(v reflect.Value) {
	floats := []float64{0, math.Copysign(0, -1), 1.5, math.Inf(-1), math.NaN(), -math.NaN()}
	switch {
	case v.CanInt():
		v.SetInt(int64(int32(f.Uint32()) >> f.IntN(32)))
	case v.CanUint():
		v.SetUint(uint64(f.Uint32() >> f.IntN(32)))
	case v.CanFloat():
		v.SetFloat(choose(f, floats))
	case v.CanComplex():
		v.SetComplex(complex(choose(f, floats), choose(f, floats)))
	case v.Kind() == reflect.String:
		v.SetString(choose(f, []string{"", "a", "a long name, one", "a long name, two", "\xff"}))
	default:
		v.SetBool(f.IntN(2) == 0)
	}
}

func (f *filler) alias(v reflect.Value) bool {
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer && len(f.places[t.Elem()]) > 0:
		v.Set(choose(f, f.places[t.Elem()]).Addr())
	case t.Kind() == reflect.Map && len(f.maps[t]) > 0:
		v.Set(choose(f, f.maps[t]))
	case t.Kind() == reflect.Slice && len(f.runs[t]) > 0:
		run := choose(f, f.runs[t])
		low := f.IntN(run.Len() + 1)
		high := low + f.IntN(run.Len()-low+1)
		v.Set(run.Slice3(low, high, choose(f, []int{high, run.Cap()})))
	default:
		return false
	}
	return true
}

func (f *filler) allocate(v reflect.Value) {
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		v.Set(f.make(t.Elem()))
	case reflect.Slice:
		n := choose(f, []int{0, 1, 2, 3, 10})
		run := reflect.MakeSlice(t, n, n+f.IntN(3))
		f.runs[t] = append(f.runs[t], run)
		for i := range n {
			f.fill(run.Index(i), true)
		}
		v.Set(run.Slice(0, choose(f, []int{n, n, n / 2})))
	case reflect.Map:
		m := reflect.MakeMap(t)
		f.maps[t] = append(f.maps[t], m)
		spelled := map[string]bool{} // the oracle cannot tell two NaN keys apart
		for range choose(f, []int{0, 1, 3, 12}) {
			key := f.temporary(t.Key())
			if t.Key().Kind() == reflect.Interface {
				key = f.temporary(choose(f, heldKeyTypes))
			}
			if !spelled[spell(key)] {
				spelled[spell(key)] = true
				m.SetMapIndex(key, f.temporary(t.Elem()))
			}
		}
		v.Set(m)
	default:
		if t.NumMethod() > 0 {
			v.Set(f.temporary(choose(f, actorTypes)))
		} else {
			v.Set(f.temporary(choose(f, heldTypes)))
		}
	}
}

func (f *filler) temporary(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	f.fill(v, false)
	return v
}

// change sets n places anew.
func (f *filler) change(n int) {
	f.budget = 10
	for range n {
		f.fill(choose(f, f.all), true)
	}
}
