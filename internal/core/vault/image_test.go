package vault

import (
	"fmt"
	"io"
	"math/big"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/rules"
	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/testing/console"
)

// A process is a state, and a vault that has seen it as frame 0.
type process[S any] struct {
	state *S
	vault *Vault[S]
}

func start[S any](t testing.TB, first *S) process[S] {
	v, err := New[S](Choose(true))
	require.NoError(t, err)
	v.Learn(first)
	return process[S]{first, v}
}

func (p process[S]) save(t testing.TB) *Cell[S] {
	cell := p.vault.NewCell()
	cell.Save(p.state)
	require.NoError(t, p.vault.Err())
	return cell
}

func (p process[S]) hash(t testing.TB) uint64 {
	hash, err := p.save(t).Hash()
	require.NoError(t, err)
	return hash
}

func (p process[S]) snapshot(t testing.TB) []byte {
	data, err := p.save(t).Encode(nil, walk.Whole)
	require.NoError(t, err)
	_, isImage := p.vault.ImageHash(data)
	require.True(t, isImage)
	return data
}

func (p process[S]) load(t testing.TB, data []byte) {
	cell, err := p.vault.Decode(data)
	require.NoError(t, err)
	cell.Load(p.state)
	require.NoError(t, p.vault.Err())
}

func play(c *console.Console, from, to int) {
	for f := from; f < to; f++ {
		c.Step([2]uint8{uint8(f / 3), uint8(f * f)})
	}
}

func TestAMachineIsHandedOnFromProcessToProcess(t *testing.T) {
	straight, holder := start(t, console.New(512, 64)), start(t, console.New(512, 64))
	for f := 0; f < 400; f += 10 {
		next := start(t, console.New(512, 64))
		window, cpu := new("ours"), next.state.CPU
		next.state.Video.Window = window
		play(next.state, 1000, 1000+f%30) // as before a repair
		next.load(t, holder.snapshot(t))
		assert.Same(t, cpu, next.state.CPU)
		assert.Same(t, window, next.state.Video.Window)

		holder = next
		play(holder.state, f, f+10)
		play(straight.state, f, f+10)
		require.Equal(t, straight.hash(t), holder.hash(t), "frame %d", f)
	}
}

func TestAnImageIsOfTheSavedFrameAndCanBeCompared(t *testing.T) {
	donor, joiner := start(t, console.New(512, 64)), start(t, console.New(512, 64))
	play(donor.state, 0, 50)
	saved, want := donor.save(t), donor.hash(t)
	play(donor.state, 50, 60)
	donor.save(t)
	data, err := saved.Encode(nil, walk.Whole)
	require.NoError(t, err)

	cell, err := joiner.vault.Decode(data)
	require.NoError(t, err)
	differences, err := cell.Diff(saved, 1)
	require.NoError(t, err)
	assert.Empty(t, differences)
	assert.Zero(t, joiner.state.CPU.Cycles, "nothing is written before the load")
	for range 2 {
		require.True(t, cell.Load(joiner.state))
		assert.Equal(t, want, joiner.hash(t))
		play(joiner.state, 0, 20)
	}
}

// zoo has a field of every kind that an image carries.
type (
	zoo struct {
		Keeper   func() int
		Mood     func(*zoo) int
		Animals  []animal
		Queue    []int32
		Map      []uint16
		Tail     []int32
		Cages    map[string]*cage
		Likes    map[any]*cage
		Nobody   *nobody
		Opened   time.Time
		Takings  big.Int
		Log      io.Writer
		Notes    strings.Builder
		Boxer    *boxer
		Spare    sync.Pool
		lock     sync.Mutex
		Visitors int `rollback:"unchecked"`
	}
	cage struct {
		Size  [2]int16
		Door  *int16
		Paint int `rollback:"-"`
	}
	animal interface{ legs() int }
	bird   struct{ Home *cage }
	snake  bool // frame 0 has none
	nobody struct{}

	// boxer makes interfaces as gopher-lua's allocator does.
	boxer struct {
		numbers []float64
		scratch any
		words   *interfaceWords
	}
	interfaceWords struct{ typ, data unsafe.Pointer }
)

