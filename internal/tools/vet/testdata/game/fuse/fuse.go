// Package fuse is also compiled, and what is reported is compared with the
// instructions. Each name says what the compiler does with the function:
//
//	Fused    fused, reported and fixed
//	Manual   fused and reported, with no fix
//	Allowed  reported and fixed; the language allows fusing, which takes inlining here
//	Exact    fused without changing the result, so not reported
//	Apart    not fused, not reported
//
//rollback:deterministic
package fuse

import (
	v2 "example.com/game/vec"
	"example.com/lib"
)

type body struct {
	x, vx    float64
	pos, vel v2.V
}

type player struct{ body }

type pair struct{ a, b float32 }

type seconds float64

func (p pair) plus(q pair) pair        { return pair{p.a + q.a, p.b + q.b} }
func (p pair) times(k float32) pair    { return pair{a: p.a * k, b: p.b * k} }
func (b *body) drag(k float64)         { b.vx *= k }
func (b *body) move()                  { b.x += b.vx }
func mul(a, b float64) float64         { return a * b }
func sum(a, b float64) float64         { return a + b }
func same[T any](x T) T                { return x }
func both(a, b float64) (p, q float64) { p, q = a*b, a; return }

//go:noinline
func farMul(a, b float64) float64 { return a * b }

func FusedPlain(x, y, z float64) float64            { return x*y + z }             // want `x \* y and this addition may be fused.*write float64\(x \* y\)`
func FusedRight(x, y, z float32) float32            { return z + (x * y) }         // want `write float32\(x \* y\)`
func FusedSubtract(x, y, z float64) float64         { return z - x*y }             // want `fused`
func FusedSubtractFrom(x, y, z float64) float64     { return x*y - z }             // want `fused`
func FusedNegated(x, y, z float64) float64          { return -(x * y) + z }        // want `fused`
func FusedTwice(a, b, c, d float64) float64         { return a*b + c*d }           // want `fused`
func FusedNested(a, b, c float64) float64           { return (a*b+c)*a + b }       // want `fused` `fused`
func FusedConstant(x, z float64) float64            { return x*0.1 + z }           // want `fused`
func FusedTimesOne(x, y, z float64) float64         { return x*y*-1 + z }          // want `fused`
func FusedOuterConversion(x, y, z float64) float64  { return float64(x*y + z) }    // want `fused`
func FusedFactorConversion(x, y, z float64) float64 { return float64(x)*y + z }    // want `fused`
func FusedNamed(x, y seconds) seconds               { return x*y + x }             // want `write seconds\(`
func FusedImported(x, y v2.Meters) v2.Meters        { return x*y + x }             // want `write v2.Meters\(`
func FusedAssign(b *body, dt float64)               { b.x += b.vx * dt }           // want `fused`
func FusedAssignSubtract(b *body, dt float64)       { b.x -= b.vx * dt }           // want `fused`
func FusedHelper(x, y, z float64) float64           { return mul(x, y) + z }       // want `the product at fuse/fuse.go:\d+ and this addition`
func FusedInHelper(x, y, z float64) float64         { return sum(x*y, z) }         // want `the addition in fuse.sum \(fuse/fuse.go:\d+\)`
func FusedIdentity(x, y, z float64) float64         { return same(x*y) + z }       // want `fused`
func FusedMethods(p, q pair, k float32) pair        { return p.plus(q.times(k)) }  // want `the addition in fuse.pair.plus`
func FusedOtherPackage(x, y, z float64) float64     { return v2.Mul(x, y) + z }    // want `the product at vec/vec.go:\d+`
func FusedInOtherPackage(x, y, z float64) float64   { return v2.Sum(z, x*y) }      // want `the addition in vec.Sum`
func FusedOtherModule(x, y, z float64) float64      { return lib.Scale(x, y) + z } // want `the product at lib/lib.go:\d+`

func FusedTemporary(x, y, z float64) float64 {
	t := x * y
	var u = t
	return u + z // want `the product at fuse/fuse.go:\d+ and this addition`
}

func FusedIncrement(x, y float64) float64 {
	t := x * y
	t++ // want `fused`
	return t
}

func FusedField(p *player, k float64) {
	p.vx *= k - 1
	p.body.x += p.body.vx // want `fused`
}

func FusedAlias(all []body, i int, k float64) {
	b := &all[i]
	b.vx = b.vx * k
	all[i].x += all[i].vx // want `fused`
}

