package page

func (w *World) Spawn(rollback.PlayerHandle, string, []byte) {}

func (w *World) Remove(rollback.PlayerHandle) {}

func newWorld(play.Setup) *World { return new(World) }

func step(*World, rollback.Request[Input, World]) {}

var (
	w *World
	r rollback.Request[Input, World]
)
