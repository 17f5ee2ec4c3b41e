package vet

import (
	"go/ast"
	"go/token"
	"go/types"
)

// maxAliasDepth bounds how many variables a value is followed through.
const maxAliasDepth = 16

// bindings says which local variables stand for one thing throughout.
type bindings struct {
	first   map[*types.Var]ast.Expr // the initial value
	element map[*types.Var]ast.Expr // what it ranges over
	changed map[*types.Var]bool     // it, or a field of it, is assigned later
}

// only returns the one value that v ever has, or nil.
func (b bindings) only(v *types.Var) ast.Expr {
	if b.changed[v] || isGlobal(v) {
		return nil
	}
	return ast.Unparen(b.first[v])
}

func (c *checker) findBindings() bindings {
	b := bindings{map[*types.Var]ast.Expr{}, map[*types.Var]ast.Expr{}, map[*types.Var]bool{}}
	bind := func(lhs ast.Expr, i int, values []ast.Expr, single bool) {
		if id, ok := lhs.(*ast.Ident); ok && c.info.Defs[id] != nil {
			if v := c.variable(id); v != nil && single {
				b.first[v] = values[i]
			}
		} else if v := c.holder(lhs); v != nil && (c.variable(lhs) != nil || !isA[*types.Basic](c.info.TypeOf(lhs))) {
			b.changed[v] = true
		}
	}
	for cur := range c.root.Preorder((*ast.AssignStmt)(nil), (*ast.ValueSpec)(nil), (*ast.RangeStmt)(nil)) {
		switch n := cur.Node().(type) {
		case *ast.AssignStmt:
			for i, lhs := range n.Lhs {
				bind(lhs, i, n.Rhs, len(n.Lhs) == len(n.Rhs))
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				bind(name, i, n.Values, len(n.Names) == len(n.Values))
			}
		case *ast.RangeStmt:
			if v := c.variable(n.Value); v != nil && n.Tok == token.DEFINE {
				b.element[v] = n.X
			}
		}
	}
	return b
}

// container returns what e is a field, element or target of, and whether a
// pointer, slice or map lies between them. It returns nil for other expressions.
func (c *checker) container(e ast.Expr) (x ast.Expr, indirect bool) {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		if s := c.info.Selections[e]; s != nil {
			_, indirect := fieldPath(s)
			return e.X, indirect
		}
	case *ast.IndexExpr:
		return e.X, !isA[*types.Array](c.info.TypeOf(e.X))
	case *ast.StarExpr:
		return e.X, true
	}
	return nil, false
}

// holder returns the variable that e is, or is a direct part of, or nil.
func (c *checker) holder(e ast.Expr) *types.Var {
	if x, indirect := c.container(e); x != nil && !indirect {
		return c.holder(x)
	}
	return c.variable(e)
}

// base returns the variable that e starts from, through any pointers, or nil.
func (c *checker) base(e ast.Expr) *types.Var {
	if x, _ := c.container(e); x != nil {
		return c.base(x)
	}
	return c.variable(e)
}

// owner returns the variable outside the function's own frame that changes when
// e is assigned: a package variable, or a parameter that points there. Else nil.
func (c *checker) owner(e ast.Expr, depth int) *types.Var {
	switch x, indirect := c.container(e); {
	case indirect:
		return c.targetOwner(x, depth)
	case x != nil:
		return c.owner(x, depth)
	}
	if v := c.variable(e); isGlobal(v) {
		return v
	}
	return nil
}

// targetOwner is owner for what the value of e points to.
func (c *checker) targetOwner(e ast.Expr, depth int) *types.Var {
	if x, _ := c.container(e); x != nil {
		return c.targetOwner(x, depth)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return c.owner(e.X, depth)
		}
	case *ast.SliceExpr:
		if isA[*types.Array](c.info.TypeOf(e.X)) {
			return c.owner(e.X, depth)
		}
		return c.targetOwner(e.X, depth)
	case *ast.CallExpr:
		if c.isConversion(e) && !isA[*types.Basic](c.info.TypeOf(e.Args[0])) {
			return c.targetOwner(e.Args[0], depth)
		}
	}
	switch v := c.variable(e); {
	case isGlobal(v):
		return v
	case v == nil || depth == 0 || c.bindings.changed[v]:
		return nil
	case v.Kind() == types.ParamVar || v.Kind() == types.RecvVar:
		return v
	case c.bindings.element[v] != nil:
		return c.targetOwner(c.bindings.element[v], depth-1)
	default:
		return c.targetOwner(c.bindings.first[v], depth-1)
	}
}
