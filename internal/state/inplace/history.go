// Package inplace saves a state without copying its graph. It remembers the
// bytes of every object that the state reaches, and a load puts them back at
// the same addresses. So every pointer stays valid, wherever it is kept.
//
// Each object has one copy, its shadow. The shadows together hold one saved
// version. Every other version is a log of the bytes in which it differs from
// a neighbour, so the versions form a tree, and the shadows can be turned to any
// of them by swapping logs along the way. Reading a version turns only the
// shadows; the game's memory is written by Load alone.
package inplace

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// A History holds the saved versions of one session's state. One goroutine uses it at a time.
type History[T any] struct{ history }

// A Save is a place for one version. Its zero value is empty. It must not be copied.
type Save struct {
	version *version
	view    *view // once it has been read
}

// Holds reports whether anything has been saved in s.
func (s *Save) Holds() bool { return s.version != nil }

// history is the part of a History that does not depend on its type parameter.
type history struct {
	layouts layouts
	root    *layout
	objects objects
	tree    tree
	tracer  tracer
	copier  copier
	// base is the version that was last saved or loaded, which the live state follows from.
	base    *version
	none    members // before the first save
	view    view
	changed []*object // scratch of a load
}

var errOtherRoot = errors.New("a state that is saved in place must be loaded into the variable that it was saved from")

// New returns an empty history, or an error with the path to a field that can never be saved.
func New[T any](set *rules.Set) (*History[T], error) {
	t := reflect.TypeFor[T]()
	if err := checkType(set, t); err != nil {
		return nil, err
	}
	h := new(History[T])
	h.layouts = newLayouts(set)
	h.root = h.layouts.of(t)
	h.tree.objects = &h.objects
	h.tracer.history = &h.history
	h.view.history = &h.history
	return h, nil
}

// Save makes dst hold the state as it is now. On an error dst is untouched.
func (h *History[T]) Save(dst *Save, state *T) error { return h.save(dst, unsafe.Pointer(state)) }

// Load puts back what the state reached when src was saved, and writes only what has changed.
func (h *History[T]) Load(state *T, src *Save) error {
	return h.load(unsafe.Pointer(state), src.version)
}

// Root returns the variable that s was saved from. Read it through Memory.
func (h *History[T]) Root(s *Save) *T { return (*T)(s.version.root) }

// Size is the bytes that the state reached when that last changed, less those of its maps.
func (h *history) Size() int { return int(min(h.tracer.bytes, maxBytes)) }

// TypesMet counts the types that saves have met in interfaces.
func (h *history) TypesMet() int { return len(h.layouts.held) }

func (h *history) save(dst *Save, root unsafe.Pointer) error {
	if h.base != nil {
		h.tree.turnTo(h.base)
	}
	v := h.tree.fresh(root)
	defer h.abandon(v) // also if the game's codec or roots function panics
	h.copier.record(&v.log)
	old := &h.none
	if h.base != nil && h.base.root == root {
		old = h.base.members
	}
	if compared := h.recordUnmoved(old); compared == len(old.list) && compared > 0 {
		v.members = old
		v.members.users++
	} else {
		v.members = h.tree.freshMembers()
		if err := h.tracer.trace(v.members, old, compared, root); err != nil {
			return err
		}
	}
	h.tree.grow(v)
	h.tree.hold(&h.base, v)
	h.tree.hold(&dst.version, v)
	h.tree.compact()
	return nil
}

// abandon undoes a save that did not finish.
func (h *history) abandon(v *version) {
	if v.holders == 0 {
		v.log.swap()
		h.tree.discard(v)
	}
}

// recordUnmoved brings the shadows of known objects up to date, and returns how many had no changed
// reference. It stops at the first that has one, since the objects after it may be the state's no more.
func (h *history) recordUnmoved(known *members) int {
	if known.hasRoots {
		return 0
	}
	c := &h.copier
	for i, o := range known.list {
		if o.isPlainlyUnchanged() {
			continue
		}
		c.object(o)
		if c.moved {
			return i
		}
	}
	return len(known.list)
}

func (h *history) load(root unsafe.Pointer, v *version) error {
	if v.root != root {
		return fmt.Errorf("%s: %w", rules.RootName(h.root.typ), errOtherRoot)
	}
	h.tree.turnTo(v)
	h.tree.hold(&h.base, v)

	// Pointers go first. Another object may see the same word as a uintptr, and
	// writing that would hide the pointer from the collector.
	c, changed := &h.copier, h.changed[:0]
	c.begin(restorePointers)
	for _, o := range v.members.list {
		if o.isPlainlyUnchanged() {
			continue
		}
		if o.has(byWords) {
			o.restoreWords()
			continue
		}
		if o.kind == kindRun {
			c.object(o)
		}
		changed = append(changed, o)
	}
	c.begin(restoreBytes)
	for _, o := range changed {
		if o.kind == kindRun {
			c.object(o)
		}
	}
	// Maps go last, when all that their keys are made of is in place.
	for _, o := range changed {
		if o.kind == kindMap {
			c.restoreMap(o)
		}
	}
	clear(changed)
	h.changed = changed
	return nil
}
