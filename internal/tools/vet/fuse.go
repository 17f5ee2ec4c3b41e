package vet

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"slices"
)

const whyFuse = "may be fused into one operation on arm64 and with GOAMD64=v3, which rounds differently"

// operand is an expression that is added, or that holds a float that is.
type operand struct {
	expr  ast.Expr
	value floats
}

// arithmetic checks x op y, which n spells as an expression or an assignment.
func (f *flow) arithmetic(n ast.Node, op token.Token, x, y ast.Expr) floats {
	left, right := f.expr(x), f.expr(y)
	t := f.info.TypeOf(x)
	if isBasic(t, types.IsComplex) {
		f.checkComplex(n, op, x, y)
	}
	if !isBasic(t, types.IsFloat) {
		return nil
	}
	switch op {
	case token.ADD, token.SUB:
		f.add(n, operand{x, left}, operand{y, right})
	case token.MUL, token.QUO:
		switch a, b := f.factor(x), f.factor(y); {
		case b == 1:
			return left // the compiler drops the operation
		case op == token.QUO:
		case a == 1:
			return right
		case !isPowerOfTwo(a) && !isPowerOfTwo(b): // else the product is exact, fused or not
			return f.product(n)
		}
	}
	return nil
}

// factor returns the magnitude of a constant, or NaN.
func (c *checker) factor(e ast.Expr) float64 {
	if value := c.info.Types[e].Value; value != nil && constant.ToFloat(value).Kind() == constant.Float {
		x, _ := constant.Float64Val(constant.ToFloat(value))
		return math.Abs(x)
	}
	return math.NaN()
}

func isPowerOfTwo(x float64) bool {
	fraction, _ := math.Frexp(x)
	return fraction == 0.5
}

func (f *flow) product(n ast.Node) floats {
	return floats{{From: source{Product: f.site(n.Pos()), node: n}}}
}

// checkComplex reports the multiply-adds inside complex arithmetic. A complex64
// product is worked out in float64, where its terms are exact.
func (f *flow) checkComplex(n ast.Node, op token.Token, x, y ast.Expr) {
	narrow := types.Identical(f.info.TypeOf(x).Underlying(), types.Typ[types.Complex64])
	realX, realY := !math.IsNaN(f.factor(x)), !math.IsNaN(f.factor(y))
	if op == token.QUO && !realY || op == token.MUL && !narrow && !realX && !realY {
		f.found(fusing, n, "the multiply-adds in complex "+op.String()+" "+whyFuse+"; write it out in real and imaginary parts")
	}
}

// add checks an addition or subtraction in the function's own code.
func (f *flow) add(n ast.Node, operands ...operand) {
	if f.silenced(n.Pos()) {
		return
	}
	for i, o := range operands {
		operands[i].value = f.noteAddition(o.value, f.site(n.Pos()))
	}
	f.reportFusion(n, operands, "this addition")
}

// addInCallee checks the additions that a call makes with its arguments.
func (f *flow) addInCallee(call *ast.CallExpr, callee *flowFact, args []ast.Expr, values []floats) {
	if f.silenced(call.Pos()) {
		return
	}
	var operands []operand
	var site string
	for _, a := range callee.Adds {
		products := f.noteAddition(nth(values, a.Operand.Param).at(a.Operand.Path), a.Site)
		if len(products) == 0 {
			continue
		}
		if site == "" {
			site = a.Site
		}
		operands = append(operands, operand{args[min(a.Operand.Param, len(args)-1)], products})
	}
	name := "the function"
	if fn := f.callee(call); fn != nil {
		name = displayName(fn)
	}
	f.reportFusion(call, operands, fmt.Sprintf("the addition in %s (%s)", name, site))
}

// noteAddition records that the parameters in value are added, and returns its products.
func (f *flow) noteAddition(value floats, site string) (products floats) {
	for _, s := range value {
		if s.From.Product != "" {
			products = append(products, s)
		} else if !slices.ContainsFunc(f.fact.Adds, func(a addition) bool { return a.Operand == s.From }) {
			f.fact.Adds = append(f.fact.Adds, addition{s.From, site})
		}
	}
	return products
}

func (f *flow) reportFusion(n ast.Node, operands []operand, addition string) {
	operands = slices.DeleteFunc(operands, func(o operand) bool { return len(o.value) == 0 })
	if len(operands) == 0 {
		return
	}
	from := operands[0].value[0].From
	product, remedy := "the product at "+from.Product, "round the product with an explicit conversion, as in float64(x*y)"
	if e, ok := from.node.(*ast.BinaryExpr); ok && f.isOwnProduct(from) && within(e.Pos(), n) {
		product = types.ExprString(e)
		if name, ok := f.typeName(e); ok {
			remedy = fmt.Sprintf("write %s(%s)", name, product)
		}
	}
	found := finding{kind: fusing, node: n, fixes: f.roundingFix(operands)}
	found.message = fmt.Sprintf("%s and %s %s; %s", product, addition, whyFuse, remedy)
	if is[*ast.CallExpr](n) {
		// One unrounded Scale method must not be reported at every a.Add(b.Scale(k)).
		found.cause = fmt.Sprint(from.Product, found.fixes)
	}
	f.findings = append(f.findings, found)
}

// isOwnProduct reports whether the product is in this package. A driver that
// keeps facts in memory hands over the syntax of others too.
func (c *checker) isOwnProduct(from source) bool {
	switch n := from.node.(type) {
	case ast.Expr:
		return c.info.TypeOf(n) != nil
	case *ast.AssignStmt:
		return c.info.TypeOf(n.Lhs[0]) != nil
	}
	return false
}
