package inplace_test

import (
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/inplace"
	"github.com/rollback/rollback/internal/state/rules"
)

// A town has no map with pointer keys, so its encoding can be kept from one checksum to the next.
type town struct {
	Day    int
	People []*person
	ByID   map[int]*person
	Stock  map[int8]int32
	Homes  map[int]home
	Field  []int16
	Debris *person `rollback:"unchecked"`
}

type person struct {
	Age    float32
	Name   string
	Friend *person
	Purse  *int16  // in the field
	Plot   []int16 // of the field, or its own
	Held   any
	Action func()
	Wealth big.Int
	Probe  probe
}

type home struct {
	Rooms int
	Owner *person
}

// A probe counts how often it is encoded.
type probe struct{ N int8 }

var probed int

func registerProbe(t *testing.T) {
	encode := func(buf []byte, p *probe) ([]byte, error) {
		probed++
		return append(buf, byte(p.N)), nil
	}
	require.NoError(t, rules.RegisterCodec(func(dst, src *probe) { *dst = *src }, encode, func([]byte, *probe) error { return nil }))
}

const townsfolk = 40

func newTown(r *rand.Rand) *town {
	s := &town{ByID: map[int]*person{}, Stock: map[int8]int32{0: 1, 1: 1}, Homes: map[int]home{}, Field: make([]int16, 200), Debris: new(person)}
	for id := range townsfolk {
		p := &person{Name: "x", Plot: make([]int16, 2, 4), Purse: &s.Field[r.IntN(100)]}
		if start := r.IntN(190); id%3 == 0 {
			p.Plot = s.Field[start : start+3 : start+r.IntN(6)+3]
		}
		s.People = append(s.People, p)
		s.ByID[id] = p
		s.Homes[id%5] = home{Owner: p}
	}
	s.Field = s.Field[:100] // so that some plots make a block only together
	return s
}

// change mostly changes a value. More rarely it changes the size of an encoding, or a reference.
func (s *town) change(r *rand.Rand) {
	p, other, id := s.People[r.IntN(len(s.People))], s.People[r.IntN(len(s.People))], r.IntN(5)
	changes := []func(){
		func() { s.Day++ },
		func() { p.Age += 0.5 },
		func() { p.Probe.N++ },
		func() { *p.Purse++ },
		func() { p.Plot[:cap(p.Plot)][r.IntN(cap(p.Plot))]++ },
		func() { s.Field[:200][r.IntN(200)]++ },
		func() { s.Homes[id] = home{s.Homes[id].Rooms + 1, s.Homes[id].Owner} },
		func() { s.Debris.Age++ },
		func() { p.Name = strconv.Itoa(r.IntN(11)) },
		func() { p.Action = []func(){nil, func() {}}[r.IntN(2)] },
	}
	if r.IntN(8) == 0 {
		changes = []func(){
			func() { p.Plot = p.Plot[:r.IntN(cap(p.Plot)+1)] },
			func() { p.Wealth.Lsh(p.Wealth.Add(&p.Wealth, big.NewInt(1)), 3) },
			func() { s.Stock[int8(id)]++ },
			func() { delete(s.Stock, int8(id)) },
			func() { s.Stock = rekeyed(s.Stock, int8(id), int8(r.IntN(5))) },
			func() { s.ByID = rekeyed(s.ByID, r.IntN(townsfolk), r.IntN(2*townsfolk)) },
			func() { s.People = s.People[:townsfolk-r.IntN(2)] },
			func() { p.Friend = other },
			func() { p.Held = []any{nil, 1, home{id, other}}[r.IntN(3)] },
		}
	}
	changes[r.IntN(len(changes))]()
}

func rekeyed[K comparable, V any](m map[K]V, from, to K) map[K]V {
	if value, ok := m[from]; ok {
		delete(m, from)
		m[to] = value
	}
	return m
}

func TestAChecksumFromKeptPartsIsThatOfAWalk(t *testing.T) {
	registerProbe(t)
	sums, shortcuts := 0, 0
	for seed := range *seeds / 3 {
		random, r := rand.New(rand.NewPCG(seed, 2)), newRig[town](t)
		state := newTown(random)
		saves, wanted := make([]inplace.Save, 2+seed%5), map[int]uint64{}
		for range 200 {
			for range random.IntN(3) {
				state.change(random)
			}
			switch i, roll := random.IntN(len(saves)), random.IntN(10); {
			case roll < 5 || !saves[i].Holds():
				require.NoError(t, r.Save(&saves[i], state))
				wanted[i] = r.hashLive(state)
			case roll < 6:
				r.load(state, &saves[i])
			default:
				probed = 0
				require.Equal(t, wanted[i], r.hash(r.view(&saves[i])), "seed %d", seed)
				sums++
				if probed < townsfolk/2 {
					shortcuts++
				}
			}
		}
	}
	assert.Greater(t, shortcuts, sums/3)
}

func TestOneWalkerTellsTwoHistoriesApart(t *testing.T) {
	a, b := newRig[town](t), newRig[town](t)
	first, second := newTown(rand.New(rand.NewPCG(1, 1))), newTown(rand.New(rand.NewPCG(2, 2)))
	savedA, savedB := a.save(first), b.save(second)
	for range 3 {
		for range 3 {
			assert.Equal(t, a.hashLive(first), a.hash(a.view(savedA)))
		}
		for range 3 {
			assert.Equal(t, a.hashLive(second), a.hash(b.view(savedB)))
		}
	}
}