func (bird) legs() int  { return 2 }
func (snake) legs() int { return 0 }

var theNobody = &nobody{}

func calm(*zoo) int    { return 1 }
func angry(*zoo) int   { return 2 }
func unknown(*zoo) int { return 3 }

func newBoxer() *boxer {
	b := &boxer{numbers: make([]float64, 0, 4), scratch: 0.0}
	b.words = (*interfaceWords)(unsafe.Pointer(&b.scratch))
	return b
}

func (b *boxer) box(v float64) any {
	b.numbers = append(b.numbers, v)
	b.words.data = unsafe.Pointer(&b.numbers[len(b.numbers)-1])
	return b.scratch
}

func newZoo() *zoo {
	first := &cage{Size: [2]int16{3, 4}}
	z := &zoo{Mood: calm, Animals: []animal{bird{first}}, Queue: make([]int32, 1, 4), Nobody: theNobody, Log: os.Stderr, Boxer: newBoxer()}
	z.Map = make([]uint16, 2048)
	z.Cages = map[string]*cage{"a": first, "b": {}, "c": {}}
	z.Likes = map[any]*cage{first: first, &cage{Size: [2]int16{1}}: nil, &cage{Size: [2]int16{2}}: {}}
	z.Keeper = func() int { return int(first.Size[0]) }
	z.Spare.New = func() any { return new(cage) }
	return z
}

func (z *zoo) live() {
	first := z.Cages["a"]
	first.Size[0] = 77
	made := &cage{Door: &first.Size[1]}
	z.Cages["d"] = made
	delete(z.Cages, "b")
	z.Likes[made] = first
	z.Likes[z.Boxer.box(2.5)] = made
	z.Mood = angry
	z.Animals = append(z.Animals, snake(true), bird{made})
	z.Queue = append(z.Queue, 8, 9)[:2]
	z.Tail = z.Queue[1:]
	z.Opened = time.Unix(5, 6)
	z.Takings.SetInt64(1 << 40)
	z.Notes.WriteString("fed")
	z.Boxer = newBoxer()
	z.Visitors = 12
}

func livedZoo(t testing.TB) process[zoo] {
	require.NoError(t, rules.RegisterFunc(angry))
	donor := start(t, newZoo())
	donor.state.live()
	return donor
}

func TestAnImageKeepsEveryKindOfValue(t *testing.T) {
	donor := livedZoo(t)
	joiner := start(t, newZoo())
	z, first := joiner.state, joiner.state.Cages["a"]
	first.Paint = 5
	z.Spare.Put(first)
	joiner.load(t, donor.snapshot(t))

	assert.Equal(t, donor.hash(t), joiner.hash(t))
	assert.Equal(t, 77, z.Keeper(), "the closure sees the loaded object")
	assert.Equal(t, 2, z.Mood(z))
	assert.Equal(t, 5, first.Paint)
	assert.Same(t, &first.Size[1], z.Cages["d"].Door)
	assert.Same(t, first, z.Likes[z.Cages["d"]])
	assert.Same(t, z.Cages["d"], z.Likes[2.5])
	assert.Equal(t, snake(true), z.Animals[1])
	assert.Equal(t, []int32{0, 8, 9, 0}, z.Queue[:cap(z.Queue)])
	assert.Same(t, &z.Queue[1], &z.Tail[0])
	assert.Same(t, theNobody, z.Nobody)
	assert.Same(t, os.Stderr, z.Log)
	assert.Equal(t, 12, z.Visitors)
	assert.NotSame(t, first, z.Spare.Get(), "a pool is emptied")
	z.Notes.WriteString(" twice")
	assert.Equal(t, "fed twice", z.Notes.String())
	assert.InDelta(t, 1.5, z.Boxer.box(1.5), 0)
	assert.True(t, z.lock.TryLock())
}

