package walk

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// A func that frame 0 did not hold travels by its name, if it is registered.

const gopherLua = "github.com/yuin/gopher-lua."

// engineFuncs are the functions that script engines put in their state as they run, and that no
// game could register, since they are not exported. Each has its signature, which a program does
// not keep and which a call must match.
var engineFuncs = map[string]string{
	gopherLua + "panicWithoutTraceback": "(*" + gopherLua + "LState)",
	gopherLua + "wrapaux":               "(*" + gopherLua + "LState) int",
}

var engineEntries = sync.OnceValue(func() map[string]uintptr {
	return linkedFuncs(func(name string) bool { return engineFuncs[name] != "" })
})

func signature(t reflect.Type) string {
	var in []string
	for parameter := range t.Ins() {
		in = append(in, typeName(parameter))
	}
	text := "(" + strings.Join(in, ", ") + ")"
	for result := range t.Outs() {
		text += " " + typeName(result)
	}
	return text
}

// closureName matches what the compiler calls a function literal, with the number that it gives it.
var closureName = regexp.MustCompile(`\.func\d|\.\d+$|-range\d`)

// ownName is what a func is declared as. It is "" for a literal, whose name depends on what the compiler inlines.
func ownName(f reflect.Value) string {
	name := rules.FuncName(f)
	if closureName.MatchString(name) {
		return ""
	}
	return name[strings.LastIndexByte(name, '.')+1:]
}

// travelName returns the name by which the func at slot travels, or says why it has none.
func (e *env) travelName(p *plan, slot unsafe.Pointer) (string, error) {
	f := p.value(slot)
	name := rules.FuncName(f)
	if registered, ok := e.catalog.rules.Func(name); ok && rules.Closure(registered) == *(*unsafe.Pointer)(slot) {
		return name, nil
	}
	if engineFuncs[name] == signature(p.typ) {
		return name, nil
	}
	short := name[strings.LastIndexByte(name, '/')+1:]
	if inHeap(*(*unsafe.Pointer)(slot)) {
		return "", fmt.Errorf("this closure, %s, was made after frame 0; make it with the first state, or keep what it captures in the state", short)
	}
	return "", fmt.Errorf("frame 0 did not hold this func; call rollback.RegisterFunc for %s before the session starts", short)
}

// setNamedFunc is the reverse of travelName, for a name that anyone may have written.
func (e *env) setNamedFunc(p *plan, slot unsafe.Pointer, name string) error {
	if f, ok := e.catalog.rules.Func(name); ok && f.Type().ConvertibleTo(p.typ) {
		p.value(slot).Set(f.Convert(p.typ))
		return nil
	}
	if engineFuncs[name] == signature(p.typ) && engineEntries()[name] != 0 {
		*(**uintptr)(slot) = new(engineEntries()[name]) // a func is a pointer to its entry
		return nil
	}
	return fmt.Errorf("no %s is registered as %q: call RegisterFunc for it, as the sender did", p.typ, rules.Shorten(name, maxPathLength))
}
