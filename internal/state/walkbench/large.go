package walkbench

import "math/rand/v2"

// Tiles is a large map of which little changes.
type Tiles struct {
	Frame uint64
	Tiles []uint32
}

// NewTiles returns a map of n tiles.
func NewTiles(n int) *Tiles {
	s, r := &Tiles{Tiles: make([]uint32, n)}, newRand()
	for i := range s.Tiles {
		s.Tiles[i] = r.Uint32()
	}
	return s
}

// Step changes the tile that a number chooses.
func (s *Tiles) Step(choice uint64) {
	s.Frame++
	s.Tiles[choice%uint64(len(s.Tiles))]++
}

// CopyTiles copies by hand.
func CopyTiles(dst, src *Tiles) {
	dst.Frame = src.Frame
	dst.Tiles = append(dst.Tiles[:0], src.Tiles...)
}

// Trooper is an entity with a short slice, that points to another.
type Trooper struct {
	Body
	Orders []uint32
	Target *Trooper
}

// Troops keeps its entities in a map, by IDs from 0.
type Troops struct {
	Frame uint64
	ByID  map[uint32]*Trooper
}

// NewTroops returns a state of n entities.
func NewTroops(n int) *Troops {
	s, r := &Troops{ByID: map[uint32]*Trooper{}}, newRand()
	for id := range n {
		s.ByID[uint32(id)] = &Trooper{Body: newBody(r, id), Orders: newOrders(r)}
	}
	for id := range n {
		s.ByID[uint32(id)].Target = s.ByID[r.Uint32N(uint32(n))]
	}
	return s
}

func newOrders(r *rand.Rand) []uint32 {
	orders := make([]uint32, 1+r.IntN(4))
	for i := range orders {
		orders[i] = r.Uint32()
	}
	return orders
}

func (s *Troops) chosen(choice uint64) *Trooper { return s.ByID[uint32(choice%uint64(len(s.ByID)))] }

// Step changes the entity that a number chooses.
func (s *Troops) Step(choice uint64) {
	s.Frame++
	t := s.chosen(choice)
	t.Health++
	t.Orders[0]++
}

// Retarget is Step, and points that entity at another.
func (s *Troops) Retarget(choice uint64) {
	s.Step(choice)
	s.chosen(choice).Target = s.chosen(choice >> 32)
}

// CopyTroops copies by hand. It reuses the entities and the map of the last copy.
func CopyTroops(dst, src *Troops) {
	dst.Frame = src.Frame
	if dst.ByID == nil {
		dst.ByID = make(map[uint32]*Trooper, len(src.ByID))
	}
	copyOf := func(id uint32) *Trooper {
		t := dst.ByID[id]
		if t == nil {
			t = new(Trooper)
			dst.ByID[id] = t
		}
		return t
	}
	for id, from := range src.ByID {
		to := copyOf(id)
		to.Body = from.Body
		to.Orders = append(to.Orders[:0], from.Orders...)
		to.Target = copyOf(from.Target.ID)
	}
	if len(dst.ByID) == len(src.ByID) {
		return
	}
	for id := range dst.ByID {
		if src.ByID[id] == nil {
			delete(dst.ByID, id)
		}
	}
}