func TestASliceWithLessCapacityHereStaysAtHomeUntilItIsOutgrown(t *testing.T) {
	type queue struct {
		Items []int32
		First func() *int32
	}
	build := func(capacity int) process[queue] {
		q := &queue{Items: make([]int32, 1, capacity)}
		first := &q.Items[0]
		q.First = func() *int32 { return first }
		return start(t, q)
	}
	for length := 1; length <= 8; length++ {
		for _, capacity := range []int{1, 4, 8, 16} {
			donor, joiner := build(8), build(capacity)
			donor.state.Items = append(donor.state.Items[:0], []int32{1, 2, 3, 4, 5, 6, 7, 8}[:length]...)
			joiner.load(t, donor.snapshot(t))
			assert.Equal(t, donor.state.Items, joiner.state.Items)
			assert.Equal(t, length <= capacity, joiner.state.First() == &joiner.state.Items[0], "%d in %d", length, capacity)
		}
	}
}

var packageCage cage

func TestWhatCannotTravelIsNamedWithItsPath(t *testing.T) {
	type state struct {
		Zoo    *zoo
		Hash   uintptr
		Cursor unsafe.Pointer
		Column reflect.Value
		ByAddr map[uint64]*cage
		File   *os.File
		Held   any
	}
	type stranger struct{ N int }
	for want, change := range map[string]func(s *state){
		`state.Zoo.Keeper: this closure, .* was made after frame 0`:       func(s *state) { s.Zoo.Keeper = func() int { return int(s.Hash) } },
		`state.Zoo.Mood: .* call rollback.RegisterFunc for vault.unknown`: func(s *state) { s.Zoo.Mood = unknown },
		`state.Hash: a uintptr may be an address`:                         func(s *state) { s.Hash = 1 },
		`state.Cursor: a unsafe.Pointer leads to memory without a type`:   func(s *state) { s.Cursor = unsafe.Pointer(s.Zoo) },
		`state.Column: a reflect.Value leads to memory without a type`:    func(s *state) { s.Column = reflect.ValueOf(s.Zoo) },
		`state.ByAddr: this map is keyed by addresses`: func(s *state) {
			c := new(cage)
			s.ByAddr = map[uint64]*cage{uint64(uintptr(unsafe.Pointer(c))): c}
		},
		`state.File: frame 0 did not hold this \*os.File`:                   func(s *state) { s.File = os.Stdin },
		`state.Held: it holds a vault.stranger, .* rollback.RegisterTypeOf`: func(s *state) { s.Held = stranger{} },
		`state.Zoo.Cages\["z"\]: this vault.cage is a package variable`:     func(s *state) { s.Zoo.Cages["z"] = &packageCage },
		`state.Zoo.Boxer.scratch: .* no longer holds a float64`:             func(s *state) { s.Zoo.Boxer.scratch = "text" },
		`state.Zoo.Boxer.words: .* no longer points to the field scratch`:   func(s *state) { s.Zoo.Boxer.words = new(interfaceWords) },
	} {
		p := start(t, &state{Zoo: newZoo()})
		p.snapshot(t)
		change(p.state)
		p.save(t)
		assert.Regexp(t, want, p.vault.Sendable())
	}
}

func TestAFrameZeroThatCannotBeNumberedAlikeIsFoundOut(t *testing.T) {
	type state struct {
		Sum   int
		Moods []func(*zoo) int `rollback:"unchecked"`
		Set   map[*cage]bool   `rollback:"unchecked"`
		Cages map[uint32]*cage `rollback:"unchecked"`
	}
	build := func() *state {
		return &state{Moods: []func(*zoo) int{calm, unknown}, Cages: map[uint32]*cage{1: {}, 2: {}}}
	}
	data := start(t, build()).snapshot(t)
	for name, change := range map[string]func(*state){
		"funcs in another order": func(s *state) { slices.Reverse(s.Moods) },
		"one object more":        func(s *state) { s.Set = map[*cage]bool{} },
		"other keys":             func(s *state) { s.Cages = map[uint32]*cage{1: {}, 7: {}} },
	} {
		other := build()
		change(other)
		_, err := start(t, other).vault.Decode(data)
		assert.ErrorIs(t, err, ErrOtherOrigin, name)
	}

	twins := build()
	twins.Set = map[*cage]bool{new(cage): true, new(cage): true}
	p := start(t, twins)
	p.save(t)
	assert.ErrorContains(t, p.vault.Sendable(), "only their addresses tell apart")
}

