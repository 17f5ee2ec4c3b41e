package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/tools/go/ast/inspector"
)

// identifying matches the path of a field or method that is taken to differ in all elements.
var identifying = regexp.MustCompile(`(I[Dd]|\.(?i:(get)?(id|uid|uuid|key|name|index|idx|handle|seq|serial)))$`)

// checkTies reports the sort at cur, of something in map order, if its comparison
// can find two elements equal. A comparison from another package is trusted.
func (c *checker) checkTies(cur inspector.Cursor) {
	call := cur.Node().(*ast.CallExpr)
	fn, ok := c.comparison(call)
	if !ok {
		return
	}
	order := ordering{checker: c, byIndex: c.callee(call).Pkg().Path() == "sort", compared: map[string]bool{}}
	order.read(fn, "", maxAliasDepth)
	if order.element != nil && order.decides(order.element, "", c.keyFields(enclosingFunc(cur))) {
		return
	}
	var at ast.Node = call
	if within(fn.Node().Pos(), call) {
		for last := range fn.Preorder((*ast.ReturnStmt)(nil)) {
			at = last.Node()
		}
	}
	c.found(mapOrder, at, "entries that tie in this comparison stay in the map's random order; end it by comparing their keys, or an ID")
}

// comparison returns the function that a sort compares with.
func (c *checker) comparison(call *ast.CallExpr) (inspector.Cursor, bool) {
	switch {
	case oneOf(c.calleeName(call), "sort.Sort sort.Stable"):
		sorter := call.Args[0]
		if reverse, ok := sorter.(*ast.CallExpr); ok && c.calleeName(reverse) == "sort.Reverse" {
			sorter = reverse.Args[0]
		}
		less, _, _ := types.LookupFieldOrMethod(c.info.TypeOf(sorter), true, nil, "Less")
		if method, ok := less.(*types.Func); ok {
			cur, ok := c.funcs[method.Origin()]
			return cur, ok
		}
	case len(call.Args) == 2:
		return c.definition(call.Args[1])
	}
	return inspector.Cursor{}, false
}

// keyFields returns the fields that literals in fn set to the key of a loop over a map.
func (c *checker) keyFields(fn inspector.Cursor) (fields []*types.Var) {
	for cur := range fn.Preorder((*ast.CompositeLit)(nil)) {
		lit := cur.Node().(*ast.CompositeLit)
		for around := range cur.Enclosing((*ast.RangeStmt)(nil)) {
			key := c.variable(around.Node().(*ast.RangeStmt).Key)
			for i, value := range lit.Elts {
				if pair, ok := value.(*ast.KeyValueExpr); ok {
					value = pair.Value
				}
				if key != nil && c.variable(value) == key {
					fields = append(fields, c.literalField(lit, i))
				}
			}
		}
	}
	return fields
}

// ordering collects which parts of two elements a comparison puts in order.
type ordering struct {
	*checker
	byIndex  bool            // the comparison is given two indices, not two elements
	element  types.Type      // nil until an element is seen
	compared map[string]bool // paths such as ".Pos.X"; "" is the whole element
}

// read takes in a function whose last two parameters stand for that path of the two elements.
func (o *ordering) read(fn inspector.Cursor, prefix string, depth int) {
	params := parameters(o.signature(fn.Node()))
	if len(params) < 2 {
		return
	}
	pair := params[len(params)-2:]
	for cur := range fn.Preorder((*ast.BinaryExpr)(nil), (*ast.CallExpr)(nil)) {
		operands, callee := o.operands(cur.Node())
		if len(operands) < 2 {
			continue
		}
		a, path := o.part(operands[len(operands)-2], pair, maxAliasDepth)
		b, other := o.part(operands[len(operands)-1], pair, maxAliasDepth)
		if a == nil || b == nil || a == b || path != other {
			continue
		}
		if helper, ok := o.funcs[callee]; ok && depth > 0 {
			inner := ordering{checker: o.checker, element: o.element, compared: o.compared}
			inner.read(helper, prefix+path, depth-1)
		} else {
			o.compared[prefix+path] = true
		}
	}
}

func (o *ordering) operands(n ast.Node) ([]ast.Expr, *types.Func) {
	if call, ok := n.(*ast.CallExpr); ok {
		return o.arguments(call), o.callee(call)
	}
	if e := n.(*ast.BinaryExpr); isOrdering(e.Op) || e.Op == token.SUB {
		return []ast.Expr{e.X, e.Y}, nil
	}
	return nil, nil
}

func isOrdering(op token.Token) bool { return oneOf(op.String(), "< <= > >=") }

// part returns which of the pair e is a part of, or nil, and the path to it.
func (o *ordering) part(e ast.Expr, pair []*types.Var, depth int) (side *types.Var, path string) {
	e = ast.Unparen(e)
	v := o.variable(e)
	if index, ok := e.(*ast.IndexExpr); ok && o.byIndex && slices.Contains(pair, o.variable(index.Index)) {
		o.element = o.info.TypeOf(e)
		return o.variable(index.Index), ""
	}
	if !o.byIndex && slices.Contains(pair, v) {
		if o.element == nil {
			o.element = v.Type()
		}
		return v, ""
	}
	if v != nil && depth > 0 && o.bindings.only(v) != nil {
		return o.part(o.bindings.only(v), pair, depth-1)
	}
	inner, step := o.step(e)
	if inner == nil {
		return nil, ""
	}
	side, path = o.part(inner, pair, depth)
	return side, path + step
}

// step splits e into what it is read from, or nil, and the last step of its path.
func (o *ordering) step(e ast.Expr) (ast.Expr, string) {
	switch e := e.(type) {
	case *ast.SelectorExpr:
		if s := o.info.Selections[e]; s != nil && s.Kind() == types.FieldVal {
			path, _ := fieldPath(s)
			return e.X, path
		}
		return e.X, "." + e.Sel.Name
	case *ast.IndexExpr:
		if index := o.info.Types[e.Index].Value; index != nil {
			return e.X, "[" + index.String() + "]"
		}
	case *ast.SliceExpr:
		return e.X, ""
	case *ast.StarExpr:
		return e.X, ""
	case *ast.UnaryExpr:
		return e.X, ""
	case *ast.CallExpr:
		if o.isConversion(e) {
			return e.Args[0], ""
		}
		if len(e.Args) == 0 {
			return e.Fun, ""
		}
	}
	return nil, ""
}

// decides reports whether two different values of type t, at path, cannot tie.
func (o *ordering) decides(t types.Type, path string, keys []*types.Var) bool {
	for compared := range o.compared {
		if compared == path || path == "" && identifying.MatchString(compared) {
			return true
		}
	}
	if path == "" {
		t = deref(t)
	}
	switch t := t.Underlying().(type) {
	case *types.Struct:
		all := true
		for field := range t.Fields() {
			decides := o.decides(field.Type(), path+"."+field.Name(), nil)
			if decides && slices.Contains(keys, field) {
				return true
			}
			all = all && decides
		}
		return all
	case *types.Array:
		for i := range t.Len() {
			if !o.decides(t.Elem(), path+"["+strconv.FormatInt(i, 10)+"]", nil) {
				return false
			}
		}
		return true
	}
	return false
}
