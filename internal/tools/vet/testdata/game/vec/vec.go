package vec

type Meters float64

type V struct{ X, Y float64 }

func (v V) Add(w V) V          { return V{v.X + w.X, v.Y + w.Y} }
func (v V) Scale(k float64) V  { return V{v.X * k, v.Y * k} }
func (v V) Scaled(k float64) V { return V{float64(v.X * k), float64(v.Y * k)} }
func (v *V) Shrink(k float64)  { v.X *= k }
func Mul(a, b float64) float64 { return a * b }
func Sum(a, b float64) float64 { return a + b }
func Far() Meters              { return 3 }
