// Package inpututil has the signatures of what the manual uses of Ebitengine 2.8.
package inpututil

import "github.com/hajimehoshi/ebiten/v2"

func IsKeyJustPressed(ebiten.Key) bool { panic("a stub") }
