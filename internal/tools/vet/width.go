package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"path"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

const (
	// hashGain is the least factor that marks a local variable in a loop as a hash,
	// and not as a number being read digit by digit.
	hashGain = 17
	// hugeFactor is a constant that overflows 32 bits when multiplied by a few thousand.
	hugeFactor = 1 << 20
)

func isNative(t types.Type) bool { return isKind(t, types.Int, types.Uint, types.Uintptr) }

// checkWidths reports an int or uint that there is reason to think needs more than 32 bits.
func (c *checker) checkWidths() {
	for cur := range c.root.Preorder((*ast.AssignStmt)(nil), (*ast.BinaryExpr)(nil), (*ast.CallExpr)(nil), (*ast.SelectorExpr)(nil)) {
		var doubt string
		switch n := cur.Node().(type) {
		case *ast.AssignStmt:
			doubt = c.overflowingAssignment(cur, n)
		case *ast.BinaryExpr:
			doubt = c.overflowingOperation(cur, n)
		case *ast.CallExpr:
			if c.isConversion(n) && isNative(c.info.TypeOf(n)) && c.isWide(n.Args[0], c.info.TypeOf(n), maxAliasDepth) && !c.keepsLowBits(cur) {
				doubt = types.ExprString(n) + " may not fit"
			}
		case *ast.SelectorExpr:
			doubt = c.widthConstant(cur, n)
		}
		if doubt != "" {
			c.findOnce(intWidth, cur, doubt+", since int and uint have 32 bits on 386 and arm and 64 elsewhere; use a type with a size, such as int64")
		}
	}
}

// findOnce is found, unless an expression or statement round cur has a finding of that kind.
func (c *checker) findOnce(k kind, cur inspector.Cursor, message string) {
	if last := len(c.findings) - 1; last < 0 || c.findings[last].kind != k || !within(cur.Node().Pos(), c.findings[last].node) {
		c.found(k, cur.Node(), message)
	}
}

func (c *checker) overflowingAssignment(cur inspector.Cursor, assign *ast.AssignStmt) string {
	target := assign.Lhs[0]
	v, gain := c.named(target), c.gain(assign)
	if v == nil || !isNative(c.info.TypeOf(target)) {
		return ""
	}
	if rem, ok := ast.Unparen(assign.Rhs[0]).(*ast.BinaryExpr); ok && rem.Op == token.REM && c.multiple(rem.X, target)*c.factor(rem.Y) > math.MaxInt32 {
		return types.ExprString(rem.X) + " overflows before it is reduced"
	}
	mixes := gain >= hashGain && !isPowerOfTwo(gain)
	if gain >= hugeFactor && mixes || mixes && assign.Tok == token.XOR_ASSIGN ||
		!c.isLimited(v) && (v.IsField() && gain > 1 || mixes && repeatsFor(cur, v)) {
		return types.ExprString(target) + " is multiplied until it overflows at different points"
	}
	return ""
}

// repeatsFor reports whether cur is in a loop that v outlasts.
func repeatsFor(cur inspector.Cursor, v *types.Var) bool {
	for loop := range cur.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
		return !within(v.Pos(), loop.Node())
	}
	return false
}

func (c *checker) overflowingOperation(cur inspector.Cursor, op *ast.BinaryExpr) string {
	if value := c.info.Types[op]; value.Value != nil || !isNative(value.Type) {
		return ""
	}
	huge := op.Op == token.MUL && (c.factor(op.X) >= hugeFactor || c.factor(op.Y) >= hugeFactor) && !isPowerOfTwo(c.factor(op.X)) && !isPowerOfTwo(c.factor(op.Y))
	if (huge || op.Op == token.SHL && c.factor(op.Y) >= 31) && !c.keepsLowBits(cur) {
		return types.ExprString(op) + " may overflow"
	}
	return ""
}

// keepsLowBits reports whether only the low 31 or 32 bits of the value at cur are
// used. Sums, products and bitwise operations get those right at any width.
func (c *checker) keepsLowBits(cur inspector.Cursor) bool {
	cur = outer(cur)
	switch parent := cur.Parent().Node().(type) {
	case *ast.CallExpr:
		return c.isConversion(parent) && isKind(c.info.TypeOf(parent), types.Int8, types.Int16, types.Int32, types.Uint8, types.Uint16, types.Uint32)
	case *ast.BinaryExpr:
		if parent.Op == token.AND {
			return !(c.factor(parent.X) > math.MaxInt32 || c.factor(parent.Y) > math.MaxInt32) // a factor may be NaN
		}
		return oneOf(parent.Op.String(), "+ - * ^ |") && c.keepsLowBits(cur.Parent())
	}
	return false
}

// isWide reports whether e comes from something that fills more bits than the native type to has on 386.
func (c *checker) isWide(e ast.Expr, to types.Type, depth int) bool {
	e = ast.Unparen(e)
	if c.info.Types[e].Value != nil || depth == 0 {
		return false
	}
	switch e := e.(type) {
	case *ast.Ident:
		first := c.bindings.only(c.variable(e))
		return first != nil && c.isWide(first, to, depth-1)
	case *ast.CallExpr:
		name := c.calleeName(e)
		if strings.HasPrefix(name, "encoding/binary.") {
			return false // a length or a count, as often as not
		}
		return oneOf(path.Ext(name), ".Uint64 .Int63 .Sum64 .Sum64String .UnixNano .UnixMicro .UnixMilli .Nanoseconds .Float64bits") ||
			name == "math/rand/v2.Rand.Int64" ||
			isKind(to, types.Int) && oneOf(path.Ext(name), ".Uint32 .Sum32 .ChecksumIEEE .Float32bits")
	}
	return false
}

// widthConstant looks at a constant whose value is the platform's. The largest int
// is harmless as the start of a search, and not once it is put into a field.
func (c *checker) widthConstant(cur inspector.Cursor, sel *ast.SelectorExpr) string {
	obj, ok := c.info.Uses[sel.Sel].(*types.Const)
	if !ok || obj.Pkg() == nil {
		return ""
	}
	name := obj.Pkg().Path() + "." + obj.Name()
	target := c.named(assignment(cur))
	kept := target != nil && target.IsField() || is[*ast.KeyValueExpr](cur.Parent().Node())
	if oneOf(name, "math/bits.UintSize strconv.IntSize") || kept && oneOf(name, "math.MaxInt math.MinInt math.MaxUint") {
		return displayName(obj) + " differs"
	}
	return ""
}
