package page

type Vec struct{ X, Y float64 }

func (v Vec) Add(Vec) Vec { return v }

var drag, dt float64
var p struct{ X, VX float64 }
var pos, vel Vec
var s struct{ drawn int }
var w struct {
	OnHit func()
	Lives int
}
