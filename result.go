package rollback

import "github.com/rollback/rollback/internal/core/result"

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
