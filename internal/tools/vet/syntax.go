package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"sort"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// holding returns the node that pos is in, or nil. The nodes are in source order.
func holding[N ast.Node](nodes []N, pos token.Pos) (node N) {
	i := sort.Search(len(nodes), func(i int) bool { return nodes[i].End() > pos })
	if i < len(nodes) && nodes[i].Pos() <= pos {
		return nodes[i]
	}
	return node
}

func (c *checker) fileAt(pos token.Pos) *ast.File {
	return c.pass.Files[slices.IndexFunc(c.pass.Files, func(f *ast.File) bool { return f.FileStart <= pos && pos <= f.FileEnd })]
}

func within(pos token.Pos, n ast.Node) bool { return n.Pos() <= pos && pos < n.End() }

// outer returns cur with any parentheses round it.
func outer(cur inspector.Cursor) inspector.Cursor {
	for is[*ast.ParenExpr](cur.Parent().Node()) {
		cur = cur.Parent()
	}
	return cur
}

// callOf returns the call whose function cur is, or names.
func callOf(cur inspector.Cursor) (inspector.Cursor, bool) {
	for {
		parent := cur.Parent()
		var inner ast.Node
		switch n := parent.Node().(type) {
		case *ast.CallExpr:
			return parent, n.Fun == cur.Node()
		case *ast.ParenExpr:
			inner = n.X
		case *ast.SelectorExpr:
			inner = n.Sel
		case *ast.IndexExpr:
			inner = n.X
		case *ast.IndexListExpr:
			inner = n.X
		}
		if inner != cur.Node() {
			return parent, false
		}
		cur = parent
	}
}

func is[T any](x any) bool {
	_, ok := x.(T)
	return ok
}

// callee returns the function or method that is called, without type arguments, or nil.
func (c *checker) callee(call *ast.CallExpr) *types.Func {
	if fn, ok := typeutil.Callee(c.info, call).(*types.Func); ok {
		return fn.Origin()
	}
	return nil
}

// calleeName returns a name such as "len" or "math/rand.Rand.Intn", or "" if n
// is not a call of something with a name.
func (c *checker) calleeName(n ast.Node) string {
	if call, ok := n.(*ast.CallExpr); ok {
		switch obj := typeutil.Callee(c.info, call).(type) {
		case *types.Builtin:
			return obj.Name()
		case *types.Func:
			if obj.Pkg() != nil {
				return obj.Pkg().Path() + "." + memberName(obj)
			}
		}
	}
	return ""
}

// definition returns the literal or declaration, in this package, of the function that e names.
func (c *checker) definition(e ast.Expr) (inspector.Cursor, bool) {
	e = ast.Unparen(e)
	if v := c.variable(e); v != nil && !c.bindings.changed[v] {
		e = ast.Unparen(c.bindings.first[v])
	}
	if lit, ok := e.(*ast.FuncLit); ok {
		return c.root.FindNode(lit)
	}
	if e == nil {
		return inspector.Cursor{}, false
	}
	cur, ok := c.funcs[c.callee(&ast.CallExpr{Fun: e})]
	return cur, ok
}

func bodyOf(fn inspector.Cursor) inspector.Cursor {
	body, _ := fn.LastChild()
	return body
}

// enclosingFunc returns the innermost function round cur, or else its file.
func enclosingFunc(cur inspector.Cursor) inspector.Cursor {
	for fn := range cur.Parent().Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil), (*ast.File)(nil)) {
		return fn
	}
	return cur
}

// whole returns the expression that an identifier ends: w.hp for hp.
func whole(id inspector.Cursor) inspector.Cursor {
	if sel, ok := id.Parent().Node().(*ast.SelectorExpr); ok && sel.Sel == id.Node() {
		return id.Parent()
	}
	return id
}

// isAssigned reports whether the expression at cur is the target of a statement.
func isAssigned(cur inspector.Cursor) bool {
	assign, ok := cur.Parent().Node().(*ast.AssignStmt)
	return ok && slices.Contains(assign.Lhs, cur.Node().(ast.Expr))
}

