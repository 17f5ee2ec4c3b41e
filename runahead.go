package rollback

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/core/vault"
)

// maxRunahead bounds the frames that a state is shown ahead.
const maxRunahead = 16

// WithRunahead makes each tick of a P2P session leave the state so many frames
// past CurrentFrame, 0 to 16, which hides as many frames of the game's own lag
// between a press and its picture. Those frames are played with the local input
// held and the others' guessed, are marked Resimulated, and are undone by the next
// tick. So confirmed results, checksums and package effects are as without it, and
// peers may differ. A tick costs a save, a load and that many steps more. The default is 0.
func (b *SessionBuilder[I, S]) WithRunahead(frames int) *SessionBuilder[I, S] {
	b.runahead = frames
	return b
}

// Runahead is the number of frames that a tick leaves the state past CurrentFrame.
func (s *P2PSession[I, S]) Runahead() int { return s.ahead.frames }

// runahead wraps the requests of each call in those that take the state ahead and back.
type runahead[I, S any] struct {
	frames int
	// cell holds the state of frame from, while the live one is past it. Otherwise from is null.
	cell *vault.Cell[S]
	from base.Frame
}

func newRunahead[I, S any](frames int, g *game[I, S]) runahead[I, S] {
	return runahead[I, S]{frames: frames, cell: g.vault.NewCell(), from: base.NullFrame}
}

// wrap adds to the game's requests, after which the session is at frame current.
func (a *runahead[I, S]) wrap(g *game[I, S], current base.Frame, inputs synclayer.Inputs) {
	first, last := g.requests[0], g.requests[len(g.requests)-1]
	if a.from != base.NullFrame && first.Kind != LoadGameState {
		back := Request[I, S]{Kind: LoadGameState, Frame: g.shown(a.from), Cell: (*GameStateCell[S])(a.cell), game: g}
		g.requests = slices.Insert(g.requests, 0, back)
	}
	a.from = base.NullFrame
	// A session that loads a snapshot or catches up has nothing to show yet.
	if inputs == nil || last.Kind == LoadGameState || last.Kind == AdvanceFrame && g.own(last.Frame) != current-1 {
		return
	}
	a.from = current
	g.saveIn(a.cell, current, false)
	for f := current; f < current+base.Frame(a.frames); f++ {
		g.Advance(f, inputs, true)
	}
}
