package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// variableIndex starts a step of a path whose index is not constant. The index
// follows as it is written, so the path means nothing outside its function.
const variableIndex = "[="

// expr checks e and returns the floats in its value.
func (f *flow) expr(e ast.Expr) floats {
	if e == nil || f.info.Types[e].Value != nil {
		return nil
	}
	if v := f.variable(e); v != nil {
		root, path := f.place(e, maxAliasDepth)
		return f.now[root].at(path)
	}
	if x, step := f.step(e); x != nil {
		if index, ok := ast.Unparen(e).(*ast.IndexExpr); ok {
			f.expr(index.Index)
		}
		return f.expr(x).at(step)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.BinaryExpr:
		return f.arithmetic(e, e.Op, e.X, e.Y)
	case *ast.UnaryExpr:
		return f.expr(e.X)
	case *ast.CallExpr:
		return nth(f.call(e), 0)
	case *ast.CompositeLit:
		return f.literal(e)
	case *ast.FuncLit:
		captured := frame{}
		for v, value := range f.now {
			captured[v] = value.without(func(s strand) bool { return s.From.Product == "" })
		}
		f.follow(e, e.Body, captured)
	default:
		f.children(e)
	}
	return nil
}

// exprs is expr for a list, which may be one call with several results.
func (f *flow) exprs(list []ast.Expr) (values []floats) {
	for _, e := range list {
		if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && is[*types.Tuple](f.info.TypeOf(e)) {
			return f.call(call)
		}
		values = append(values, f.expr(e))
	}
	return values
}

// children checks the expressions in a node that does not pass floats on.
func (f *flow) children(parent ast.Node) {
	ast.Inspect(parent, func(n ast.Node) bool {
		if e, ok := n.(ast.Expr); ok && n != parent {
			f.expr(e)
			return false
		}
		return true
	})
}

// step splits e into the value that it is a part of and the path to that part.
// Map entries have none: the compiler does not see through a map.
func (f *flow) step(e ast.Expr) (x ast.Expr, path string) {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		if s := f.info.Selections[e]; s != nil && s.Kind() != types.MethodExpr {
			path, _ := fieldPath(s)
			return e.X, path
		}
	case *ast.IndexExpr:
		if isA[*types.Map](f.info.TypeOf(e.X)) {
			break
		}
		if index := f.info.Types[e.Index].Value; index != nil {
			return e.X, "[" + index.String() + "]"
		}
		return e.X, variableIndex + types.ExprString(e.Index) + "]"
	case *ast.StarExpr:
		return e.X, ""
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return e.X, ""
		}
	}
	return nil, ""
}

// place returns the variable and path that e stands for, or nil.
func (f *flow) place(e ast.Expr, depth int) (*types.Var, string) {
	if x, step := f.step(e); x != nil {
		root, path := f.place(x, depth)
		return root, path + step
	}
	v := f.variable(e)
	if alias := f.bindings.only(v); alias != nil && depth > 0 && isA[*types.Pointer](v.Type()) {
		if root, path := f.place(alias, depth-1); root != nil {
			return root, path
		}
	}
	return v, ""
}

func (f *flow) set(target ast.Expr, value floats) {
	if root, path := f.place(target, maxAliasDepth); root != nil {
		f.now[root] = f.now[root].with(path, value)
	}
	// Once i changes, s[i] is another element.
	if v := f.variable(target); v != nil && isBasic(v.Type(), types.IsInteger) {
		index := variableIndex + v.Name() + "]"
		for root, value := range f.now {
			f.now[root] = value.without(func(s strand) bool { return strings.Contains(s.Path, index) })
		}
	}
}

func (f *flow) literal(lit *ast.CompositeLit) (value floats) {
	for i, element := range lit.Elts {
		path := fmt.Sprintf("[%d]", i)
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			f.expr(pair.Key)
			element, path = pair.Value, fmt.Sprintf("[%v]", f.info.Types[pair.Key].Value)
		}
		if field := f.literalField(lit, i); field != nil {
			path = "." + field.Name()
		}
		if part := f.expr(element); len(part) > 0 && !isA[*types.Map](f.info.TypeOf(lit)) {
			value = value.with(path, part)
		}
	}
	return value
}

// call returns the floats in each result, as if the callee were inlined.
func (f *flow) call(call *ast.CallExpr) []floats {
	if f.isConversion(call) {
		if value := f.expr(call.Args[0]); !isA[*types.Basic](f.info.TypeOf(call)) {
			return []floats{value}
		}
		return nil // a conversion rounds
	}
	args := slices.Clone(call.Args)
	var values []floats
	if value := f.expr(call.Fun); len(f.arguments(call)) > len(args) {
		args, values = append([]ast.Expr{call.Fun}, args...), []floats{value}
	}
	values = append(values, f.exprs(call.Args)...)
	if f.calleeName(call) == "math.Pow10" {
		return []floats{f.product(call)} // it returns the product of two table entries
	}
	fact := f.calleeFlow(call)
	if fact == nil {
		return nil
	}
	f.addInCallee(call, fact, args, values)
	for _, s := range fact.Stores {
		if s.Param < len(args) {
			f.set(args[s.Param], substitute(s.Value, values))
		}
	}
	var results []floats
	for _, result := range fact.Results {
		results = append(results, substitute(result, values))
	}
	return results
}

func (f *flow) calleeFlow(call *ast.CallExpr) *flowFact {
	fun := ast.Unparen(call.Fun)
	if only := f.bindings.only(f.variable(fun)); only != nil {
		fun = only
	}
	if lit, ok := fun.(*ast.FuncLit); ok {
		return f.flows[lit]
	}
	return f.flowOf(f.callee(call))
}

// substitute puts the arguments of a call in place of the callee's parameters.
func substitute(value floats, args []floats) (result floats) {
	for _, s := range value {
		if s.From.Product != "" {
			result = result.union(floats{s})
			continue
		}
		for _, arg := range nth(args, s.From.Param).at(s.From.Path) {
			result = result.union(floats{{s.Path + arg.Path, arg.From}})
		}
	}
	return result
}