// named returns the last variable or field that e names: hp in w.hp[id].
func (c *checker) named(e ast.Expr) *types.Var {
	if sel, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
		e = sel.Sel
	} else if x, _ := c.container(e); x != nil {
		return c.named(x)
	}
	if v := c.variable(e); v != nil {
		return v.Origin()
	}
	return nil
}

// arguments returns the receiver, if there is one, and then the arguments.
func (c *checker) arguments(call *ast.CallExpr) []ast.Expr {
	if sel, method := c.methodOf(call); method != nil {
		return append([]ast.Expr{sel.X}, call.Args...)
	}
	return call.Args
}

func (c *checker) methodOf(call *ast.CallExpr) (*ast.SelectorExpr, *types.Selection) {
	if sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if s := c.info.Selections[sel]; s != nil && s.Kind() == types.MethodVal {
			return sel, s
		}
	}
	return nil, nil
}

// parameters is the counterpart of arguments.
func parameters(sig *types.Signature) []*types.Var {
	params := slices.Collect(sig.Params().Variables())
	if sig.Recv() != nil {
		return append([]*types.Var{sig.Recv()}, params...)
	}
	return params
}

func (c *checker) isConversion(call *ast.CallExpr) bool { return c.info.Types[call.Fun].IsType() }

// variable returns the variable that e names, in this package or another, or nil.
func (c *checker) variable(e ast.Expr) *types.Var {
	e = ast.Unparen(e)
	if sel, ok := e.(*ast.SelectorExpr); ok && c.info.Selections[sel] == nil {
		e = sel.Sel
	}
	if id, ok := e.(*ast.Ident); ok && id.Name != "_" {
		v, _ := c.info.ObjectOf(id).(*types.Var)
		return v
	}
	return nil
}

func isLocal(v *types.Var) bool { return v != nil && !v.IsField() && !isGlobal(v) }

func isGlobal(v *types.Var) bool { return v != nil && v.Pkg() != nil && v.Parent() == v.Pkg().Scope() }

// memberName returns "Name", or "Type.Name" for a method.
func memberName(obj types.Object) string {
	if fn, ok := obj.(*types.Func); ok && fn.Signature().Recv() != nil {
		if named, ok := types.Unalias(deref(fn.Signature().Recv().Type())).(*types.Named); ok {
			return named.Obj().Name() + "." + fn.Name()
		}
	}
	return obj.Name()
}

func displayName(obj types.Object) string { return obj.Pkg().Name() + "." + memberName(obj) }

func deref(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// mayBe tests the underlying type of t or, for a type parameter, of each type it allows.
func mayBe(t types.Type, test func(types.Type) bool) bool {
	if t == nil {
		return false
	}
	if union, ok := t.(*types.Union); ok {
		return slices.ContainsFunc(slices.Collect(union.Terms()), func(term *types.Term) bool { return mayBe(term.Type(), test) })
	}
	if constraint, ok := t.Underlying().(*types.Interface); ok {
		return slices.ContainsFunc(slices.Collect(constraint.EmbeddedTypes()), func(t types.Type) bool { return mayBe(t, test) })
	}
	return test(t.Underlying())
}

func isBasic(t types.Type, info types.BasicInfo) bool {
	return mayBe(t, func(t types.Type) bool {
		basic, ok := t.(*types.Basic)
		return ok && basic.Info()&info != 0
	})
}

func isA[T types.Type](t types.Type) bool {
	return mayBe(t, func(t types.Type) bool { return is[T](t) })
}

// fieldPath returns the fields that a selection passes through, embedded ones
// too, and whether it follows a pointer on the way.
func fieldPath(s *types.Selection) (path string, indirect bool) {
	t, indices := s.Recv(), s.Index()
	if s.Kind() != types.FieldVal {
		indices = indices[:len(indices)-1]
	}
	for _, i := range indices {
		indirect = indirect || isA[*types.Pointer](t)
		fields, ok := deref(t).Underlying().(*types.Struct)
		if !ok {
			break
		}
		path, t = path+"."+fields.Field(i).Name(), fields.Field(i).Type()
	}
	return path, indirect || s.Kind() != types.FieldVal && isA[*types.Pointer](t)
}
