// What every page may leave to the reader. Imports are added by the test.
package page

type Input struct{ Left, Right, Jump bool }

type World struct {
	Over      bool
	DecidedAt rollback.Frame
}

func (w *World) Step(rollback.Request[Input, World]) {}

var (
	world   World
	builder *rollback.SessionBuilder[Input, World]
	session *rollback.P2PSession[Input, World]
	sock    socket.NonBlockingSocket
	event   rollback.Event
	readPad func(rollback.PlayerHandle) Input
	draw    func(*World)

	ctx  context.Context
	err  error
	path string
	seed uint64
	t    *testing.T
)
