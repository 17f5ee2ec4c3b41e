package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

// fate says how long a value lives. Of two fates, the greater counts.
type fate uint8

const (
	dropped  fate = iota // it ends with its function, or is not the simulation's
	returned             // its caller decides
	stored               // it may live into a later frame
)

// keepsFact holds the fate of each of a function's parameters, receiver first.
type keepsFact struct{ Params []fate }

func (*keepsFact) AFact() {}

// keptBy returns the fates of fn's parameters, or nil if it keeps none or is unknown.
func (c *checker) keptBy(fn *types.Func) []fate {
	if fn == nil || fn.Pkg() == nil {
		return nil
	}
	if fact, ok := c.keeps[fn]; ok {
		return fact.Params
	}
	fact := &keepsFact{}
	c.keeps[fn] = fact // empty while a cycle of calls is followed
	if _, ok := c.funcs[fn]; !ok {
		c.pass.ImportObjectFact(fn, fact)
		return fact.Params
	}
	var fates []fate
	for _, param := range parameters(fn.Signature()) {
		fates = append(fates, c.newTracker(true).variable(param))
	}
	if slices.ContainsFunc(fates, func(f fate) bool { return f != dropped }) {
		fact.Params = fates
	}
	return fact.Params
}

// tracker follows one value through the variables, literals and calls of a function.
type tracker struct {
	c *checker
	// viaClosures says that a value lives as long as a closure that captures it.
	// Without it, the question is whether a save can reach the value.
	viaClosures bool
	seen        map[ast.Node]bool
}

func (c *checker) newTracker(viaClosures bool) *tracker {
	return &tracker{c, viaClosures, map[ast.Node]bool{}}
}

func (t *tracker) variable(v *types.Var) (f fate) {
	if !holdsPointers(v.Type(), maxPathDepth) {
		return dropped
	}
	if v.Kind() == types.ResultVar {
		f = returned
	}
	for _, m := range t.c.mentions[v] {
		f = max(f, t.value(m))
		for lit := range m.Enclosing((*ast.FuncLit)(nil)) {
			if t.viaClosures && !within(v.Pos(), lit.Node()) {
				f = max(f, t.value(lit))
			}
		}
	}
	return f
}

// value returns the fate of the expression at cur.
func (t *tracker) value(cur inspector.Cursor) fate {
	e, ok := cur.Node().(ast.Expr)
	if !ok || t.seen[e] || !holdsPointers(t.c.info.TypeOf(e), maxPathDepth) {
		return dropped
	}
	t.seen[e] = true
	parent := cur.Parent()
	switch p := parent.Node().(type) {
	case *ast.ParenExpr, *ast.UnaryExpr, *ast.CompositeLit, *ast.SliceExpr, *ast.TypeAssertExpr:
		return t.value(parent)
	case *ast.KeyValueExpr:
		return t.inLiteral(parent.Parent(), p)
	case *ast.IndexExpr:
		if p.Index == e && isAssigned(parent) { // a map's key
			return t.assigned(p)
		}
	case *ast.SelectorExpr:
		if call, ok := callOf(parent); ok && t.c.info.Selections[p] != nil && t.c.info.Selections[p].Kind() == types.MethodVal {
			return t.argument(call, e)
		}
	case *ast.CallExpr:
		return t.argument(parent, e)
	case *ast.ReturnStmt:
		return returned
	case *ast.SendStmt:
		return stored
	case *ast.AssignStmt, *ast.ValueSpec:
		return t.assigned(assignment(cur))
	}
	return dropped
}

func (t *tracker) inLiteral(lit inspector.Cursor, pair *ast.KeyValueExpr) fate {
	if fields, ok := deref(t.c.info.TypeOf(lit.Node().(ast.Expr))).Underlying().(*types.Struct); ok {
		i := slices.Index(slices.Collect(fields.Fields()), t.c.variable(pair.Key))
		if i >= 0 && t.c.ruleOf(fields, i) == local {
			return dropped
		}
	}
	return t.value(lit)
}

// assigned returns the fate of what is put into target, which may be nil.
func (t *tracker) assigned(target ast.Expr) fate {
	if id, blank := target.(*ast.Ident); target == nil || blank && id.Name == "_" || t.c.ruleAlong(target) == local {
		return dropped
	}
	if v := t.c.base(target); isLocal(v) && (t.c.holder(target) == v || t.c.isFresh(t.c.bindings.first[v])) {
		return t.variable(v)
	}
	return stored
}

func (t *tracker) argument(cur inspector.Cursor, arg ast.Expr) fate {
	call := cur.Node().(*ast.CallExpr)
	i, name := slices.Index(t.c.arguments(call), arg), t.c.calleeName(call)
	switch {
	case i < 0:
		return dropped
	case t.c.isConversion(call), oneOf(name, "append slices.Insert slices.Concat slices.Clone"):
		return t.value(cur)
	case changesFirstArgument(name):
		if i == 0 || sortsInPlace(name) || oneOf(path.Ext(name), ".DeleteFunc .CompactFunc .Shuffle .Insert") {
			return dropped
		}
		return stored
	}
	fates := t.c.keptBy(t.c.callee(call))
	if fates == nil {
		return t.unknown(call, i)
	}
	if f := fates[min(i, len(fates)-1)]; f != returned {
		return f
	}
	return t.value(cur)
}

// unknown gives a call through an interface or a func value the benefit of the
// doubt: it keeps no closure, and does keep what a closure changes.
func (t *tracker) unknown(call *ast.CallExpr, i int) fate {
	fn := t.c.callee(call)
	dynamic := t.c.calleeName(call) == "" || fn != nil && fn.Signature().Recv() != nil && types.IsInterface(fn.Signature().Recv().Type()) && i > 0
	if dynamic && !t.viaClosures {
		return stored
	}
	return dropped
}

// isFresh reports whether e makes an object that nothing else points to yet.
func (c *checker) isFresh(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.CompositeLit:
		return true
	case *ast.UnaryExpr:
		return e.Op == token.AND && is[*ast.CompositeLit](ast.Unparen(e.X))
	case *ast.CallExpr:
		if oneOf(c.calleeName(e), "new make") {
			return true
		}
		fn := c.callee(e)
		return fn != nil && strings.HasPrefix(strings.ToLower(fn.Name()), "new") && !slices.ContainsFunc(c.arguments(e), func(arg ast.Expr) bool {
			return holdsPointers(c.info.TypeOf(arg), maxPathDepth) && !c.isFresh(arg)
		})
	}
	return false
}

// holdsPointers reports whether a value of type t can lead to memory that changes.
func holdsPointers(t types.Type, depth int) bool {
	if t == nil {
		return false
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return u.Kind() == types.UnsafePointer
	case *types.Array:
		return holdsPointers(u.Elem(), depth)
	case *types.Struct:
		return depth == 0 || slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return holdsPointers(f.Type(), depth-1) })
	}
	return true
}
