package vet

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

const whyMapOrder = "goes in a random order; use slices.Sorted(maps.Keys(m)), or keep a slice in place of the map"

func (c *checker) checkMapRange(cur inspector.Cursor, loop *ast.RangeStmt) {
	t := c.info.TypeOf(loop.X)
	if !isA[*types.Map](t) || c.anyOrderWillDo(cur, loop.Key, loop.Value) {
		return
	}
	why := whyMapOrder
	if m, ok := t.Underlying().(*types.Map); ok && isA[*types.Pointer](m.Key()) {
		why = "goes in a random order, and pointers have none to sort by; keep a slice of the keys beside it"
	}
	c.found(mapOrder, loop, "range over map "+types.ExprString(loop.X)+" "+why, c.sortedRangeFix(loop)...)
}

// checkMapCallback judges the function that is given to maps.DeleteFunc or
// maps.EqualFunc as the body of a loop over the map.
func (c *checker) checkMapCallback(cur inspector.Cursor, call *ast.CallExpr) {
	name := strings.TrimPrefix(c.calleeName(call), "golang.org/x/exp/")
	if !oneOf(name, "maps.DeleteFunc maps.EqualFunc") {
		return
	}
	fn, ok := c.definition(call.Args[len(call.Args)-1])
	if ok && !c.callbackCommutes(cur, fn, name == "maps.EqualFunc") {
		c.found(mapOrder, call, name+" calls its function in a random order, and what that changes depends on it; range over slices.Sorted(maps.Keys(m))")
	}
}

// orderIsDropped reports whether the iterator or slice at cur, which is in map
// order, is sorted or is used only in ways that cannot see the order.
func (c *checker) orderIsDropped(cur inspector.Cursor, depth int) bool {
	source := c.calleeName(cur.Node())
	cur = outer(cur)
	parent := cur.Parent()
	if loop, ok := parent.Node().(*ast.RangeStmt); ok {
		switch {
		case oneOf(source, "maps.Keys maps.All"):
			return c.anyOrderWillDo(parent, loop.Key, loop.Value)
		case isA[*types.Signature](c.info.TypeOf(loop.X)):
			return loop.Value == nil && c.anyOrderWillDo(parent, nil, loop.Key)
		}
		return c.variable(loop.Key) == nil && c.anyOrderWillDo(parent, nil, loop.Value)
	}
	switch name := c.calleeName(parent.Node()); {
	case oneOf(name, "len slices.Sorted slices.Contains slices.Max slices.Min maps.Collect maps.Insert"):
		return true
	case oneOf(name, "slices.SortedFunc slices.SortedStableFunc slices.MaxFunc slices.MinFunc"):
		c.checkTies(parent)
		return true
	case oneOf(name, "slices.Collect slices.AppendSeq"):
		return c.orderIsDropped(parent, depth)
	}
	target := assignment(cur)
	if target == nil || depth == 0 {
		return false
	}
	if c.sortedNext(parent, target) {
		return true
	}
	v := c.variable(target)
	return v != nil && v.Kind() == types.LocalVar &&
		!slices.ContainsFunc(c.mentions[v], func(m inspector.Cursor) bool { return !c.orderIsDropped(m, depth-1) })
}

// sortedNext reports whether, after cur, the slice is sorted before anything
// can see its order.
func (c *checker) sortedNext(cur inspector.Cursor, slice ast.Expr) bool {
	name := types.ExprString(slice)
	for ; cur.Node() != nil && !is[*ast.FuncDecl](cur.Node()) && !is[*ast.FuncLit](cur.Node()); cur = cur.Parent() {
		if !is[ast.Stmt](cur.Node()) || !inStatementList(cur) {
			continue
		}
		for next, ok := cur.NextSibling(); ok; next, ok = next.NextSibling() {
			if c.sorts(next.Node(), name) {
				c.checkTies(next.ChildAt(edge.ExprStmt_X, -1))
				return true
			}
			if c.seesOrder(next, name) {
				return false
			}
		}
	}
	return false
}

func inStatementList(cur inspector.Cursor) bool {
	switch cur.Parent().Node().(type) {
	case *ast.BlockStmt, *ast.CaseClause, *ast.CommClause:
		return !is[*ast.CaseClause](cur.Node()) && !is[*ast.CommClause](cur.Node())
	}
	return false
}

func (c *checker) sorts(stmt ast.Node, slice string) bool {
	expr, ok := stmt.(*ast.ExprStmt)
	if !ok {
		return false
	}
	call, ok := expr.X.(*ast.CallExpr)
	if !ok || !sortsInPlace(c.calleeName(call)) && (c.callee(call) == nil || c.callee(call).Name() != "Sort") {
		return false
	}
	// The slice may be wrapped, as in sort.Sort(byName(keys)).
	for _, arg := range c.arguments(call) {
		for n := range ast.Preorder(arg) {
			if e, ok := n.(ast.Expr); ok && !is[*ast.FuncLit](arg) && types.ExprString(e) == slice {
				return true
			}
		}
	}
	return false
}

// seesOrder reports whether stmt does more with the slice than measure and extend it.
func (c *checker) seesOrder(stmt inspector.Cursor, slice string) bool {
	for cur := range stmt.Preorder((*ast.Ident)(nil), (*ast.SelectorExpr)(nil), (*ast.IndexExpr)(nil), (*ast.StarExpr)(nil)) {
		if types.ExprString(cur.Node().(ast.Expr)) != slice {
			continue
		}
		parent := cur.Parent()
		if name := c.calleeName(parent.Node()); oneOf(name, "append slices.AppendSeq") {
			parent = parent.Parent()
		} else if oneOf(name, "len cap") {
			continue
		}
		if assign, ok := parent.Node().(*ast.AssignStmt); !ok || !c.extends(assign) || types.ExprString(assign.Lhs[0]) != slice {
			return true
		}
	}
	return false
}

// extends reports whether the statement has the form s = append(s, …).
func (c *checker) extends(assign *ast.AssignStmt) bool {
	call, ok := assign.Rhs[0].(*ast.CallExpr)
	return ok && len(assign.Lhs) == 1 && oneOf(c.calleeName(call), "append slices.AppendSeq") &&
		types.ExprString(call.Args[0]) == types.ExprString(assign.Lhs[0])
}
