package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// Bounds on what RegisterShared takes.
const (
	maxName    = 128
	maxRegions = 1 << 22
)

// Definitions is the memory that was registered as shared. It never changes.
type Definitions struct {
	tables map[string]*table

	// runs ascend by start and by end: none lies inside another.
	runs  []*region
	maps  map[unsafe.Pointer]*region
	types map[reflect.Type]bool // of the maps, and of the values in the runs at any depth
	held  []reflect.Type
}

// A table is all that one registered pointer led to.
type table struct {
	root    reference
	regions []*region // breadth first
	byID    map[uint64]*region
	held    []reflect.Type // by its interfaces
}

// A region is a map, or the values behind a pointer or slice.
type region struct {
	table  string
	parent *region
	step   string // from the parent
	id     uint64 // a hash of the steps, which is the same in every process

	ptr   unsafe.Pointer
	typ   reflect.Type // of the map, or of the values; never an array
	count int          // 0 for a map
}

func (r *region) start() uintptr { return uintptr(r.ptr) }
func (r *region) end() uintptr   { return uintptr(r.ptr) + uintptr(r.count)*r.typ.Size() }

// RegisterShared names what pointer leads to now. The same name and pointer
// again take in what was added since.
func RegisterShared(name string, pointer any) error {
	v := reflect.ValueOf(pointer)
	switch {
	case name == "" || len(name) > maxName:
		return fmt.Errorf("the name of a shared definition has %d bytes; it must have 1 to %d", len(name), maxName)
	case !isReference(v.Kind()):
		return fmt.Errorf("the shared definition %q is a %T; give a pointer to it", name, pointer)
	case v.IsNil() || isUnfilled(pointee(v)):
		return fmt.Errorf("the shared definition %q is nil or empty; fill it first, and register it then", name)
	}
	return change(func(s *Set) error {
		old := s.Shared.tables[name]
		if old != nil && (old.root.ptr != v.UnsafePointer() || old.root.typ != v.Type()) {
			return fmt.Errorf("another shared definition, a %s, is named %q; give each its own name", old.root.typ, name)
		}
		t, err := s.survey(name, v)
		if err != nil {
			return fmt.Errorf("the shared definition %q: %w", name, err)
		}
		tables := map[string]*table{}
		maps.Copy(tables, s.Shared.tables)
		tables[name] = t
		s.Shared = index(tables)
		return nil
	})
}

func isUnfilled(v reflect.Value) bool {
	return isReference(v.Kind()) && v.IsNil() || v.Kind() == reflect.Slice && v.Len() == 0
}

// A surveyor finds a table's regions, in an order that is the same in every process.
type surveyor struct {
	set   *Set
	name  string
	table table
	queue []reflect.Value // the reference to each region
	seen  map[reference]bool
	held  map[reflect.Type]bool
}

func (s *Set) survey(name string, root reflect.Value) (*table, error) {
	v := surveyor{set: s, name: name, seen: map[reference]bool{}, held: map[reflect.Type]bool{root.Type(): true}}
	v.table = table{root: referenceOf(root), byID: map[uint64]*region{}}
	v.add(root, nil, "")
	for i := 0; i < len(v.queue); i++ {
		if len(v.queue) > maxRegions {
			return nil, fmt.Errorf("it leads to more than %d objects; tag the fields that lead out of it", maxRegions)
		}
		v.enter(v.queue[i], v.table.regions[i])
	}
	if len(v.queue) == 0 {
		return nil, errors.New("it has no size, or is not the simulation's, so it needs no name")
	}
	v.table.held = slices.Collect(maps.Keys(v.held))
	return &v.table, nil
}

