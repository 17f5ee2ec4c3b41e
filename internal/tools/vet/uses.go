package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// checkUses looks at each mention of a function or package variable. A function
// that is only passed on counts as called.
func (c *checker) checkUses() {
	for cur := range c.root.Preorder() {
		e, ok := cur.Node().(ast.Expr)
		if !ok {
			continue
		}
		c.checkBoxing(cur, e)
		if id, ok := e.(*ast.Ident); ok {
			switch obj := c.info.Uses[id].(type) {
			case *types.Func:
				c.checkUse(cur, obj.Origin())
			case *types.Var:
				if isGlobal(obj) {
					c.checkUse(cur, obj)
				}
			}
		}
	}
}

func (c *checker) checkUse(cur inspector.Cursor, obj types.Object) {
	if obj.Pkg() == nil {
		return
	}
	node := cur.Node()
	if sel, ok := cur.Parent().Node().(*ast.SelectorExpr); ok && sel.Sel == node && c.info.Selections[sel] == nil {
		node = sel
	}
	call, called := callOf(cur)
	switch k, why := knownHazard(obj); {
	case called && c.isPlainPower(call.Node()):
	case k == clock && called && c.onlyMeasures(call, maxAliasDepth):
	case why == whyAddress && called && c.addressIsDropped(call):
	case givesLocalTime(obj):
		if !called || !c.zoneIsDropped(call, maxAliasDepth) {
			c.found(host, node, displayName(obj)+" gives a time in the machine's zone; call UTC on it")
		}
	case k != "":
		c.found(k, node, displayName(obj)+" "+why)
	case listsMap(obj):
		if !called || !c.orderIsDropped(call, maxAliasDepth) {
			c.found(mapOrder, node, displayName(obj)+" "+whyMapOrder)
		}
	case !c.silenced(node.Pos()):
		c.uses = append(c.uses, use{node.Pos(), obj, called && c.runsAtInit(cur)})
	}
}

// isPlainPower reports whether n calls math.Pow with a whole exponent, or one of
// ±0.5. It then only multiplies, divides and takes a square root.
func (c *checker) isPlainPower(n ast.Node) bool {
	if c.calleeName(n) != "math.Pow" || len(n.(*ast.CallExpr).Args) != 2 {
		return false
	}
	exponent := ast.Unparen(n.(*ast.CallExpr).Args[1])
	if call, ok := exponent.(*ast.CallExpr); ok && c.isConversion(call) && !isBasic(c.info.TypeOf(call.Args[0]), types.IsFloat) {
		return true
	}
	y := c.factor(exponent)
	return y == 0.5 || y == math.Trunc(y)
}

// checkBoxing counts putting a value into an interface as a use of the methods
// that the interface has, since the calls themselves cannot be followed.
func (c *checker) checkBoxing(cur inspector.Cursor, e ast.Expr) {
	value := c.info.Types[e]
	if !value.IsValue() || types.IsInterface(value.Type) || !is[*types.Named](types.Unalias(deref(value.Type))) {
		return
	}
	want := c.wantedType(cur, e)
	if want == nil || !types.IsInterface(want) || c.silenced(e.Pos()) {
		return
	}
	for method := range want.Underlying().(*types.Interface).Methods() {
		obj, _, _ := types.LookupFieldOrMethod(value.Type, false, method.Pkg(), method.Name())
		if fn, ok := obj.(*types.Func); ok && fn.Pkg() != nil {
			c.uses = append(c.uses, use{pos: e.Pos(), obj: fn.Origin()})
		}
	}
}

// wantedType returns the type of what e is assigned to, or nil.
func (c *checker) wantedType(cur inspector.Cursor, e ast.Expr) types.Type {
	switch parent := cur.Parent().Node().(type) {
	case *ast.AssignStmt:
		if i := slices.Index(parent.Rhs, e); i >= 0 && parent.Tok == token.ASSIGN {
			return c.info.TypeOf(parent.Lhs[i])
		}
	case *ast.ValueSpec:
		if parent.Type != nil && parent.Names[0].Name != "_" {
			return c.info.TypeOf(parent.Type)
		}
	case *ast.ReturnStmt:
		for fn := range cur.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
			return c.signature(fn.Node()).Results().At(slices.Index(parent.Results, e)).Type()
		}
	case *ast.CallExpr:
		return c.parameterType(parent, slices.Index(parent.Args, e))
	case *ast.CompositeLit:
		return c.elementType(parent, slices.Index(parent.Elts, e))
	case *ast.KeyValueExpr:
		if lit, ok := cur.Parent().Parent().Node().(*ast.CompositeLit); ok && parent.Value == e {
			return c.elementType(lit, slices.Index(lit.Elts, ast.Expr(parent)))
		}
	}
	return nil
}

func (c *checker) signature(fn ast.Node) *types.Signature {
	if decl, ok := fn.(*ast.FuncDecl); ok {
		return c.info.Defs[decl.Name].Type().(*types.Signature)
	}
	return c.info.TypeOf(fn.(*ast.FuncLit)).(*types.Signature)
}

func (c *checker) parameterType(call *ast.CallExpr, i int) types.Type {
	t := c.info.TypeOf(call.Fun)
	if i < 0 || t == nil {
		return nil
	}
	if c.isConversion(call) {
		return t
	}
	sig, ok := t.Underlying().(*types.Signature)
	if !ok || sig.Params().Len() == 0 {
		return nil
	}
	last := sig.Params().Len() - 1
	t = sig.Params().At(min(i, last)).Type()
	if rest, ok := t.(*types.Slice); ok && sig.Variadic() && i >= last && !call.Ellipsis.IsValid() {
		return rest.Elem()
	}
	return t
}

func (c *checker) elementType(lit *ast.CompositeLit, i int) types.Type {
	if field := c.literalField(lit, i); field != nil {
		return field.Type()
	}
	if container, ok := deref(c.info.TypeOf(lit)).Underlying().(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return nil
}

// literalField returns the field that element i of a struct literal sets, or nil.
func (c *checker) literalField(lit *ast.CompositeLit, i int) *types.Var {
	fields, ok := deref(c.info.TypeOf(lit)).Underlying().(*types.Struct)
	if !ok || i < 0 {
		return nil
	}
	if pair, ok := lit.Elts[i].(*ast.KeyValueExpr); ok {
		return c.variable(pair.Key)
	}
	return fields.Field(i)
}
