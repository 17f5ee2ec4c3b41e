package page

type ShipID int

type Ship struct {
	ID            ShipID
	X, Y, Heading float64
	Respawns      int
}

func (Ship) Fire(Input) bool { return false }

var drawShip func(x, y, angle float64)

type SoundID int

const Laser SoundID = 1

var mixer interface {
	Play(effects.ID, SoundID)
	FadeOut(effects.ID)
}
