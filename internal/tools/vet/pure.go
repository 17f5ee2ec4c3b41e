package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// visitReads notes the helpers that are called, and reports whether evaluating the expressions changes nothing.
func (l *mapLoop) visitReads(exprs ...ast.Expr) bool {
	return !slices.ContainsFunc(exprs, func(e ast.Expr) bool { return e != nil && !l.visitRead(e) })
}

func (l *mapLoop) visitRead(root ast.Node) bool {
	for n := range ast.Preorder(root) {
		if l.hasEffect(n) {
			return false
		}
		if call, ok := n.(*ast.CallExpr); ok && !l.readsOnlyArguments(call) {
			l.helpers = true
		}
	}
	return true
}

// hasEffect reports whether n itself, apart from its children, may change more
// than a local variable.
func (c *checker) hasEffect(n ast.Node) bool {
	outside := func(e ast.Expr) bool {
		id, _ := e.(*ast.Ident)
		return e != nil && (id == nil || id.Name != "_") && (c.holder(e) == nil || isGlobal(c.holder(e)))
	}
	switch n := n.(type) {
	case *ast.GoStmt, *ast.SendStmt, *ast.SelectStmt:
		return true
	case *ast.UnaryExpr:
		return n.Op == token.ARROW
	case *ast.AssignStmt:
		return slices.ContainsFunc(n.Lhs, outside)
	case *ast.IncDecStmt:
		return outside(n.X)
	case *ast.RangeStmt:
		t := c.info.TypeOf(n.X)
		return outside(n.Key) || outside(n.Value) || isA[*types.Chan](t) || isA[*types.Signature](t)
	case *ast.CallExpr:
		return !c.readsOnlyArguments(n) && !c.onlyReads(c.callee(n))
	}
	return false
}

// onlyReads reports whether fn is a function of this package that changes nothing.
func (c *checker) onlyReads(fn *types.Func) bool {
	only, known := c.readOnly[fn]
	if decl, ok := c.funcs[fn]; ok && !known {
		c.readOnly[fn] = false // while a cycle of calls is followed
		only = !slices.ContainsFunc(slices.Collect(ast.Preorder(decl.Node())), c.hasEffect)
		c.readOnly[fn] = only
	}
	return only
}

func (c *checker) readsOnlyArguments(call *ast.CallExpr) bool {
	if c.isConversion(call) || oneOf(c.calleeName(call), `len cap min max make new panic
		slices.Clone maps.Clone bytes.Clone slices.Contains slices.Equal bytes.Equal`) {
		return true
	}
	fn := c.callee(call)
	if fn == nil || fn.Pkg() == nil {
		return false
	}
	// These packages change nothing but what they are given a pointer to.
	return oneOf(fn.Pkg().Path(), "cmp math math/bits strconv strings unicode unicode/utf8 "+detPackage) &&
		!slices.ContainsFunc(parameters(fn.Signature()), func(p *types.Var) bool {
			return isA[*types.Pointer](p.Type()) || isA[*types.Signature](p.Type())
		})
}
