package walk

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"unsafe"
)

// A catalog caches the plans that follow from one set of codecs. Registering a
// codec starts a new catalog, so that no plan ever changes under a walker.
type catalog struct {
	codecs  map[reflect.Type]*codec
	plans   map[reflect.Type]*plan
	layouts map[string]*plan

	// By tag: the registered types, and those with all that they refer to.
	// A nil entry is a tag that two types share.
	registered, reachable map[string]*plan
	indexed               int // how many of registry.types are in them
}

// registry is the process-wide state. Its lock guards every catalog too.
var registry = struct {
	sync.Mutex
	current *catalog
	types   []reflect.Type
}{current: newCatalog(standardCodecs()), types: standardTypes()}

func newCatalog(codecs map[reflect.Type]*codec) *catalog {
	return &catalog{
		codecs: codecs, plans: map[reflect.Type]*plan{}, layouts: map[string]*plan{},
		registered: map[string]*plan{}, reachable: map[string]*plan{},
	}
}

func currentCatalog() *catalog {
	registry.Lock()
	defer registry.Unlock()
	return registry.current
}

func (c *catalog) plan(t reflect.Type) (*plan, *refusal) {
	registry.Lock()
	defer registry.Unlock()
	return c.planLocked(t)
}

func (c *catalog) planLocked(t reflect.Type) (*plan, *refusal) {
	b := builder{catalog: c, plans: map[reflect.Type]*plan{}, layouts: map[string]*plan{}}
	p, err := b.buildAll(t)
	if err != nil {
		return nil, err
	}
	maps.Copy(c.plans, b.plans)
	maps.Copy(c.layouts, b.layouts)
	return p, nil
}

// heldPlan returns the plan of a type that an interface holds.
func (c *catalog) heldPlan(t reflect.Type) (*plan, *refusal) {
	registry.Lock()
	defer registry.Unlock()
	return c.heldPlanLocked(t)
}

func (c *catalog) heldPlanLocked(t reflect.Type) (*plan, *refusal) {
	p, err := c.planLocked(t)
	if err == nil && p.has(hasIgnored) {
		return nil, &refusal{ignoredPath(p), errIgnoredInside}
	}
	return p, err
}

// byTag returns the registered type that has a tag or, with orReachable, one
// that a registered type refers to. It returns nil if there is none.
func (c *catalog) byTag(tag []byte, orReachable bool) *plan {
	registry.Lock()
	defer registry.Unlock()
	c.indexLocked()
	if orReachable {
		return c.reachable[string(tag)]
	}
	return c.registered[string(tag)]
}

func (c *catalog) indexLocked() {
	add := func(index map[string]*plan, p *plan) {
		if other, taken := index[p.tag()]; taken && other != p {
			index[p.tag()] = nil
		} else {
			index[p.tag()] = p
		}
	}
	for ; c.indexed < len(registry.types); c.indexed++ {
		p, err := c.heldPlanLocked(registry.types[c.indexed])
		if err != nil {
			continue // it needs a codec that is newer than this catalog
		}
		add(c.registered, p)
		for _, q := range closure(p) {
			add(c.reachable, q)
		}
	}
}

// RegisterType lets Decode rebuild a T or a *T that an interface holds. If T is
// a pointer type, it does the same for what T points to. Registering a type
// again does nothing.
func RegisterType[T any]() error {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	if reflect.TypeFor[T]().Kind() == reflect.Interface {
		return fmt.Errorf("%s is an interface: register the types that it holds", t)
	}
	registry.Lock()
	defer registry.Unlock()
	c := registry.current
	c.indexLocked()
	var added []reflect.Type
	for _, t := range []reflect.Type{t, reflect.PointerTo(t)} {
		p, err := c.heldPlanLocked(t)
		if err != nil {
			if t == reflect.TypeFor[T]() {
				return err.below(rootName(t))
			}
			continue
		}
		if other, taken := c.registered[p.tag()]; !taken {
			added = append(added, t)
		} else if other != p {
			return fmt.Errorf("another type named %s, of the same shape, is registered: rename one", typeName(t))
		}
	}
	registry.types = append(registry.types, added...)
	return nil
}

// A codec stands in for the walk on one type.
type codec struct {
	copy   func(dst, src unsafe.Pointer) // nil if an assignment will do
	encode func(buf []byte, v unsafe.Pointer) ([]byte, error)
	decode func(data []byte, v unsafe.Pointer) error
}

func newCodec[T any](
	copyFn func(dst, src *T),
	encode func(buf []byte, v *T) ([]byte, error),
	decode func(data []byte, v *T) error,
) *codec {
	c := &codec{
		encode: func(buf []byte, v unsafe.Pointer) ([]byte, error) { return encode(buf, (*T)(v)) },
		decode: func(data []byte, v unsafe.Pointer) error { return decode(data, (*T)(v)) },
	}
	if copyFn != nil {
		c.copy = func(dst, src unsafe.Pointer) { copyFn((*T)(dst), (*T)(src)) }
	}
	return c
}

// RegisterCodec gives T, at any depth, its own functions in the walkers that
// are made afterwards. It replaces an earlier codec for T.
//
// copyFn gets a dst that is zero or that an earlier call filled, and may reuse
// its storage. The result is then moved by assignment. encode appends to buf,
// the same bytes for equal values on every platform. decode gets a zero v and
// untrusted data, which it may keep, and must rebuild a value that encodes to
// the same bytes. A panic in decode becomes an error, because a peer can
// provoke it. One in copyFn or encode reaches the caller, and leaves the walker usable.
func RegisterCodec[T any](
	copyFn func(dst, src *T),
	encode func(buf []byte, v *T) ([]byte, error),
	decode func(data []byte, v *T) error,
) error {
	t := reflect.TypeFor[T]()
	if copyFn == nil || encode == nil || decode == nil {
		return fmt.Errorf("the codec for %s needs all three functions: copy, encode and decode", t)
	}
	if t.Size() == 0 {
		return errors.New(t.String() + " has no size, so it needs no codec")
	}
	registry.Lock()
	defer registry.Unlock()
	codecs := maps.Clone(registry.current.codecs)
	codecs[t] = newCodec(copyFn, encode, decode)
	registry.current = newCatalog(codecs)
	return nil
}