// add notes the region behind a reference.
func (s *surveyor) add(v reflect.Value, parent *region, step string) {
	if v.IsNil() || s.seen[referenceOf(v)] {
		return
	}
	s.seen[referenceOf(v)] = true
	r := &region{table: s.name, parent: parent, step: step, ptr: v.UnsafePointer(), typ: v.Type()}
	switch v.Kind() {
	case reflect.Pointer:
		r.typ, r.count = Flatten(v.Type().Elem(), 1)
	case reflect.Slice:
		r.typ, r.count = Flatten(v.Type().Elem(), v.Len())
	}
	if v.Kind() != reflect.Map && r.start() == r.end() || parent != nil && s.set.IsOutside(r.typ) {
		return
	}
	if parent != nil {
		r.id = xxhash.Sum64String(fmt.Sprint(parent.id, " ", step))
	}
	s.table.regions = append(s.table.regions, r)
	s.table.byID[r.id] = r
	s.queue = append(s.queue, v)
}

// enter looks for references in a region.
func (s *surveyor) enter(v reflect.Value, r *region) {
	switch {
	case !leadsOn(v.Type().Elem()):
	case v.Kind() == reflect.Pointer:
		s.value(v.Elem(), r, "")
	case v.Kind() == reflect.Slice:
		s.elements(v, r, "")
	default:
		entries := map[string]reflect.Value{}
		for key, value := range v.Seq2() {
			if text, ok := keyText(key); ok {
				entries[text] = value
			}
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			s.value(entries[key], r, "["+key+"]")
		}
	}
}

// keyText spells a map's key, unless it holds an address.
func keyText(key reflect.Value) (string, bool) {
	if key.Kind() == reflect.Interface && !key.IsNil() {
		text, ok := keyText(key.Elem())
		return key.Elem().Type().String() + "(" + text + ")", ok
	}
	return fmt.Sprintf("%#v", key), !leadsOn(key.Type()) && ClassOf(key.Type()) == Ordinary
}

func (s *surveyor) elements(v reflect.Value, r *region, step string) {
	for i := range v.Len() {
		s.value(v.Index(i), r, fmt.Sprintf("%s[%d]", step, i))
	}
}

func (s *surveyor) value(v reflect.Value, r *region, step string) {
	t := v.Type()
	switch {
	case !leadsOn(t) || s.set.Codec(t) != nil || ClassOf(t) != Ordinary:
	case t.Kind() == reflect.Array:
		s.elements(v, r, step)
	case t.Kind() == reflect.Struct:
		for i, f := range s.set.Fields(t) {
			if f.Rule == None || f.Rule == Unchecked {
				s.value(v.Field(i), r, step+"."+f.Name)
			}
		}
	case t.Kind() != reflect.Interface:
		s.add(v, r, step)
	case !v.IsNil():
		s.held[v.Elem().Type()] = true
		s.value(v.Elem(), r, step)
	}
}

// index joins the tables. Where two name the same memory, the first name wins.
func index(tables map[string]*table) *Definitions {
	d := &Definitions{tables: tables, maps: map[unsafe.Pointer]*region{}, types: map[reflect.Type]bool{}}
	var runs []*region
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		d.held = append(d.held, tables[name].held...)
		for _, r := range tables[name].regions {
			d.noteType(r.typ)
			if r.count > 0 {
				runs = append(runs, r)
			} else if d.maps[r.ptr] == nil {
				d.maps[r.ptr] = r
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b *region) int {
		if order := cmp.Or(cmp.Compare(a.start(), b.start()), cmp.Compare(b.end(), a.end())); order != 0 {
			return order
		}
		return cmp.Compare(nesting(b.typ), nesting(a.typ))
	})
	for _, r := range runs {
		if n := len(d.runs); n == 0 || r.end() > d.runs[n-1].end() {
			d.runs = append(d.runs, r)
		}
	}
	return d
}

func (d *Definitions) noteType(t reflect.Type) {
	t, _ = Flatten(t, 1)
	if d.types[t] {
		return
	}
	d.types[t] = true
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			d.noteType(f.Type)
		}
	}
}

// nesting is how many structs deep t is.
func nesting(t reflect.Type) (depth int) {
	t, _ = Flatten(t, 1)
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			depth = max(depth, nesting(f.Type)+1)
		}
	}
	return depth
}

// String spells the way to the region from its table's name.
func (r *region) String() string {
	var steps []string
	for at := r; at != nil; at = at.parent {
		steps = append(steps, at.step)
	}
	slices.Reverse(steps)
	return r.table + strings.Join(steps, "")
}
