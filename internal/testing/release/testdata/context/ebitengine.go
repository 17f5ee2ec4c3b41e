package page

type Cue int

type World struct {
	Over      bool
	DecidedAt rollback.Frame
	Sounds    *effects.Queue[Cue] `rollback:"-"`
}

func (w *World) Step(rollback.Request[Input, World]) {}

var drawWorld func(*ebiten.Image, *World, string)
var play func(Cue)
