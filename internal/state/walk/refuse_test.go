package walk_test

import (
	"math"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
	"unique"
	"unsafe"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/walk"
)

type world[F any] struct{ Field F }

func refusalOf[F any]() error {
	_, err := walk.New[world[F]]()
	return err
}

type ignoring struct {
	Cache int `rollback:"-"`
}

func TestNewRefusesWithThePath(t *testing.T) {
	type unit struct{ onHit func() }
	_ = unit{}.onHit
	for want, err := range map[string]error{
		"].Field[].onHit: func() cannot":              refusalOf[[]*unit](),
		"].Field[][]: chan int cannot":                refusalOf[map[int][2]chan int](),
		"].Field: unsafe.Pointer cannot":              refusalOf[unsafe.Pointer](),
		"].Field: a map key of type *int":             refusalOf[map[*int]int](),
		"].Field: a map key of type [1]struct { P *":  refusalOf[map[[1]struct{ P *int }]int](),
		"].Field: a map key of type time.Time":        refusalOf[map[time.Time]int](),
		"].Field[].Cache: a field tagged":             refusalOf[[]ignoring](),
		"].Field[][].Cache: a field tagged":           refusalOf[map[int][2]ignoring](),
		"].Field.Field.Cache: a field tagged":         refusalOf[*world[ignoring]](),
		"].Field: sync.Mutex belongs":                 refusalOf[sync.Mutex](),
		"].Field: strings.Builder shares":             refusalOf[strings.Builder](),
		"].Field: time.Location stands for":           refusalOf[*time.Location](),
		"].Field: unique.Handle[int] stands for some": refusalOf[unique.Handle[int]](),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.NoError(t, refusalOf[[2]ignoring]())
}

func TestATypeThatIsDefinedFromARefusedOneIsRefused(t *testing.T) {
	type (
		name    unique.Handle[string]
		alias   name
		link    weak.Pointer[int]
		lock    sync.Mutex
		once    sync.Once
		text    strings.Builder
		zone    time.Location
		value   reflect.Value
		instant time.Time
		reader  strings.Reader
	)
	for want, err := range map[string]error{
		"name stands for": refusalOf[name](), "alias stands for": refusalOf[[]alias](), "link stands for": refusalOf[link](),
		"lock belongs": refusalOf[lock](), "once belongs": refusalOf[once](), "text shares": refusalOf[text](),
		"zone stands for": refusalOf[*zone](), "value stands for": refusalOf[value](), "time.Location stands for": refusalOf[instant](),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.NoError(t, refusalOf[reader]())
}

func TestMistypedTagsAreRefused(t *testing.T) {
	build := func(tag reflect.StructTag) error {
		_, err := walk.NewDynamic(reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeFor[int](), Tag: tag}}))
		return err
	}
	for _, tag := range []reflect.StructTag{
		`rollback:"share"`, `rollback:""`, `rollback:"shared,-"`, `rollback: "shared"`, `rollback:shared`,
		`Rollback:"-"`, `json:"f",rollback:"-"`, `rollback="-"`,
	} {
		assert.ErrorContains(t, build(tag), ".F: the tag `"+string(tag))
	}
	for _, tag := range []reflect.StructTag{`json:"rollback"`, `db:"a rollback:b" rollback_id:"1"`, `"`} {
		assert.NoError(t, build(tag))
	}
}

func TestValuesAreRefusedWithThePath(t *testing.T) {
	type unit struct {
		Slots [2]any
		Table [2]int `rollback:"shared"`
		Entry *int
	}
	type state struct {
		Frame int
		Teams map[string][]*unit
		Keys  map[any]int
	}
	inShared := new(unit)
	inShared.Entry = &inShared.Table[1]
	teams := func(u *unit) *state { return &state{Teams: map[string][]*unit{"red": {nil, u}}} }
	for want, bad := range map[string]*state{
		`state.Teams["red"][1].Slots[1].(func()): func() cannot`:              teams(&unit{Slots: [2]any{1, func() {}}}),
		`state.Teams["red"][1].Slots[0][0].(chan int): chan int cannot`:       teams(&unit{Slots: [2]any{[]any{make(chan int)}}}),
		`state.Teams["red"][1].Slots[0].(walk_test.ignoring).Cache: a field`:  teams(&unit{Slots: [2]any{ignoring{}}}),
		`state.Teams["red"][1].Slots[0].(*reflect.rtype): reflect.rtype stan`: teams(&unit{Slots: [2]any{reflect.TypeFor[int]()}}),
		`state.Teams["red"][1].Entry: this int overlaps a walk_test.unit`:     teams(inShared),
		`state.Keys[key]: a map key of type *int`:                             {Keys: map[any]int{new(int): 1}},
	} {
		w, store, good := mustWalker[state](t), new(walk.Store[state]), teams(&unit{})
		require.NoError(t, w.Save(store, good))
		bad.Frame = 1
		assert.ErrorContains(t, w.Save(store, bad), want)
		assert.Equal(t, *good, store.Value)
		assert.ErrorContains(t, w.Load(good, &walk.Store[state]{Value: *bad}), want)
		assert.Equal(t, *good, store.Value)
		_, err := w.Hash(bad)
		assert.ErrorContains(t, err, want)
		_, err = w.Diff(good, bad, 1)
		assert.ErrorContains(t, err, want)
	}
}

func TestAStateMayNotPointToWhatSurroundsIt(t *testing.T) {
	type state struct{ All []state }
	all := make([]state, 2)
	all[1].All = all
	assert.ErrorContains(t, mustWalker[state](t).Save(new(walk.Store[state]), &all[1]), "state.All: this")
}

func TestWhatHasNoCanonicalFormIsCopiedButNotEncoded(t *testing.T) {
	var deep any
	for range 10_001 {
		deep = boxed{inner: deep}
	}
	for want, value := range map[string]any{
		"several keys that differ only in being NaN": map[float64]*int{math.NaN(): new(1), math.NaN(): new(2)},
		"nested in interfaces more than 10000 deep":  deep,
	} {
		w := mustWalker[any](t)
		require.NoError(t, w.Save(new(walk.Store[any]), &value))
		buf, err := w.Encode([]byte("kept"), &value)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, "kept", string(buf))
	}
}

func TestNilArgumentsAreErrors(t *testing.T) {
	w := mustWalker[int](t)
	_, hashErr := w.Hash(nil)
	_, encodeErr := w.Encode(nil, nil)
	_, diffErr := w.Diff(nil, new(int), 1)
	for _, err := range []error{
		hashErr, encodeErr, diffErr, w.Save(new(walk.Store[int]), nil), w.Load(nil, new(walk.Store[int])), w.Decode(nil, nil),
	} {
		assert.ErrorContains(t, err, "nil")
	}
}
