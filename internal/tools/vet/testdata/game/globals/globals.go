//rollback:deterministic
package globals

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/game/util"
	"example.com/lib"
	"example.com/lib/dice"
)

type stats struct {
	hits  int
	moves []int
}

func (s *stats) hit()      { s.hits++ }
func (s *stats) read() int { return s.hits }
func (s stats) copied()    { s.hits++ }
func fill(s []int)         { s[0] = 1 }

var (
	nextID  int
	table   [4]int
	lookup  = map[int]int{}
	total   stats
	all     []*stats
	rng     = rand.New(rand.NewPCG(1, 2))
	die     dice.Dice
	counter atomic.Int64
	cache   lib.Cache
	mu      sync.Mutex
	once    sync.Once
	hook    = func() { nextID++ } // want `package variable nextID`
	built   = func() int { table[1] = 1; return 1 }()
)

func init() {
	nextID = 1
	put := func(i int) { lookup[i] = i }
	put(1)
	build(3)
	util.Register()
	hook = func() { nextID-- } // want `package variable nextID`
}

func build(i int) {
	if table[i] = i; i > 0 {
		build(i - 1)
	}
}

func reported() {
	nextID++          // want `write to package variable nextID, which a rollback does not restore; move it into the state`
	table[0] = 1      // want `variable table`
	lookup[1] += 2    // want `variable lookup`
	delete(lookup, 1) // want `variable lookup`
	util.Level = 2    // want `variable util.Level`
	total.hit()       // want `globals.stats.hit changes package variable total`
	fill(table[:])    // want `globals.fill changes package variable table`
	rng.IntN(6)       // want `rand.Rand.IntN changes package variable rng`
	die.Roll()        // want `dice.Dice.Roll changes package variable die`
	counter.Add(1)    // want `variable counter`
	util.Register()   // want `through util.Register, at util/util.go:\d+: write to package variable Level`
	p := &total
	p.hits = 0 // want `variable total`
	shallow := total
	shallow.moves[0] = 1 // want `variable total`
	for _, s := range all {
		s.hits++ // want `variable all`
	}
	for nextID = range 3 { // want `variable nextID`
	}
}

func fine(s *stats) {
	mu.Lock()
	defer mu.Unlock()
	once.Do(func() { table[2] = 2 })
	s.hits = total.read() + cache.Get() + int(counter.Load())
	s.hit()
	total.copied()
	local := table
	local[0] = 1
	deep := total
	deep.moves = slices.Clone(deep.moves)
	deep.moves[0] = 1
	copy(s.moves, table[:])
	nextID := 0
	nextID++
	_ = nextID
}
