package launch

import (
	"example.com/game/pooled"
	"github.com/rollback/rollback"
)

func Start(b *rollback.SessionBuilder[int, pooled.World]) {
	b.WithSaveInPlace(false)
	b.WithSaveInPlace(true) // want `at pooled/pooled.go:16: a load in place brings w.Bolts\[0\] back to life while package variable bolts`
}
