package page

type SoundID int

const Laser SoundID = 1

type Ship interface{ Fire(Input) bool }

var mixer interface {
	Play(effects.ID, SoundID)
	FadeOut(effects.ID)
}
