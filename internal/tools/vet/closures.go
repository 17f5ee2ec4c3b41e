package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

const whyCaptured = "so no save can reach it and a rollback does not restore it; keep it in the state"

// checkClosures reports state that lives only inside a stored function value.
// Saving in place keeps the func, but cannot look into it.
func (c *checker) checkClosures() {
	for cur := range c.root.Preorder((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil), (*ast.SelectorExpr)(nil), (*ast.CallExpr)(nil)) {
		switch n := cur.Node().(type) {
		case *ast.FuncDecl:
			if fn, _ := c.info.Defs[n.Name].(*types.Func); fn != nil && fn.Exported() && c.keptBy(fn) != nil {
				c.pass.ExportObjectFact(fn, c.keeps[fn])
			}
		case *ast.FuncLit:
			c.checkCaptures(cur)
		case *ast.SelectorExpr:
			c.checkMethodValue(cur, n)
		case *ast.CallExpr:
			if oneOf(c.calleeName(n), "iter.Pull iter.Pull2 sync.OnceFunc") && !c.runsAtInit(cur) && c.outlives(cur, maxAliasDepth) {
				c.found(captured, n, displayName(c.callee(n))+" keeps its progress inside the function that is stored, "+whyCaptured)
			}
		}
	}
}

func (c *checker) checkCaptures(lit inspector.Cursor) {
	var reported []*types.Var
	for cur := range lit.Preorder((*ast.AssignStmt)(nil), (*ast.IncDecStmt)(nil), (*ast.RangeStmt)(nil), (*ast.CallExpr)(nil)) {
		for _, target := range c.targets(cur.Node()) {
			v := target.variable
			if !isLocal(v) || within(v.Pos(), lit.Node()) || slices.Contains(reported, v) || c.silenced(cur.Node().Pos()) {
				continue
			}
			if c.isHidden(target) && c.outlives(lit, maxAliasDepth) {
				reported = append(reported, v)
				c.found(captured, cur.Node(), fmt.Sprintf("a stored closure changes %s, which only closures hold, %s", v.Name(), whyCaptured))
			}
		}
	}
}

// checkMethodValue looks at x.Method, which is a closure over x.
func (c *checker) checkMethodValue(cur inspector.Cursor, sel *ast.SelectorExpr) {
	s := c.info.Selections[sel]
	if _, called := callOf(cur); called || s == nil || s.Kind() != types.MethodVal {
		return
	}
	if !slices.Contains(c.mutatedBy(s.Obj().(*types.Func).Origin()), 0) {
		return
	}
	target := c.pointee(sel.X)
	if (c.isFresh(sel.X) || isLocal(target.variable) && c.isHidden(target)) && c.outlives(cur, maxAliasDepth) {
		c.found(captured, sel, fmt.Sprintf("the stored method value changes %s, which only it holds, %s", types.ExprString(sel.X), whyCaptured))
	}
}

// target is what a statement changes: a variable, or what that points to.
type target struct {
	variable *types.Var
	indirect bool
}

func (c *checker) targets(n ast.Node) (targets []target) {
	for _, e := range assignedBy(n) {
		targets = append(targets, target{c.base(e), c.holder(e) == nil})
	}
	call, ok := n.(*ast.CallExpr)
	if !ok {
		return targets
	}
	args := c.arguments(call)
	for _, i := range c.changedArguments(call) {
		if i < len(args) {
			targets = append(targets, c.pointee(args[i]))
		}
	}
	return targets
}

// pointee returns what a call changes through the argument or receiver e.
func (c *checker) pointee(e ast.Expr) target {
	if address, ok := ast.Unparen(e).(*ast.UnaryExpr); ok && address.Op == token.AND {
		return target{c.base(address.X), c.holder(address.X) == nil}
	}
	t := c.info.TypeOf(e)
	refers := isA[*types.Pointer](t) || isA[*types.Map](t) || isA[*types.Slice](t) || types.IsInterface(t)
	return target{c.base(e), refers || c.holder(e) == nil}
}

// isHidden reports whether nothing but closures can lead to the target.
func (c *checker) isHidden(t target) bool {
	v := t.variable
	if t.indirect {
		return c.isFresh(c.bindings.only(v)) && !c.holdsOthers(c.bindings.only(v)) && c.newTracker(false).variable(v) == dropped
	}
	return !slices.ContainsFunc(c.mentions[v], func(m inspector.Cursor) bool {
		for c.holder(asExpr(m.Parent())) == v {
			m = m.Parent()
		}
		return c.addressIsKept(m)
	})
}

func asExpr(cur inspector.Cursor) ast.Expr {
	e, _ := cur.Node().(ast.Expr)
	return e
}

// holdsOthers reports whether a literal is given pointers, through which a write
// may reach the state.
func (c *checker) holdsOthers(fresh ast.Expr) bool {
	for n := range ast.Preorder(fresh) {
		if id, ok := n.(*ast.Ident); ok && isLocal(c.variable(id)) && holdsPointers(c.info.TypeOf(id), maxPathDepth) {
			return true
		}
	}
	return false
}

// addressIsKept reports whether a pointer to the variable or field at cur is made there, and lives on.
func (c *checker) addressIsKept(cur inspector.Cursor) bool {
	switch parent := cur.Parent().Node().(type) {
	case *ast.UnaryExpr:
		return parent.Op == token.AND && c.newTracker(false).value(cur.Parent()) != dropped
	case *ast.SliceExpr:
		return isA[*types.Array](c.info.TypeOf(parent.X)) && c.newTracker(false).value(cur.Parent()) != dropped
	case *ast.SelectorExpr: // a method that is given the address
		if s := c.info.Selections[parent]; s != nil && s.Kind() == types.MethodVal {
			fates := c.keptBy(s.Obj().(*types.Func).Origin())
			return fates != nil && fates[0] == stored
		}
	}
	return false
}

// outlives reports whether the function value at cur may be called in a later frame.
// One that an exported function returns is taken to be, unless it is an iterator.
func (c *checker) outlives(cur inspector.Cursor, depth int) bool {
	if f := c.newTracker(true).value(cur); f != returned {
		return f == stored
	}
	fn := enclosingFunc(cur)
	callers := []inspector.Cursor{fn}
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		if decl.Name.IsExported() {
			return !isIterator(c.info.TypeOf(asExpr(cur)))
		}
		callers = c.mentions[c.info.Defs[decl.Name]]
	}
	return depth > 0 && slices.ContainsFunc(callers, func(m inspector.Cursor) bool {
		call, called := callOf(m)
		return called && c.outlives(call, depth-1)
	})
}

func isIterator(t types.Type) bool {
	sig, ok := t.Underlying().(*types.Signature)
	return ok && sig.Params().Len() == 1 && sig.Results().Len() == 0 && isA[*types.Signature](sig.Params().At(0).Type())
}
