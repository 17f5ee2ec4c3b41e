package page

func NewWorld(uint64) *World { return nil }

var (
	match   *play.Match[Input, World]
	pressed bool
)
