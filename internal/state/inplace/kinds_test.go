package inplace_test

import (
	"bytes"
	"context"
	"io"
	"log"
	"log/slog"
	"math"
	"math/big"
	"net"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unique"
	"unsafe"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/inplace"
	"github.com/rollback/rollback/internal/state/rules"
)

type holder[F any] struct{ Field F }

// undoes checks that a change shows in the hash, and that a load takes it back.
func undoes[F any](t *testing.T, field F, change func(*F)) *F {
	t.Helper()
	r, state := newRig[holder[F]](t), &holder[F]{field}
	before, saved := r.hashLive(state), r.save(state)
	change(&state.Field)
	assert.NotEqual(t, before, r.hashLive(state))
	later := r.save(state)
	assert.Equal(t, before, r.hash(r.view(saved)))
	assert.Equal(t, r.hashLive(state), r.hash(r.view(later)))
	r.load(state, saved)
	assert.Equal(t, before, r.hashLive(state))
	return &state.Field
}

func TestStandardTypesAreRolledBack(t *testing.T) {
	once, runs := undoes(t, new(sync.Once), func(o **sync.Once) { (*o).Do(func() {}) }), 0
	(*once).Do(func() { runs++ })
	assert.Equal(t, 1, runs, "a Once is undone with what it guarded")

	text := undoes(t, new(strings.Builder), func(b **strings.Builder) { (*b).WriteString("hello") })
	assert.Empty(t, (*text).String())
	column := make([]int, 2)
	undoes(t, reflect.ValueOf(column), func(v *reflect.Value) { v.Index(1).SetInt(7) })
	assert.Equal(t, []int{0, 0}, column)
	variable := new(5)
	undoes(t, reflect.ValueOf(variable).Elem(), func(v *reflect.Value) { v.SetInt(7) })
	undoes(t, reflect.ValueOf(variable), func(v *reflect.Value) { v.Elem().SetInt(7) })
	undoes(t, reflect.ValueOf(struct{ A, B *int }{B: variable}).Field(1), func(v *reflect.Value) { v.Elem().SetInt(7) })
	assert.Equal(t, 5, *variable)
	undoes(t, time.Unix(1, 0), func(at *time.Time) { *at = at.Add(1) })
	undoes(t, net.UDPAddr{IP: net.IP{127, 0, 0, 1}}, func(a *net.UDPAddr) { a.IP[3]++ })
	undoes(t, unique.Handle[string]{}, func(h *unique.Handle[string]) { *h = unique.Make("name") })
	undoes(t, map[reflect.Type]int{reflect.TypeFor[int](): 1}, func(m *map[reflect.Type]int) { (*m)[reflect.TypeFor[bool]()] = 1 })
	undoes(t, map[string]big.Int{"a": *big.NewInt(1)}, func(m *map[string]big.Int) { (*m)["a"] = *big.NewInt(2) })
	undoes(t, [3000]byte{}, func(b *[3000]byte) { b[0], b[1023], b[1024], b[2999] = 1, 2, 3, 4 })
	undoes(t, make([]string, 300), func(s *[]string) { (*s)[299] = "last" })
}

func TestATypeThatIsDefinedFromAStandardOneIsTreatedLikeIt(t *testing.T) {
	type (
		pointer atomic.Pointer[int]
		once    sync.Once
		name    unique.Handle[string]
		lock    sync.Mutex
		table   sync.Map
	)
	target := new(int)
	held := new(pointer)
	(*atomic.Pointer[int])(held).Store(target)
	undoes(t, held, func(**pointer) { *target = 7 })
	assert.Zero(t, *target)
	undoes(t, new(once), func(o **once) { (*sync.Once)(*o).Do(func() {}) })
	assert.Equal(t, rules.Handle, rules.ClassOf(reflect.TypeFor[name]()))
	assert.Equal(t, rules.Outside, rules.ClassOf(reflect.TypeFor[lock]()))
	assert.Equal(t, rules.Unsavable, rules.ClassOf(reflect.TypeFor[table]()))
}

func TestWhatIsNotTheSimulationsIsLeftAlone(t *testing.T) {
	type outside struct {
		File   *os.File
		Out    io.Writer
		Log    *log.Logger
		Slog   *slog.Logger
		Ctx    context.Context
		Zone   *time.Location
		Lock   sync.RWMutex
		Camera *holder[struct {
			X int `rollback:"-"`
		}]
	}
	var written bytes.Buffer
	ctx, cancel := context.WithCancel(t.Context())
	state := &outside{
		File: os.Stdin, Out: os.Stdout, Log: log.New(&written, "", 0), Slog: slog.New(slog.NewTextHandler(&written, nil)), Ctx: ctx, Zone: time.Local,
	}
	reflect.ValueOf(&state.Camera).Elem().Set(reflect.New(reflect.TypeOf(state.Camera).Elem()))
	r := newRig[outside](t)
	saved := r.save(state)
	assert.Equal(t, r.hashLive(&outside{Camera: state.Camera}), r.hashLive(state), "a peer need not have them")

	state.Log.Print("one")
	state.Slog.Info("two")
	state.Lock.Lock()
	state.Camera.Field.X = 4
	cancel()
	r.load(state, saved)
	assert.Regexp(t, "(?s)one.*two", written.String())
	assert.False(t, state.Lock.TryLock())
	assert.Equal(t, 4, state.Camera.Field.X)
	assert.Error(t, state.Ctx.Err())
}

