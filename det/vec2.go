package det

import "math/bits"

// Vec2 is a point or a direction in the plane. Compare two with ==.
//
// Add, Sub, Neg, Perp and Dist use Go's operators on the components, so they
// wrap on overflow. The other methods keep their intermediate results in 128
// bits and stop at the limits of [Fixed].
type Vec2 struct{ X, Y Fixed }

// Polar returns the vector of that length at that angle from the positive x
// axis toward the positive y axis.
func Polar(length, angle Fixed) Vec2 { return Vec2{angle.Cos(), angle.Sin()}.Mul(length) }

// Add returns v + w.
func (v Vec2) Add(w Vec2) Vec2 { return Vec2{v.X + w.X, v.Y + w.Y} }

// Sub returns v - w.
func (v Vec2) Sub(w Vec2) Vec2 { return Vec2{v.X - w.X, v.Y - w.Y} }

// Neg returns -v.
func (v Vec2) Neg() Vec2 { return Vec2{-v.X, -v.Y} }

// Perp returns v rotated by Pi/2.
func (v Vec2) Perp() Vec2 { return Vec2{-v.Y, v.X} }

// Mul returns v scaled by k.
func (v Vec2) Mul(k Fixed) Vec2 { return Vec2{v.X.Mul(k), v.Y.Mul(k)} }

// Div returns v with each component divided by k, as by [Fixed.Div].
func (v Vec2) Div(k Fixed) Vec2 { return Vec2{v.X.Div(k), v.Y.Div(k)} }

// Dot returns the dot product of v and w.
func (v Vec2) Dot(w Vec2) Fixed { return v.dot(w).fixed() }

func (v Vec2) dot(w Vec2) wide { return product(v.X, w.X).add(product(v.Y, w.Y)) }

// Cross returns v.X·w.Y - v.Y·w.X, which is positive when w is on the side of v
// that v.Perp() points to.
func (v Vec2) Cross(w Vec2) Fixed { return product(v.X, w.Y).add(product(v.Y, w.X).neg()).fixed() }

// Len returns the length of v. It is right even where [Vec2.LenSq] overflows.
func (v Vec2) Len() Fixed { return v.dot(v).sqrt() }

// LenSq returns the square of the length of v, which is [MaxFixed] for lengths
// from about 46,341.
func (v Vec2) LenSq() Fixed { return v.Dot(v) }

// Dist returns the distance from v to w.
func (v Vec2) Dist(w Vec2) Fixed { return v.Sub(w).Len() }

// Normalize returns the vector of length [One] in the direction of v, however
// short or long v is. Each component is within 1.001 of [Epsilon]. The zero vector
// stays zero.
func (v Vec2) Normalize() Vec2 {
	// Make the larger component 62 bits long, so that the length has all the
	// precision there is and cannot overflow.
	x, y := magnitude(int64(v.X)), magnitude(int64(v.Y))
	shift := bits.LeadingZeros64(x | y)
	x, y = x<<shift>>2, y<<shift>>2
	length := uint64(Vec2{Fixed(x), Fixed(y)}.Len())
	return Vec2{quotient(x, length, v.X < 0), quotient(y, length, v.Y < 0)}
}

// ClampLen returns v, shortened to limit if it is longer. A limit that is not
// positive gives the zero vector.
func (v Vec2) ClampLen(limit Fixed) Vec2 {
	switch {
	case limit <= 0:
		return Vec2{}
	case v.Len() <= limit:
		return v
	}
	return v.Normalize().Mul(limit)
}

// Angle returns the direction of v, as [Atan2] does.
func (v Vec2) Angle() Fixed { return Atan2(v.Y, v.X) }

// Rotate returns v turned by angle, from the positive x axis toward the
// positive y axis. Quarter turns are exact. Otherwise each component is within
// 1 plus the length of v, times [Epsilon].
func (v Vec2) Rotate(angle Fixed) Vec2 {
	sin, cos := angle.Sin(), angle.Cos()
	return Vec2{v.Dot(Vec2{cos, -sin}), v.Dot(Vec2{sin, cos})}
}

// Lerp returns the point a fraction t of the way from v to w, as by [Fixed.Lerp].
func (v Vec2) Lerp(w Vec2, t Fixed) Vec2 { return Vec2{v.X.Lerp(w.X, t), v.Y.Lerp(w.Y, t)} }

// String returns v in the form (1.5, -2).
func (v Vec2) String() string { return "(" + v.X.String() + ", " + v.Y.String() + ")" }
