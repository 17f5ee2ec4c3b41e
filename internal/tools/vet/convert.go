package vet

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

// checkConversions reports a float that is converted to an integer which may not
// hold it: amd64 then gives the most negative value or wraps, and arm64 and wasm
// saturate. Nearly every such conversion is safe, so it needs a reason to doubt one.
func (c *checker) checkConversions() {
	for cur := range c.root.Preorder((*ast.CallExpr)(nil)) {
		call := cur.Node().(*ast.CallExpr)
		if !c.isConversion(call) || c.info.Types[call].Value != nil {
			continue
		}
		to, from := c.info.TypeOf(call), c.info.TypeOf(call.Args[0])
		if isKind(from, types.UnsafePointer) && isKind(to, types.Uintptr) && !c.addressIsDropped(cur) {
			c.found(host, call, "a pointer converted to uintptr "+whyAddress)
		}
		if !isBasic(to, types.IsInteger) || !isBasic(from, types.IsFloat) {
			continue
		}
		doubt := c.mayBeHuge(cur, call.Args[0], maxAliasDepth)
		remedy := "clamp it first"
		// Narrower integers are converted by way of an int32, alike everywhere.
		if doubt == "" && isKind(to, types.Uint, types.Uint32, types.Uint64, types.Uintptr) &&
			!c.isNotNegative(call.Args[0], maxAliasDepth) && !c.isTested(cur, call.Args[0]) {
			doubt, remedy = "it may be negative", "convert it to int64 first, or clamp it"
		}
		if doubt != "" {
			c.found(floatRange, call, fmt.Sprintf("%s differs between architectures if the float does not fit, and %s; %s", types.ExprString(call), doubt, remedy))
		}
	}
}

func isKind(t types.Type, kinds ...types.BasicKind) bool {
	if t == nil {
		return false
	}
	basic, ok := t.Underlying().(*types.Basic)
	return ok && slices.Contains(kinds, basic.Kind())
}

// addressIsDropped reports whether the address at cur is only tested for equality, or made a pointer again.
func (c *checker) addressIsDropped(cur inspector.Cursor) bool {
	if test, ok := outer(cur).Parent().Node().(*ast.BinaryExpr); ok && (test.Op == token.EQL || test.Op == token.NEQ) {
		return true
	}
	for around := range cur.Parent().Enclosing((*ast.CallExpr)(nil)) {
		if isKind(c.info.TypeOf(asExpr(around)), types.UnsafePointer) {
			return true
		}
	}
	return false
}

// mayBeHuge says why the float e, used at cur, may be beyond any integer, or returns "".
func (c *checker) mayBeHuge(cur inspector.Cursor, e ast.Expr, depth int) string {
	e = ast.Unparen(e)
	v := c.named(e)
	switch {
	case c.growsWithoutLimit(v):
		return v.Name() + " is multiplied without limit"
	case v != nil && depth > 0 && c.variable(e) == v && c.bindings.only(v) != nil && !c.isLimited(v):
		return c.mayBeHuge(cur, c.bindings.only(v), depth-1)
	}
	var operands []ast.Expr
	switch e := e.(type) {
	case *ast.UnaryExpr:
		operands = []ast.Expr{e.X}
	case *ast.BinaryExpr:
		if e.Op == token.QUO && c.mayBeZero(e.Y, maxAliasDepth) && !c.isTested(cur, e.Y) {
			return types.ExprString(e.Y) + " may be zero"
		}
		operands = []ast.Expr{e.X, e.Y}
		if e.Op == token.QUO {
			operands = operands[:1]
		}
	case *ast.CallExpr:
		if oneOf(c.calleeName(e), "math.Inf math.NaN") {
			return "no integer holds " + types.ExprString(e)
		}
		if c.keepsSize(e) && isBasic(c.info.TypeOf(e.Args[0]), types.IsFloat) {
			operands = e.Args
		}
	}
	for _, operand := range operands {
		if doubt := c.mayBeHuge(cur, operand, depth); doubt != "" {
			return doubt
		}
	}
	return ""
}

func (c *checker) keepsSize(call *ast.CallExpr) bool {
	return c.isConversion(call) || oneOf(c.calleeName(call), "math.Floor math.Ceil math.Round math.RoundToEven math.Trunc math.Abs")
}

// mayBeZero reports whether e is of a form that often is: a difference, a length or a distance.
func (c *checker) mayBeZero(e ast.Expr, depth int) bool {
	e = ast.Unparen(e)
	if c.info.Types[e].Value != nil || depth == 0 {
		return false
	}
	switch e := e.(type) {
	case *ast.Ident:
		first := c.bindings.only(c.variable(e))
		return first != nil && c.mayBeZero(first, depth-1)
	case *ast.BinaryExpr:
		return e.Op == token.SUB || e.Op == token.MUL && (c.mayBeZero(e.X, depth) || c.mayBeZero(e.Y, depth))
	case *ast.CallExpr:
		return oneOf(c.calleeName(e), "len math.Sqrt math.Hypot") || c.keepsSize(e) && c.mayBeZero(e.Args[0], depth)
	}
	return false
}

func (c *checker) isNotNegative(e ast.Expr, depth int) bool {
	e = ast.Unparen(e)
	if value := c.info.Types[e].Value; value != nil {
		return constant.Sign(value) >= 0
	}
	if isBasic(c.info.TypeOf(e), types.IsUnsigned) {
		return true
	}
	ok := func(e ast.Expr) bool { return depth > 0 && c.isNotNegative(e, depth-1) }
	switch e := e.(type) {
	case *ast.Ident:
		first := c.bindings.only(c.variable(e))
		return first != nil && ok(first)
	case *ast.BinaryExpr:
		return e.Op == token.MUL && sameText(e.X, e.Y) || e.Op != token.SUB && ok(e.X) && ok(e.Y)
	case *ast.CallExpr:
		switch name := c.calleeName(e); {
		case oneOf(name, "len cap math.Abs math.Sqrt math.Hypot math.Exp"), oneOf(path.Ext(name), ".Float32 .Float64") && len(e.Args) == 0:
			return true
		case oneOf(name, "max math.Max"):
			return slices.ContainsFunc(e.Args, ok)
		case oneOf(name, "min math.Min"):
			return !slices.ContainsFunc(e.Args, func(arg ast.Expr) bool { return !ok(arg) })
		case c.keepsSize(e), oneOf(name, "math.Mod math.Pow"):
			return ok(e.Args[0])
		}
		return strings.Contains(strings.ToLower(c.calleeName(e)), "clamp")
	}
	return false
}
