package page

type ShipID int

type World struct {
	Ships []struct {
		ID            ShipID
		X, Y, Heading float64
		Respawns      int
	}
}

func (w *World) Step(rollback.Request[Input, World]) {}

var drawShip func(x, y, angle float64)
