package walk

import (
	"unsafe"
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
}

// held returns the plan and address of what the interface at slot holds. The
// plan is nil for a nil interface.
func (e *env) held(p *plan, slot unsafe.Pointer) (*plan, unsafe.Pointer, *refusal) {
	h := (*interfaceHeader)(slot)
	if h.typ == nil {
		return nil, nil, nil
	}
	if h.typ != e.lastWord {
		held := e.heldPlans[h.typ]
		if held == nil {
			t := p.value(slot).Elem().Type()
			var err *refusal
			if held, err = e.catalog.heldPlan(t); err != nil {
				return nil, nil, &refusal{".(" + shorten(t.String(), maxValueLength) + ")" + err.path, err.reason}
			}
			e.heldPlans[h.typ] = held
		}
		e.lastWord, e.lastPlan = h.typ, held
	}
	if e.lastPlan.direct {
		return e.lastPlan, unsafe.Pointer(&h.data), nil
	}
	return e.lastPlan, h.data, nil
}

// checkKeys refuses map keys whose interfaces hold what a key's type may not.
func (e *env) checkKeys(p *plan, ptr unsafe.Pointer, n, depth int) *refusal {
	if depth > maxDepth {
		return &refusal{"", errTooDeep}
	}
	for i := range n {
		for _, o := range p.links {
			slot := unsafe.Add(p.at(ptr, i), o.offset)
			inner, count, below := o.plan, o.n, depth
			var err *refusal
			if o.code == opInterface {
				inner, slot, err = e.held(o.plan, slot)
				count, below = 1, depth+1
			}
			if inner != nil && (inner.has(notInKeys) || !inner.typ.Comparable()) {
				err = &refusal{"", keyError(inner)}
			} else if inner != nil {
				err = e.checkKeys(inner, slot, count, below)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
