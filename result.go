package rollback

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
)

// Outcome says how far a [Result] can be trusted. Its Trusted method reports [Agreed] and [Forfeited]:
// no two players of one match ever hold either of those with different checksums.
type Outcome = result.Outcome

// The outcomes of a match.
const (
	// Abandoned means that the session ended before any [Request.Finish].
	Abandoned = result.Abandoned
	// Unconfirmed means that we finished, but may be the ones who were cut off.
	Unconfirmed = result.Unconfirmed
	// Disputed means that the final state was compared, and ours is not the majority's, or there is none.
	Disputed = result.Disputed
	// Forfeited means that we finished with nobody left to compare with, and a witness says that the others went, not we.
	Forfeited = result.Forfeited
	// Agreed means that more than half of the match's members have this final state. A match of one player is Agreed.
	Agreed = result.Agreed
)

// Result is how a match ended for one session.
type Result struct {
	Outcome Outcome
	// Frame is the one that called [Request.Finish], and Checksum is that of the state after it.
	// Where no frame did, Frame is [NullFrame].
	Frame    Frame
	Checksum uint64
	// Absent lists the players who were disconnected at the end, so that a game can score a forfeit.
	Absent []PlayerHandle
	// Away is set if this session learned the result without playing the last frame, as after a crash.
	// The game's own state is then not the final one.
	Away bool
}

func publicResult(r result.Result) Result {
	return Result{Outcome: r.Outcome, Frame: Frame(r.Shown()), Checksum: r.Sum, Absent: appendHandleSet(nil, r.Absent), Away: r.Away}
}

// localResult is that of a session with no peers.
func localResult(outcome Outcome, final result.Final, finished bool) Result {
	if !finished {
		return Result{Frame: NullFrame}
	}
	return publicResult(result.Result{Outcome: outcome, Final: final})
}

// Finish is for the step function, and ends the match with this frame. A rollback that does not
// reach the call again takes it back. Once the frame is confirmed the game's state is left as it is
// after it, the session compares that with the other players', and ends; see [Session.Result].
// Keep calling Tick or AdvanceFrame until then.
//
// It turns the requests that follow this one, in the slice that AdvanceFrame returned, into saves
// that do nothing. On any other kind of request, or on one that no session made, it has no effect.
func (r Request[I, S]) Finish() {
	if r.game != nil && r.Kind == AdvanceFrame {
		r.game.finish(r.Frame)
	}
}

// finish asks the session whether the match ends with a frame of this call, and if so drops the rest of the call.
func (g *game[I, S]) finish(f Frame) {
	i := slices.IndexFunc(g.requests, func(r Request[I, S]) bool { return r.Kind == AdvanceFrame && r.Frame == f })
	if i < 0 || g.own(f) < 0 { // the saved match may have finished, and this one goes on
		return
	}
	var absent base.Set
	for handle, input := range g.requests[i].Inputs {
		if input.Status == InputDisconnected {
			absent = absent.With(base.Handle(handle))
		}
	}
	if !g.onFinish(g.own(f), absent) {
		return
	}
	for later := i + 1; later < len(g.requests); later++ {
		g.requests[later] = Request[I, S]{Kind: SaveGameState, Frame: f + 1, game: g}
	}
	g.unsaved = slices.DeleteFunc(g.unsaved, func(save pendingSave[S]) bool { return g.shown(save.frame) > f })
}
