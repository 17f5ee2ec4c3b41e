// Package ebiten has the signatures of what the manual uses of Ebitengine 2.8.
package ebiten

type Image struct{}

type Game interface {
	Update() error
	Draw(screen *Image)
	Layout(outsideWidth, outsideHeight int) (screenWidth, screenHeight int)
}

type Key int

const (
	KeyArrowLeft Key = iota
	KeyArrowRight
	KeySpace
)

var Termination error

func IsKeyPressed(Key) bool        { panic("a stub") }
func IsWindowBeingClosed() bool    { panic("a stub") }
func RunGame(Game) error           { panic("a stub") }
func SetTPS(int)                   { panic("a stub") }
func SetWindowClosingHandled(bool) { panic("a stub") }