func TestALoadEmptiesEachPool(t *testing.T) {
	type state struct {
		Live *int
		Pool *sync.Pool
	}
	s, r := &state{new(1), &sync.Pool{New: func() any { return new(2) }}}, newRig[state](t)
	for range 100 {
		saved := r.save(s)
		s.Pool.Put(s.Live)
		s.Live = nil
		r.load(s, saved)
		require.NotSame(t, s.Live, s.Pool.Get(), "it is in use again")
	}
}

func saveError[F any](t *testing.T, field F) error {
	h, err := inplace.New[holder[F]](rules.Current())
	if err != nil {
		return err
	}
	state, saved := new(holder[F]), new(inplace.Save)
	require.NoError(t, h.Save(saved, state))
	state.Field = field
	failure := h.Save(saved, state)
	require.NoError(t, h.Load(state, saved))
	assert.Zero(t, state.Field, "a failed save leaves the last one whole")
	assert.Equal(t, 1, h.Objects())
	return failure
}

func TestRefusalsGiveThePathAndTheRemedy(t *testing.T) {
	type mistyped struct {
		N int `rollback:"uncheked"`
	}
	used := new(sync.Map)
	used.Store(1, 1)
	for want, err := range map[string]error{
		"].Field[]: a chan int cannot be saved, since other goroutines may be using it; tag the field `rollback:\"-\"`": saveError(t, []chan int(nil)),

		`].Field["t"][1].C: a <-chan time.Time cannot be saved, since other goroutines may be using it; ` +
			`call rollback.RegisterField[time.Timer]("C", rollback.FieldLocal)`: saveError(t, map[string][]*time.Timer{"t": {nil, {C: make(chan time.Time)}}}),

		"].Field: a sync.Map cannot be saved":                 saveError(t, any(used)),
		"].Field.N: the tag `rollback:\"uncheked\"` is none":  saveError(t, new(mistyped)),
		"].Field[0].N: the tag `rollback:\"uncheked\"` is no": saveError(t, []any{mistyped{}}),

		"].Field: this unsafe.Pointer leads to memory that is not saved; name that with RegisterRoots or, " +
			"if it never changes, tag the field `rollback:\"shared\"`": saveError(t, unsafe.Pointer(new(int))),
	} {
		assert.ErrorContains(t, err, want)
	}
	newRig[holder[time.Timer]](t).save(new(holder[time.Timer])) // another package's channel that is not in use
}

func TestUnsafePointersToWhatIsSavedAnyway(t *testing.T) {
	type iface struct{ typ, word unsafe.Pointer }
	type column struct {
		Data   []int32
		Cursor unsafe.Pointer
		Type   reflect.Type
		Raw    unsafe.Pointer
		Held   any
		View   *iface
	}
	c := &column{Data: make([]int32, 4), Type: reflect.TypeFor[int32](), Held: new(3)}
	c.Cursor = unsafe.Pointer(&c.Data[2])
	c.Raw = reflect.ValueOf(c.Type).UnsafePointer()
	c.View = (*iface)(unsafe.Pointer(&c.Held))
	undoes(t, c, func(c **column) { *(*int32)((*c).Cursor) = 9 })
	assert.Equal(t, iface{c.View.typ, reflect.ValueOf(c.Held).UnsafePointer()}, *c.View)

	r := newRig[column](t)
	r.save(c)
	c.Data = make([]int32, 4)
	assert.ErrorContains(t, r.Save(new(inplace.Save), c), "column.Cursor: this unsafe.Pointer leads to memory that is not saved")
}

// A depot keeps its items out of sight, in no order.
type depot struct {
	items map[int]unsafe.Pointer
	spare []unsafe.Pointer
}

type item struct {
	Name  string
	Parts []int
}

