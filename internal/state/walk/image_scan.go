package walk

import (
	"errors"
	"fmt"
	"reflect"
	"sort"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// These find what cannot travel in an image. Whatever they let through loads as it was.

// scanForImage is scan, with the checks that need the blocks.
func (g *graph) scanForImage(root unsafe.Pointer) error {
	if err := g.scan(root, scanToImage, maxWork); err != nil {
		return err
	}
	for i := range g.nodes {
		var err error
		if n := &g.nodes[i]; n.kind == nodeMap {
			err = g.checkAddressKeys(n.plan.key, g.maps[n.part])
		} else if n.kind == nodeRun && g.order[g.blocks[n.part].first].index == int32(i) {
			err = g.checkPlacement(&g.blocks[n.part])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", g.pathToNode(i), err)
		}
	}
	return nil
}

// forget lets go of all that the last scan has read.
func (g *graph) forget() { *g = graph{env: g.env} }

func (g *graph) checkPlacement(b *block) error {
	switch _, placed := g.origin.homeOf(b); {
	case placed == astride:
		return fmt.Errorf("this %s overlaps an object of frame 0 without being a part of it", b.plan.typ)
	case placed == madeLater && !inHeap(b.ptr):
		return errPackageVariable(b.plan.typ)
	}
	return nil
}

func errPackageVariable(t reflect.Type) error {
	return fmt.Errorf("this %s is a package variable that frame 0 did not point to, and a copy would not equal it; name it with RegisterShared", t)
}

var errAddressKeys = errors.New("this map is keyed by addresses, which are others in another process; key it by the pointers themselves, or by IDs")

// checkAddressKeys refuses a map in which a key is the address of something in the state.
func (g *graph) checkAddressKeys(key *plan, entries mapEntries) error {
	if key.kind != kindScalar || key.size != 8 {
		return nil
	}
	for _, k := range unsafe.Slice((*uint64)(entries.keys), entries.len) {
		i := sort.Search(len(g.blocks), func(i int) bool { return uint64(g.blocks[i].start()) >= k })
		if i < len(g.blocks) && uint64(g.blocks[i].start()) == k {
			return errAddressKeys
		}
	}
	return nil
}

// checkOpaque says why a value without an encoding, which is not zero, cannot travel.
func (e *env) checkOpaque(p *plan, slot unsafe.Pointer) error {
	switch {
	case p.typ.Kind() == reflect.Uintptr:
		return fmt.Errorf("a %s may be an address, which is another in another process", p.typ)
	case p.class == rules.Untyped, p.class == rules.Reflected:
		return fmt.Errorf("a %s leads to memory without a type, which another machine must not write to", p.typ)
	}
	if _, ok := e.origin.handleNumber(p, slot); ok {
		return nil
	}
	if p.typ.Kind() != reflect.Func {
		return fmt.Errorf("frame 0 did not hold this %s, and no other process can make it; tag its field `rollback:\"-\"`", p.typ)
	}
	_, err := e.travelName(p, slot)
	return err
}

// checkHeld says why what an interface holds cannot travel.
func (e *env) checkHeld(p, held *plan) error {
	if p.view.holds != nil && (held == nil || held.typ != p.view.holds) {
		return fmt.Errorf("a pointer of another type leads to this interface, which no longer holds a %s", p.view.holds)
	}
	if held == nil || e.imageTypes().knows(held) {
		return nil
	}
	return fmt.Errorf("it holds a %s, which %w and which frame 0 did not hold; before the session starts, call %s",
		held.typ, ErrUnknownType, e.registration(held.typ))
}

// knownTypes are those that an image may name, by name: a fresh process finds the same ones.
type knownTypes struct {
	byName map[string][]*plan
	has    map[*plan]bool
}

func (k *knownTypes) knows(p *plan) bool { return k.has[p] }

// byTag returns nil unless just one type has the tag.
func (k *knownTypes) byTag(tag []byte) (found *plan) {
	for _, p := range k.byName[string(tag[:max(len(tag)-shapeSize, 0)])] {
		if p.tag() != string(tag) {
			continue
		}
		if found != nil {
			return nil
		}
		found = p
	}
	return found
}

// imageTypes returns the registered types, those that frame 0 held, and all that these and the
// state's type lead to. An interface leads to the types of its own package that implement it.
func (e *env) imageTypes() *knownTypes {
	if e.known != nil {
		return e.known
	}
	e.known = &knownTypes{byName: map[string][]*plan{}, has: map[*plan]bool{}}
	queue := append(registeredTypes(), e.root.typ)
	queue = append(queue, e.origin.held...)
	queue = append(queue, e.catalog.rules.Shared.Held()...)
	for i := 0; i < len(queue); i++ {
		for _, t := range formsOf(queue[i]) {
			p, err := e.catalog.plan(t)
			if err != nil || e.known.has[p] {
				continue
			}
			e.known.has[p] = true
			e.known.byName[typeName(t)] = append(e.known.byName[typeName(t)], p)
			for _, child := range p.children() {
				queue = append(queue, child.typ)
			}
			queue = append(queue, implementers(t)...)
		}
	}
	return e.known
}

func implementers(t reflect.Type) (found []reflect.Type) {
	if t.Kind() != reflect.Interface || t.NumMethod() == 0 {
		return nil
	}
	for _, candidate := range linkedTypes()[t.PkgPath()] {
		if reflect.PointerTo(candidate).Implements(t) {
			found = append(found, candidate)
		}
	}
	return found
}
