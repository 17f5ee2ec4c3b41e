package launch

import (
	"example.com/game/pooled"
	"github.com/rollback/rollback"
)

func configure(b *rollback.SessionBuilder[int, pooled.World]) {
	b.WithSaveInPlace(true) // want `at pooled/pooled.go:16`
}