func TestRegisteredRootsAreSavedAndHashed(t *testing.T) {
	require.NoError(t, rules.RegisterRoots(new(depot), func(d *depot, add func(any)) {
		for _, p := range d.items {
			add((*item)(p))
		}
	}))
	sword := &item{"sword", []int{1}}
	d := &depot{items: map[int]unsafe.Pointer{1: unsafe.Pointer(sword)}, spare: []unsafe.Pointer{unsafe.Pointer(new(item))}}
	for i := 2; i < 20; i++ {
		d.items[i] = unsafe.Pointer(&item{Parts: []int{i}})
	}
	undoes(t, d, func(**depot) { sword.Parts[0]++ })
	undoes(t, []depot{{}, *d}, func(*[]depot) { sword.Name = "stick" })
	undoes(t, map[int]depot{3: *d}, func(*map[int]depot) { sword.Parts = nil })
	undoes(t, any(*d), func(*any) { d.items[20] = unsafe.Pointer(new(item)) })
	assert.Equal(t, &item{"sword", []int{1}}, sword)
	assert.Len(t, d.items, 19)
}

func TestNothingIsKeptAlivePastTheWindow(t *testing.T) {
	type state struct {
		Newest *item
		ByName map[string]*item
		Held   any
	}
	s, r := &state{ByName: map[string]*item{}}, newRig[state](t)
	var first inplace.Save // as a replay keeps it
	require.NoError(t, r.Save(&first, s))
	window := make([]inplace.Save, 4)
	var made []weak.Pointer[item]
	for f := range 300 {
		s.Newest = &item{Parts: make([]int, 8)}
		s.ByName["newest"] = s.Newest
		s.Held = *s.Newest
		made = append(made, weak.Make(s.Newest))
		require.NoError(t, r.Save(&window[f%len(window)], s))
		if f%50 == 0 {
			r.hash(r.view(&window[f%len(window)]))
		}
	}
	// The links behind the kept frame are joined only now and then.
	const slack = 2*inplace.SpareVersions + 4
	runtime.GC()
	for f, p := range made[:len(made)-slack] {
		require.Nil(t, p.Value(), "the item of frame %d", f)
	}
	assert.LessOrEqual(t, r.Objects(), 2+3*len(window))
	r.load(s, &first)
	assert.Equal(t, &state{ByName: map[string]*item{}}, s)
}

func TestManySlicesOfOneArrayAreSavedOnce(t *testing.T) {
	array, tails := make([]int64, 5000), [][]int64{}
	for i := range array {
		tails = append(tails, array[len(array)-1-i:][:1])
	}
	r, state := newRig[holder[[][]int64]](t), &holder[[][]int64]{tails}
	r.save(state)
	assert.Equal(t, 3, r.Objects())
}

func TestAPanicInACodecLeavesTheHistoryWhole(t *testing.T) {
	type bomb struct{ Armed *bool }
	require.NoError(t, rules.RegisterCodec(
		func(dst, src *bomb) { dst.Armed = new(*src.Armed) },
		func(buf []byte, b *bomb) ([]byte, error) {
			if *b.Armed {
				panic("boom")
			}
			return buf, nil
		},
		func([]byte, *bomb) error { return nil }))
	type state struct {
		N    int
		Bomb bomb
	}
	s, r := &state{1, bomb{new(false)}}, newRig[state](t)
	saved := r.save(s)
	s.N = 2
	*s.Bomb.Armed = true
	assert.Panics(t, func() { r.save(s) })
	*s.Bomb.Armed = false
	r.load(s, saved)
	assert.Equal(t, 1, s.N)
}

func TestAnInterfaceMustHoldACodecsTypeByPointer(t *testing.T) {
	for mend, value := range map[string]any{
		"put a *big.Int in the interface":                              *big.NewInt(1),
		"put a *[1]inplace_test.holder[math/big.Int] in the interface": [1]holder[big.Int]{},
	} {
		history, err := inplace.New[holder[any]](rules.Current())
		require.NoError(t, err)
		err = history.Save(new(inplace.Save), &holder[any]{value})
		assert.ErrorContains(t, err, ".Field: a big.Int has a codec")
		assert.ErrorContains(t, err, mend)
	}
	undoes[any](t, big.NewInt(1), func(held *any) { reflect.ValueOf(*held).Elem().Set(reflect.ValueOf(*big.NewInt(2))) })
	undoes[any](t, time.Unix(1, 0), func(held *any) { *held = time.Unix(2, 0) })
}

func TestAMapWithNaNKeysThatNobodyChangesIsNotDisturbed(t *testing.T) {
	state := map[float64]int{}
	for i := range 50 {
		state[math.NaN()] = i
	}
	history, err := inplace.New[map[float64]int](rules.Current())
	require.NoError(t, err)
	require.NoError(t, history.Save(new(inplace.Save), &state))
	_, found := history.Disturbed(func() {})
	assert.False(t, found)
	_, found = history.Disturbed(func() { state[math.NaN()] = 0 })
	assert.True(t, found)
}
