package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

const detPackage = rootPackage + "/det"

// checkFixedOperators reports * and / between two det.Fixed quantities. That is
// wrong on every peer alike, but it is the slip that moving from floats invites.
func (c *checker) checkFixedOperators() {
	for cur := range c.root.Preorder((*ast.BinaryExpr)(nil), (*ast.AssignStmt)(nil)) {
		var x, y ast.Expr
		var op token.Token
		switch n := cur.Node().(type) {
		case *ast.BinaryExpr:
			x, y, op = n.X, n.Y, n.Op
		case *ast.AssignStmt:
			x, y, op = n.Lhs[0], n.Rhs[0], n.Tok
		}
		var method string
		switch {
		case op == token.MUL || op == token.MUL_ASSIGN:
			method = "Mul"
		case op == token.QUO && !c.usedAsCount(cur) || op == token.QUO_ASSIGN:
			method = "Div"
		}
		if method != "" && c.isQuantity(x, maxAliasDepth) && c.isQuantity(y, maxAliasDepth) {
			message := fmt.Sprintf("%s on two det.Fixed values works on their raw integers; use the %s method", op, method)
			c.found(fixedPoint, cur.Node(), message, c.methodFix(cur.Node(), method)...)
		}
	}
}

func isFixed(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == "Fixed" && named.Obj().Pkg().Path() == detPackage
}

// isQuantity reports whether e is a det.Fixed that stands for a number. The 3
// of x * 3 and the det.Fixed(n) of x * det.Fixed(n) are only counts.
func (c *checker) isQuantity(e ast.Expr, depth int) bool {
	if !isFixed(c.info.TypeOf(e)) || depth == 0 {
		return false
	}
	if v := c.variable(e); v != nil && c.bindings.first[v] != nil {
		return c.isQuantity(c.bindings.first[v], depth-1)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		return false
	case *ast.UnaryExpr:
		return c.isQuantity(e.X, depth)
	case *ast.BinaryExpr:
		if e.Op == token.QUO {
			return c.isQuantity(e.X, depth) && !c.isQuantity(e.Y, depth)
		}
		return c.isQuantity(e.X, depth) || c.isQuantity(e.Y, depth)
	case *ast.CallExpr:
		if c.isConversion(e) {
			return c.isQuantity(e.Args[0], depth)
		}
		return c.info.Types[e].Value == nil
	case *ast.SelectorExpr:
		return isFixed(c.info.ObjectOf(e.Sel).Type())
	case *ast.Ident:
		return isFixed(c.info.ObjectOf(e).Type())
	}
	return true
}

// usedAsCount reports whether a quotient says how many times one value fits into
// another, as in int(x / tile), grid[x/tile] and x / tile * tile.
func (c *checker) usedAsCount(cur inspector.Cursor) bool {
	switch parent := outer(cur).Parent().Node().(type) {
	case *ast.CallExpr:
		return c.isConversion(parent) && !isFixed(c.info.TypeOf(parent))
	case *ast.IndexExpr:
		return true
	case *ast.BinaryExpr:
		return parent.Op == token.REM || parent.Op == token.MUL && sameText(parent.Y, cur.Node().(*ast.BinaryExpr).Y)
	}
	return false
}

// methodFix turns x * y into x.Mul(y). It leaves constants, which cannot call,
// and chains, whose edits would overlap.
func (c *checker) methodFix(n ast.Node, method string) []analysis.SuggestedFix {
	var edits []analysis.TextEdit
	call := func(from token.Pos, text string, y ast.Expr) {
		edits = append(edits, analysis.TextEdit{Pos: from, End: y.Pos(), NewText: []byte(text + "." + method + "(")}, insert(y.End(), ")"))
	}
	switch n := n.(type) {
	case *ast.AssignStmt:
		if !repeatable(n.Lhs[0]) || is[*ast.StarExpr](n.Lhs[0]) || is[*ast.BinaryExpr](n.Rhs[0]) {
			return nil
		}
		call(n.TokPos, "= "+types.ExprString(n.Lhs[0]), n.Rhs[0])
	case *ast.BinaryExpr:
		switch x := n.X.(type) {
		case *ast.BinaryExpr:
			if is[*ast.BinaryExpr](x.X) || c.isQuantity(x.X, maxAliasDepth) && c.isQuantity(x.Y, maxAliasDepth) {
				return nil
			}
			edits = append(edits, insert(x.Pos(), "("))
			call(x.End(), ")", n.Y)
		case *ast.UnaryExpr, *ast.StarExpr:
			edits = append(edits, insert(x.Pos(), "("))
			call(x.End(), ")", n.Y)
		default:
			call(x.End(), "", n.Y)
		}
		if c.info.Types[n].Value != nil {
			return nil
		}
	}
	return []analysis.SuggestedFix{{Message: "Call " + method, TextEdits: edits}}
}
