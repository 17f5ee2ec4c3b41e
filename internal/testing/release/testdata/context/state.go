package page

type Camera struct{}
type Tile struct{}
type Level struct{}
type Player struct{}

func (w *World) Step(rollback.Request[Input, World]) {}

var levels []*Level

type Def struct{}

var defs []Def

type Order struct{ Unit, X, Y int16 }