func FusedStruct(x, y, z float64) float64 {
	v := v2.V{Y: x * y}
	w := v
	return w.Y + z // want `fused`
}

func FusedArray(x, y, z float64) float64 {
	a := [2]float64{z, x * y}
	return a[1] + a[0] // want `fused`
}

func FusedStores(p *player, k float64) {
	p.drag(k)
	p.move() // want `the addition in fuse.body.move`
}

func FusedStoreElsewhere(b *body, k float64) {
	b.vel.Shrink(k)
	b.x += b.vel.X // want `the product at vec/vec.go`
}

func FusedResults(x, y float64) float64 {
	p, q := both(x, y)
	return p + q // want `fused`
}

func FusedClosure(x, y, z float64) float64 {
	scale := func(a float64) float64 { return a * y }
	return scale(x) + z // want `fused`
}

func FusedCaptured(x, y, z float64) float64 {
	t := x * y
	return func() float64 { return t + z }() // want `fused`
}

func FusedIntoLoop(all []body, g, dt float64) {
	dv := g * dt
	for i := range all {
		all[i].vx += dv // want `fused`
	}
}

func FusedInCase(x, y float64, n int) float64 {
	t := x * y
	switch n {
	case 0:
		t = 0
	case 1:
		return t + x // want `fused`
	}
	return t
}

func lerp[T ~float32 | ~float64](a, b, t T) T { return a + (b-a)*t } // want `write T\(`

func FusedGeneric(a, b, t float64) float64 { return lerp(a, b, t) }

func AllowedBranch(x, y, z float64, stop bool) float64 {
	t := x * y
	if stop {
		t = 0
	}
	return t + z // want `fused`
}

func FusedBranchInlined(x, y, z float64) float64 { return AllowedBranch(x, y, z, false) }

func ManualVectors(b *body, dt float64)        { b.pos = b.pos.Add(b.vel.Scale(dt)) } // want `the product at vec/vec.go:\d+ and the addition in vec.V.Add`
func ManualComplex(a, b complex128) complex128 { return a * b }                       // want `complex \*`

func ManualShadowed(x, y, float64 float64) any { return x*y + float64 } // want `fused`

func ExactHalf(x, z float64) float64          { return x*0.5 + z }
func ExactQuarter(x, z float64) float64       { return x/4 + z }
func ExactComplex64(a, b complex64) complex64 { return a * b }

func ApartConverted(x, y, z float64) float64       { return float64(x*y) + z }
func ApartNamed(x, y seconds) seconds              { return seconds(x*y) + x }
func ApartRenamed(x, y float64, z seconds) seconds { return seconds(x*y) + z }
func ApartWidened(x, y float32, z float64) float64 { return float64(x*y) + z }
func ApartIntegers(x, y, z int) int                { return x*y + z }
func ApartConstants(z float64) float64             { return 0.1*3 + z }
func ApartQuotient(x, y, z float64) float64        { return x*y/3 + z }
func ApartSumFirst(x, y, z float64) float64        { return (x + y) * z }
func ApartCompared(x, y, z float64) bool           { return x*y > z }
func ApartNotInlined(x, y, z float64) float64      { return farMul(x, y) + z }
func ApartVectors(b *body, dt float64)             { b.pos = b.pos.Add(b.vel.Scaled(dt)) }

func ApartConvertedLater(x, y, z float64) float64 {
	t := x * y
	return float64(t) + z
}

func ApartOverwritten(x, y, z float64) (float64, float64) {
	t := x * y
	u := t
	t = z / x
	return t + z, u
}

func ApartOtherField(b *body, k float64) {
	b.vx *= k
	b.x += k
}

func ApartOtherElement(s []float64, i int, k float64) float64 {
	s[i] *= k
	i++
	return s[i] + k
}

func ApartAddedFirst(b *body, k float64, n int) {
	for range n {
		b.move()
		b.drag(k)
	}
}

func ApartReturned(x, y float64, early bool) float64 {
	if early {
		x *= y
		return x
	}
	return x + y
}

func ApartOtherCase(x, y float64, n int) float64 {
	switch n {
	case 0:
		x *= y
	default:
		x += y
	}
	return x
}

func ApartMap(m map[int]float64, k float64) float64 {
	m[0] = m[1] * k
	return m[0] + k
}
