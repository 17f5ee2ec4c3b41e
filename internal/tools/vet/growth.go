package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// gain returns by how much the assignment multiplies its target, as far as
// constants say: 10 for x = x*10 + 7. It returns 1 or less if that does not grow.
func (c *checker) gain(assign *ast.AssignStmt) float64 {
	if len(assign.Lhs) != 1 || assign.Tok == token.DEFINE {
		return 0
	}
	target, value := assign.Lhs[0], assign.Rhs[0]
	if assign.Tok != token.ASSIGN {
		value = &ast.BinaryExpr{X: target, Op: assign.Tok - token.ADD_ASSIGN + token.ADD, Y: value}
	}
	return c.multiple(value, target)
}

// multiple returns how many times e holds x, or 0. It is NaN if a factor is not constant.
func (c *checker) multiple(e, x ast.Expr) float64 {
	e = ast.Unparen(e)
	if sameText(e, x) {
		return 1
	}
	if call, ok := e.(*ast.CallExpr); ok && c.isConversion(call) && types.Identical(c.info.TypeOf(call), c.info.TypeOf(call.Args[0])) {
		return c.multiple(call.Args[0], x)
	}
	op, ok := e.(*ast.BinaryExpr)
	if !ok {
		return 0
	}
	left, right := c.multiple(op.X, x), c.multiple(op.Y, x)
	switch {
	case left == 0 && right == 0:
		return 0
	case op.Op == token.ADD || op.Op == token.XOR || op.Op == token.OR:
		return left + right
	case op.Op == token.SUB:
		return max(left-right, right-left)
	case op.Op == token.MUL && left == 0:
		return right * c.factor(op.X)
	case op.Op == token.MUL:
		return left * c.factor(op.Y)
	case op.Op == token.QUO:
		return left / c.factor(op.Y)
	case op.Op == token.SHL:
		return left * math.Exp2(c.factor(op.Y))
	case op.Op == token.SHR:
		return left / math.Exp2(c.factor(op.Y))
	}
	return 0
}

// isLimited reports whether the package compares v with anything, or sets it to
// something that does not grow from it, as a reset, a clamp or a decay does.
func (c *checker) isLimited(v *types.Var) bool {
	return slices.ContainsFunc(c.mentions[v], func(m inspector.Cursor) bool {
		m = whole(m)
		for is[*ast.IndexExpr](m.Parent().Node()) && c.named(asExpr(m.Parent())) == v {
			m = m.Parent()
		}
		switch parent := outer(m).Parent().Node().(type) {
		case *ast.BinaryExpr:
			variables := c.info.Types[parent.X].Value == nil && c.info.Types[parent.Y].Value == nil
			return isOrdering(parent.Op) || parent.Op == token.EQL && variables // as in count == capacity
		case *ast.AssignStmt:
			return isAssigned(m) && !(c.gain(parent) >= 1) // the gain may be NaN
		}
		return false
	})
}

// growsWithoutLimit reports whether the field v is multiplied, and never limited.
func (c *checker) growsWithoutLimit(v *types.Var) bool {
	return v != nil && v.IsField() && !c.isLimited(v) && slices.ContainsFunc(c.mentions[v], func(m inspector.Cursor) bool {
		assign, ok := whole(m).Parent().Node().(*ast.AssignStmt)
		return ok && isAssigned(whole(m)) && c.gain(assign) > 1
	})
}

// isTested reports whether the function round cur compares e, or a variable that
// e is made from, with anything.
func (c *checker) isTested(cur inspector.Cursor, e ast.Expr) bool {
	parts := map[*types.Var]bool{}
	c.collectParts(e, parts, maxAliasDepth)
	for test := range enclosingFunc(cur).Preorder((*ast.BinaryExpr)(nil)) {
		op := test.Node().(*ast.BinaryExpr)
		if !isOrdering(op.Op) && op.Op != token.EQL && op.Op != token.NEQ {
			continue
		}
		tested := map[*types.Var]bool{}
		c.collectParts(op, tested, 0)
		for v := range tested {
			if parts[v] {
				return true
			}
		}
	}
	return false
}

func (c *checker) collectParts(e ast.Expr, parts map[*types.Var]bool, depth int) {
	ast.Inspect(e, func(n ast.Node) bool {
		part, _ := n.(ast.Expr)
		v := c.named(part)
		if v == nil || parts[v] {
			return v == nil
		}
		parts[v] = true
		if first := c.bindings.only(v); first != nil && depth > 0 {
			c.collectParts(first, parts, depth-1)
		}
		return false
	})
}