// Under the race detector, a write to the table would show.
func TestATableThatTwoProcessesReadIsNotWritten(t *testing.T) {
	type state struct {
		Table *map[string][]any
		Read  func() string
		Turn  int
	}
	table := map[string][]any{"a": {1, "b", cage{}, time.Unix(1, 0)}}
	build := func() process[state] {
		return start(t, &state{Table: &table, Read: func() string { return fmt.Sprint(table) }})
	}
	data := build().snapshot(t)
	joiner, reader := build(), build()
	var wg sync.WaitGroup
	wg.Go(func() { reader.state.Read() })
	joiner.load(t, data)
	wg.Wait()
	assert.Equal(t, time.Local, table["a"][3].(time.Time).Location())
}

func FuzzImage(f *testing.F) {
	f.Add(livedZoo(f).snapshot(f))
	f.Add(start(f, newZoo()).snapshot(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		joiner := start(t, newZoo())
		z, before := joiner.state, joiner.hash(t)
		held := []unsafe.Pointer{nil}
		for _, f := range []any{z.Keeper, z.Spare.New, calm, angry} {
			held = append(held, rules.Closure(reflect.ValueOf(f)))
		}
		cell, err := joiner.vault.Decode(data)
		require.Equal(t, before, joiner.hash(t), "decoding writes nothing of the game's")
		if err != nil {
			return
		}
		require.True(t, cell.Load(z))
		for _, f := range []any{z.Keeper, z.Spare.New, z.Mood} {
			require.Contains(t, held, rules.Closure(reflect.ValueOf(f)))
		}
		if file, ok := z.Log.(*os.File); ok && file != nil {
			require.Same(t, os.Stderr, file)
		}
		if z.Boxer != nil && z.Boxer.words != nil {
			require.InDelta(t, 1.5, z.Boxer.box(1.5), 0)
		}
		// A save and a hash follow every pointer by its type.
		saved := joiner.vault.NewCell()
		if saved.Save(z); saved.Filled() {
			_, _ = saved.Hash()
			_, _ = saved.Encode(nil, walk.Whole)
		}
	})
}

func TestACartridgeThatHasNotChangedIsLeftOut(t *testing.T) {
	const size = 64 << 10
	donor, joiner, modded := start(t, console.New(size, 64)), start(t, console.New(size, 64)), console.New(size, 64)
	play(donor.state, 0, 20)
	data := donor.snapshot(t)
	assert.Less(t, len(data), size/8)

	joiner.state.ROM[9]++
	joiner.load(t, data)
	assert.Equal(t, donor.state.ROM, joiner.state.ROM)

	modded.ROM[9]++
	_, err := start(t, modded).vault.Decode(data)
	assert.ErrorIs(t, err, ErrOtherOrigin)

	donor.state.ROM[5]++
	joiner.load(t, donor.snapshot(t))
	assert.Equal(t, donor.state.ROM, joiner.state.ROM)
}

func TestAStateWithoutFuncsTakesAnImageForATypeThatFrameZeroLacks(t *testing.T) {
	type farm struct{ Animals []animal }
	donor, joiner := start(t, new(farm)), start(t, new(farm))
	donor.vault.OnUnknown = func(err error) { t.Error(err) }
	donor.state.Animals = []animal{snake(true)}
	joiner.load(t, donor.snapshot(t))
	assert.Equal(t, donor.state, joiner.state)
}
