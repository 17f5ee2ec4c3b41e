package walk

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// An interface's value can be decoded if its type is known: it is registered,
// or the state's type leads to it, or the session's first state holds it.

// ErrUnknownType is matched by the error for a type that is not known.
var ErrUnknownType = errors.New("is not registered")

// RegisterType lets Decode rebuild a T or a *T that an interface holds. If T is
// a pointer type, it does the same for what T points to. Registering a type
// again does nothing.
func RegisterType[T any]() error {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Interface {
		return fmt.Errorf("%s is an interface: register the types that it holds", t)
	}
	return catalogFor(rules.Current(), mode{}).register(t)
}

// RegisterTypeOf is RegisterType for the type of example, and for every type
// that an interface inside it holds.
func RegisterTypeOf(example any) error {
	if example == nil {
		return errors.New("the example is nil, so it has no type")
	}
	c := catalogFor(rules.Current(), mode{inPlace: true})
	types, err := c.heldBy(reflect.TypeFor[any](), unsafe.Pointer(&example))
	for _, t := range types {
		err = errors.Join(err, c.register(t))
	}
	return err
}

func (c *catalog) register(t reflect.Type) error {
	registry.Lock()
	defer registry.Unlock()
	c.indexLocked()
	var added []reflect.Type
	for _, form := range formsOf(t) {
		p, err := c.heldPlanLocked(form)
		if err != nil {
			if form == t {
				return err.below(rules.RootName(t))
			}
			continue
		}
		if other, taken := c.registered[p.tag()]; !taken {
			added = append(added, form)
		} else if other != p {
			return fmt.Errorf("another type named %s, of the same shape, is registered: rename one", typeName(form))
		}
	}
	registry.types = append(registry.types, added...)
	return nil
}

// formsOf returns a type and the pointer to it, given either.
func formsOf(t reflect.Type) [2]reflect.Type {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	return [2]reflect.Type{t, reflect.PointerTo(t)}
}

// heldBy returns the types that the interfaces in the value at root hold.
func (c *catalog) heldBy(t reflect.Type, root unsafe.Pointer) ([]reflect.Type, error) {
	var e engine
	if err := e.initWith(c, t); err != nil {
		return nil, err
	}
	e.source.lenient = true
	err := e.source.scan(root, scanToEncode, maxWork)
	types := make([]reflect.Type, len(e.met))
	for i, p := range e.met {
		types[i] = p.typ
	}
	return types, err
}

// ownTypes are the types that a walker knows without registration.
type ownTypes struct {
	// first is those that the first state held.
	first []reflect.Type
	// byTag covers them, the state's type, and the first `indexed` of env.met.
	byTag   tagIndex
	indexed int
	// fresh is the types that the state's type and the first state lead to, once they have been needed.
	fresh map[reflect.Type]bool
}

// leadsTo returns the plans that the state's type and the first state lead to.
func (e *env) leadsTo() []*plan {
	plans := []*plan{e.root}
	for _, t := range e.own.first {
		if p, err := e.catalog.heldPlan(t); err == nil {
			plans = append(plans, p)
		}
	}
	return closure(plans...)
}

// isKnown reports whether a process that had only learnt the first state could decode a value of p.
func (e *env) isKnown(p *plan) bool {
	if e.own.fresh == nil {
		e.own.fresh = map[reflect.Type]bool{}
		for _, q := range e.leadsTo() {
			e.own.fresh[formsOf(q.typ)[0]] = true
		}
	}
	return e.own.fresh[formsOf(p.typ)[0]] || e.catalog.byTag(p.tag(), false) == p
}

// AllKnown reports whether that holds for every type that Encode has met in an interface so far.
func (w *Walker[T]) AllKnown() bool {
	return !slices.ContainsFunc(w.whole.met, func(p *plan) bool { return !w.whole.isKnown(p) })
}

// byTag returns the known type that has a tag, or nil.
func (e *env) byTag(tag string, orReachable bool) *plan {
	if p := e.catalog.byTag(tag, orReachable); p != nil {
		return p
	}
	own := &e.own
	if own.byTag == nil {
		own.byTag = tagIndex{}
		own.indexed = 0
		e.indexOwn(e.leadsTo())
	}
	e.indexOwn(closure(e.met[own.indexed:]...))
	own.indexed = len(e.met)
	return own.byTag[tag]
}

func (e *env) indexOwn(plans []*plan) {
	for _, p := range plans {
		for _, t := range formsOf(p.typ) {
			if form, err := e.catalog.heldPlan(t); err == nil {
				e.own.byTag.add(form)
			}
		}
	}
}

// Learn makes the types that the session's first state holds known.
func (w *Walker[T]) Learn(first *T) {
	if w.whole.root.slots == 0 {
		return
	}
	// A state that cannot be scanned fails its first save, with the same error.
	types, _ := w.whole.catalog.heldBy(w.whole.root.typ, unsafe.Pointer(first))
	w.whole.own = ownTypes{first: types}
	w.checked.own = ownTypes{first: types}
}

// TypesMet counts the types that Save has met in interfaces.
func (w *Walker[T]) TypesMet() int { return len(w.whole.met) }

// An Unknown is a type that a fresh process could not decode.
type Unknown struct {
	Type reflect.Type
	// Err gives the path to a value of it, and the line that registers it.
	Err error
}

// Unknowns returns the types in v that a walker would not know which had only
// learnt the first state. It returns none if v cannot be encoded at all.
func (w *Walker[T]) Unknowns(v *T) []Unknown {
	var e engine // of its own, so that nothing of v is kept
	if e.initWith(w.whole.catalog, w.whole.root.typ) != nil {
		return nil
	}
	e.own.first = w.whole.own.first
	var found []Unknown
	var seen []*plan
	g := &e.source
	g.onHeld = func(p *plan) {
		if slices.Contains(seen, p) {
			return
		}
		seen = append(seen, p)
		if !e.isKnown(p) {
			found = append(found, Unknown{p.typ, e.unknown(g.pathToEdge(len(g.edges)), p.typ)})
		}
	}
	if g.scan(unsafe.Pointer(v), scanToEncode, maxWork) != nil {
		return nil
	}
	return found
}

// registration is the line of Go that registers a type.
func (e *env) registration(t reflect.Type) string {
	line := "rollback.RegisterTypeOf(&state) on a state that holds one"
	if name, ok := rules.Spell(t, rules.Home(e.root.typ)); ok && e.catalog.inPlace {
		line = fmt.Sprintf("rollback.RegisterTypeOf(new(%s))", name)
		if t.Kind() == reflect.Pointer && t.Name() == "" {
			line = fmt.Sprintf("rollback.RegisterTypeOf(new(%s))", name[1:])
		}
	} else if ok {
		line = fmt.Sprintf("rollback.RegisterType[%s]()", name)
	}
	return line
}

func (e *env) unknown(path string, t reflect.Type) error {
	return fmt.Errorf("%s holds a %s, which %w and which the first state did not hold, so a player who joins "+
		"or a replay could not read it; before the session starts, call %s", path, t, ErrUnknownType, e.registration(t))
}
