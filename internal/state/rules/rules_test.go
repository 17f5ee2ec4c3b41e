package rules_test

import (
	"container/list"
	"hash/fnv"
	"io"
	"reflect"
	"testing"
	"text/scanner"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/state/rules"
)

type (
	base    struct{ id, kept int }
	shape   struct{ *base }
	timer   struct{ elapsed int }
	space   struct{ grid map[string][2][]*shape }
	plugins struct {
		all  []any
		loop []plugins
	}
)

func ruleOf[T any](name string) rules.Rule {
	for _, f := range rules.Current().Fields(reflect.TypeFor[T]()) {
		if f.Name == name {
			return f.Rule
		}
	}
	return 99
}

func TestAPathLeadsToTheStructThatDeclaresTheField(t *testing.T) {
	for i, path := range []string{"grid.id", "grid.base.id", ` .grid["a.b]"][1][].id` + "\r\n"} {
		rule := rules.Shared + rules.Rule(i)
		require.NoError(t, rules.RegisterField(reflect.ValueOf(space{grid: nil}), path, rule))
		assert.Equal(t, rule, ruleOf[base]("id"), path)
	}
	assert.Equal(t, rules.None, ruleOf[base]("kept"))
	assert.Zero(t, base{id: 0, kept: 0})

	example := &plugins{all: []any{1, shape{base: nil}, &timer{elapsed: 1}}}
	example.all = append(example.all, example.all, example)
	example.loop = []plugins{*example}
	require.NoError(t, rules.RegisterField(reflect.ValueOf(example), "loop.all.elapsed", rules.Local))
	assert.Equal(t, rules.Local, ruleOf[timer]("elapsed"))
}

func TestARegistrationIsSpeltAsTheGameWouldWriteIt(t *testing.T) {
	type state struct{ Out io.Writer }
	field := func(owner any, name string) rules.Step { return rules.Step{Owner: reflect.TypeOf(owner), Text: name} }
	own, index, held := field(state{}, "Out"), rules.Step{Text: "[3]"}, rules.Step{}
	hidden := rules.Step{Owner: reflect.TypeOf(io.LimitReader(nil, 0)).Elem(), Text: "N"}
	unexported := rules.Step{Owner: reflect.TypeOf(io.NopCloser(nil)), Text: "Reader"}
	for want, path := range map[string]rules.Path{
		``: {field(list.Element{}, "Value"), held, own, index},
		`rollback.RegisterField[scanner.Position]("Line", rollback.FieldLocal)`: {own, index, field(scanner.Position{}, "Line"), index},
		`rollback.RegisterField[io.LimitedReader]("N", rollback.FieldLocal)`:    {own, held, hidden},
		`rollback.RegisterField[list.List]("root.Reader", rollback.FieldLocal)`: {own, field(list.List{}, "root"), index, unexported},
		`rollback.RegisterField[state]("Out.Reader", rollback.FieldLocal)`:      {own, unexported},
		`rollback.RegisterFieldOf(&state, "Out.Reader", rollback.FieldLocal)`:   {own, held, unexported},
		`rollback.RegisterField[list.Element]("Value", rollback.FieldLocal)`:    {own, field(list.Element{}, "Value"), held},
	} {
		assert.Equal(t, want, path.Registration(reflect.TypeFor[state](), rules.Local))
	}
	_, ok := rules.Spell(reflect.TypeOf(fnv.New64()), "game")
	assert.False(t, ok)
	_, ok = rules.Spell(reflect.TypeFor[rules.Step](), "example.com/game")
	assert.False(t, ok, "it is internal")
}

func TestASuggestedPathThroughAMapsKeysLeadsToTheKey(t *testing.T) {
	type key struct{ Twin int }
	type value struct{ Twin int }
	type state struct{ Index map[any]*value }
	path := rules.Path{{Owner: reflect.TypeFor[state](), Text: "Index"}, {Text: rules.KeyStep}, {}, {Owner: reflect.TypeOf(io.NopCloser(nil)), Text: "Reader"}}
	assert.Equal(t, `rollback.RegisterFieldOf(&state, "Index[key].Reader", rollback.FieldLocal)`, path.Registration(reflect.TypeFor[state](), rules.Local))

	example := reflect.ValueOf(&state{Index: map[any]*value{&key{}: {}}})
	require.NoError(t, rules.RegisterField(example, "Index[key].Twin", rules.Local))
	require.NoError(t, rules.RegisterField(example, `Index["key"].Twin`, rules.Unchecked))
	assert.Equal(t, rules.Local, ruleOf[key]("Twin"))
	assert.Equal(t, rules.Unchecked, ruleOf[value]("Twin"))
	assert.ErrorContains(t, rules.RegisterField(example, "Index.Twin[key].Twin", rules.Local), "a int holds no map")
}

func triple(n int) int { return 3 * n }

// tripleAndOne begins with the instructions of triple.
func tripleAndOne(n int) int { return triple(n) ^ 1 }

func TestAFuncIsNotNamedAfterOneThatIsInlinedAtItsStart(t *testing.T) {
	assert.Regexp(t, `\.tripleAndOne$`, rules.FuncName(reflect.ValueOf(tripleAndOne)))
}
