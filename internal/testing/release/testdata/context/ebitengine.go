package page

type Cue int

type World struct {
	Over      bool
	DecidedAt rollback.Frame
	Players   []struct {
		X, Y   det.Fixed
		Deaths int
	}
	Sounds *effects.Queue[Cue] `rollback:"-"`
}

func (w *World) Step(rollback.Request[Input, World]) {}

var drawWorld func(*ebiten.Image, *World, string)
var drawPlayer func(*ebiten.Image, float64, float64)
var play func(Cue)
