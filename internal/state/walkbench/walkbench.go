// Package walkbench holds the states that saving is measured on, each with the
// copy that a careful programmer would write by hand, reusing its storage.
package walkbench

import "math/rand/v2"

// Entities is the size of the standard states.
const Entities = 10_000

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// Vec is a point.
type Vec struct{ X, Y float32 }

// Body is what every entity has.
type Body struct {
	ID       uint32
	Pos, Vel Vec
	Health   int32
	Timers   [8]uint16
	Flags    uint64
}

func newBody(r *rand.Rand, id int) Body {
	return Body{
		ID: uint32(id), Pos: Vec{r.Float32(), r.Float32()}, Vel: Vec{r.Float32(), r.Float32()},
		Health: r.Int32N(100), Flags: r.Uint64(),
	}
}

// Flat is 64 KiB without references.
type Flat struct {
	Frame  uint64
	Memory [64<<10 - 8]byte
}

// NewFlat returns a filled Flat.
func NewFlat() *Flat {
	s, r := new(Flat), newRand()
	for i := range s.Memory {
		s.Memory[i] = byte(r.Uint32())
	}
	return s
}

// CopyFlat copies by hand.
func CopyFlat(dst, src *Flat) { *dst = *src }

// Unit is an entity with a name.
type Unit struct {
	Body
	Name string
}

// Slices keeps its entities in slices that grew by append.
type Slices struct {
	Frame       uint64
	Units       []Unit
	Projectiles []Body
}

// NewSlices returns a state of n entities.
func NewSlices(n int) *Slices {
	s, r := new(Slices), newRand()
	for id := range n {
		if id%2 == 0 {
			s.Units = append(s.Units, Unit{newBody(r, id), "unit"})
		} else {
			s.Projectiles = append(s.Projectiles, newBody(r, id))
		}
	}
	return s
}

// CopySlices copies by hand.
func CopySlices(dst, src *Slices) {
	dst.Frame = src.Frame
	dst.Units = append(dst.Units[:0], src.Units...)
	dst.Projectiles = append(dst.Projectiles[:0], src.Projectiles...)
}

// Actor is an entity that points to another.
type Actor struct {
	Body
	Target *Actor
}

// Graph keeps its entities behind pointers, in a slice and in a map.
type Graph struct {
	Frame  uint64
	Actors []*Actor // indexed by ID
	ByID   map[uint32]*Actor
}

// NewGraph returns a state of n entities, of which one in four has a target.
func NewGraph(n int) *Graph {
	s, r := &Graph{ByID: map[uint32]*Actor{}}, newRand()
	for id := range n {
		a := &Actor{Body: newBody(r, id)}
		s.Actors, s.ByID[a.ID] = append(s.Actors, a), a
	}
	for i := 0; i < n; i += 4 {
		s.Actors[i].Target = s.Actors[r.IntN(n)]
	}
	return s
}

// CopyGraph copies by hand. It finds the copy of an actor by its ID, which a walker cannot know to do.
func CopyGraph(dst, src *Graph) {
	dst.Frame = src.Frame
	for len(dst.Actors) < len(src.Actors) {
		dst.Actors = append(dst.Actors, new(Actor))
	}
	dst.Actors = dst.Actors[:len(src.Actors)]
	for i, a := range src.Actors {
		*dst.Actors[i] = *a
		if a.Target != nil {
			dst.Actors[i].Target = dst.Actors[a.Target.ID]
		}
	}
	if dst.ByID == nil {
		dst.ByID = make(map[uint32]*Actor, len(src.ByID))
	}
	clear(dst.ByID)
	for id, a := range src.ByID {
		dst.ByID[id] = dst.Actors[a.ID]
	}
}

// Carrier is an entity with a slice of its own.
type Carrier struct {
	Body
	Items []uint32
}

// Nested keeps its entities in a slice, and a short slice in each of them.
type Nested struct {
	Frame    uint64
	Carriers []Carrier
}

// NewNested returns a state of n entities with one to eight items each.
func NewNested(n int) *Nested {
	s, r := new(Nested), newRand()
	for id := range n {
		c := Carrier{Body: newBody(r, id)}
		for range 1 + r.IntN(8) {
			c.Items = append(c.Items, r.Uint32())
		}
		s.Carriers = append(s.Carriers, c)
	}
	return s
}

// CopyNested copies by hand.
func CopyNested(dst, src *Nested) {
	dst.Frame = src.Frame
	for len(dst.Carriers) < len(src.Carriers) {
		dst.Carriers = append(dst.Carriers, Carrier{})
	}
	dst.Carriers = dst.Carriers[:len(src.Carriers)]
	for i := range src.Carriers {
		to, from := &dst.Carriers[i], &src.Carriers[i]
		to.Body, to.Items = from.Body, append(to.Items[:0], from.Items...)
	}
}
