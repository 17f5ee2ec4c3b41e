package page

var (
	level    []byte
	state    *World
	newWorld func([]byte) *World
	drawBar  func(float64)
)
