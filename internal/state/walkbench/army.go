package walkbench

// Soldier has ints, floats and bools in the order that a game would write them, and so has padding.
type Soldier struct {
	ID       int32
	Alive    bool
	Pos, Vel Vec
	Health   int16
	Heading  float64
	Team     uint8
	Score    int
	Cooldown int32
	Firing   bool
}

// Army keeps its entities in one slice.
type Army struct {
	Frame    uint64
	Soldiers []Soldier
}

// NewArmy returns a state of n entities.
func NewArmy(n int) *Army {
	s, r := &Army{Soldiers: make([]Soldier, n)}, newRand()
	for id := range n {
		s.Soldiers[id] = Soldier{
			ID: int32(id), Alive: r.IntN(8) > 0, Pos: Vec{r.Float32(), r.Float32()}, Vel: Vec{r.Float32(), r.Float32()},
			Health: int16(r.IntN(100)), Heading: r.Float64(), Team: uint8(id % 4), Score: r.IntN(1000), Cooldown: r.Int32N(60), Firing: r.IntN(2) > 0,
		}
	}
	return s
}
