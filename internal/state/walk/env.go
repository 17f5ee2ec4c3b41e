package walk

import (
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// env is what all the passes of one walker share.
type env struct {
	tools
	catalog *catalog
	root    *plan

	// heldPlans is keyed by the first word of an interface.
	heldPlans map[unsafe.Pointer]*plan
	lastWord  unsafe.Pointer
	lastPlan  *plan
	// met is the values of heldPlans, in the order in which they were met.
	met []*plan
	own ownTypes

	// These are for images.
	origin *origin
	known  *knownTypes
}

// held returns the plan and address of what the interface at slot holds. The
// plan is nil for a nil interface, and in a checksum for what is not the simulation's.
func (e *env) held(p *plan, slot unsafe.Pointer) (*plan, unsafe.Pointer, *refusal) {
	if p.class == rules.Reflected {
		return e.reflected(slot)
	}
	h := (*rules.Interface)(slot)
	if h.Type == nil {
		return nil, nil, nil
	}
	if h.Type != e.lastWord {
		held := e.heldPlans[h.Type]
		if held == nil {
			var err *refusal
			if held, err = e.meet(h.Type, p.value(slot).Elem().Type()); err != nil {
				return nil, nil, err
			}
		}
		e.lastWord, e.lastPlan = h.Type, held
	}
	switch held := e.lastPlan; {
	case held.class == rules.Outside && e.catalog.checked:
		return nil, nil, nil
	case held.direct:
		return held, unsafe.Pointer(&h.Data), nil
	}
	return e.lastPlan, h.Data, nil
}

// meet returns the plan of a type that is held for the first time.
func (e *env) meet(key unsafe.Pointer, t reflect.Type) (*plan, *refusal) {
	held, err := e.catalog.heldPlan(t)
	if err != nil {
		return nil, &refusal{".(" + rules.Shorten(t.String(), maxValueLength) + ")" + err.path, err.reason}
	}
	e.heldPlans[key] = held
	e.met = append(e.met, held)
	return held, nil
}

// reflected is held for a reflect.Value.
func (e *env) reflected(slot unsafe.Pointer) (held *plan, value unsafe.Pointer, err *refusal) {
	t, word, direct := rules.Reflects(slot)
	if t == nil {
		return nil, nil, nil
	}
	key := reflect.ValueOf(t).UnsafePointer()
	held = e.heldPlans[key]
	if held == nil {
		held, err = e.meet(key, t)
	}
	if direct {
		return held, unsafe.Pointer(word), err
	}
	return held, *word, err
}

// checkKeys refuses map keys that have no order which all peers share.
func (e *env) checkKeys(p *plan, ptr unsafe.Pointer, n, depth int) *refusal {
	switch {
	case depth > maxDepth:
		return &refusal{"", errTooDeep}
	case n > 0 && e.catalog.image && (p.has(hasCodec|hasShared|hasIgnored) || !p.typ.Comparable()):
		return refuse("", "a key of type %s has a tagged field or a codec, so a copy would not equal it", p.typ)
	case n > 0 && !e.catalog.image && (p.has(notInKeys) || !p.typ.Comparable()):
		return &refusal{"", keyError(p)}
	}
	for i := 0; i < n && p.slots > 0; i++ {
		for _, o := range p.links {
			if err := e.checkKeySlot(p, o, unsafe.Add(p.at(ptr, i), o.offset), depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *env) checkKeySlot(key *plan, o op, slot unsafe.Pointer, depth int) *refusal {
	switch o.code {
	case opArray:
		return e.checkKeys(o.plan, slot, o.n, depth)
	case opInterface:
		held, value, err := e.held(o.plan, slot)
		if held == nil && e.catalog.inPlace && (*rules.Interface)(slot).Type != nil {
			return &refusal{"", keyError(key)} // all that is outside hashes as nil
		}
		if held == nil {
			return err
		}
		return e.checkKeys(held, value, 1, depth+1)
	}
	if e.catalog.image {
		return nil
	}
	if to := *(*unsafe.Pointer)(slot); to == nil || e.hasShared(o.plan.elem, to, 1) {
		return nil
	}
	return &refusal{"", keyError(key)}
}
