package rollbacktest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
)

// Of returns a game of package play as one to test. Its matches start from one fixed seed, with
// numbered names, and with these choices for the first players.
func Of[I, S any](game play.Game[I, S], choices ...string) Game[I, S] {
	players := cmp.Or(game.Players, 2)
	newSetup := func() play.Setup {
		setup := play.Setup{Seed: 1, Choices: make([]string, players)}
		copy(setup.Choices, choices)
		for i := range players {
			setup.Names = append(setup.Names, fmt.Sprint("Player ", i+1))
		}
		return setup
	}
	start := func() *S { return game.New(newSetup()) }
	configure := func(b *rollback.SessionBuilder[I, S]) {
		b.WithGameVersion(game.Name).WithFPS(cmp.Or(game.FPS, 60)).WithSaveInPlace(game.InPlace)
		setup := newSetup()
		for handle, name := range setup.Names {
			b.WithProfile(rollback.PlayerHandle(handle), name, []byte(setup.Choices[handle]))
		}
		if game.Open {
			b.WithOpenWorld(time.Minute)
		}
		if game.Configure != nil {
			game.Configure(b)
		}
	}
	attach := func(state *S) {
		if game.Attach != nil {
			_ = game.Attach(state) // these states are the game's own, and its check is for a stranger's
		}
	}
	return Game[I, S]{Players: players, New: start, Step: game.Step, Attach: attach, Configure: configure}
}
