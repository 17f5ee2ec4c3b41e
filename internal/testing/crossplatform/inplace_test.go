package crossplatform

import (
	"math/big"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/rollbacktest"
)

// colony holds what only saving in place takes, in fields of every size and alignment.
type (
	colony struct {
		Flag    int8
		Ants    []*ant
		Scent   map[*ant]int16
		Timers  []func() bool
		Column  reflect.Value
		Cursor  unsafe.Pointer // into Column
		Food    big.Int
		Trail   []byte
		Profile int `rollback:"unchecked"`
		spare   sync.Pool
	}
	ant struct {
		Caste *caste
		Age   int8
		Load  int64
		Seen  int `rollback:"-"`
	}
	caste struct{ Strength [2]int32 }
)

var castes = []caste{{[2]int32{1, 2}}, {[2]int32{3, 4}}}

func newColony() *colony {
	column := make([]int16, 3)
	c := &colony{Scent: map[*ant]int16{}, Column: reflect.ValueOf(column), Cursor: unsafe.Pointer(&column[1])}
	c.spare.New = func() any { return new(ant) }
	return c
}

func (c *colony) step(r rollback.Request[int8, colony]) {
	c.Profile += int(unsafe.Sizeof(c))
	c.Flag += r.Inputs[1].Input
	if r.Frame%50 == 0 {
		runtime.GC()
	}
	if (int(r.Inputs[0].Input)+int(r.Frame))%3 == 0 {
		a, _ := c.spare.Get().(*ant)
		*a = ant{Caste: &castes[c.Flag&1]}
		c.Ants = append(c.Ants, a)
		c.Timers = append(c.Timers, func() bool { return c.work(a) })
	}
	c.Timers = slices.DeleteFunc(c.Timers, func(timer func() bool) bool { return timer() })
}

func (c *colony) work(a *ant) (dead bool) {
	a.Age++
	a.Load += int64(a.Caste.Strength[1]) << 33
	c.Scent[a] += int16(c.Flag)
	*(*int16)(c.Cursor) += c.Scent[a]
	if a.Age < 9 || a.Caste == &castes[1] && a.Age < 14 {
		return false
	}
	c.Food.Add(&c.Food, big.NewInt(a.Load))
	c.Trail = append(c.Trail[len(c.Trail)/9:], byte(c.Flag))
	c.Ants = slices.DeleteFunc(c.Ants, func(other *ant) bool { return other == a })
	delete(c.Scent, a)
	c.spare.Put(a)
	return true
}

func TestInPlace(t *testing.T) {
	check(t, rollback.RegisterShared("castes", &castes))
	game := rollbacktest.Game[int8, colony]{New: newColony, Step: (*colony).step}
	game.Configure = func(b *rollback.SessionBuilder[int8, colony]) { b.WithSaveInPlace(true) }
	rollbacktest.SyncTest(t, game, rollbacktest.Frames(60), rollbacktest.Runs(1))
	result := rollbacktest.Match(t, game, rollbacktest.Frames(150), rollbacktest.Spectators(1))
	if len(result.State.Trail) == 0 || result.Stats[0].Rollbacks == 0 {
		t.Fatalf("too little happened: %+v", result)
	}
	t.Logf("same inplace %016x", result.Checksum)
}
