package roster

import "github.com/rollback/rollback/internal/core/base"

// Verdict is what to do about a peer that has timed out.
type Verdict uint8

// The verdicts.
const (
	// Accuse drops the peer, and the survivors will follow.
	Accuse Verdict = iota
	// Yield waits for the other end to accuse us, and leaves if it does not.
	Yield
	// Isolate drops everyone: we hear nobody, so the fault is probably ours.
	Isolate
)

// Judge decides who goes when suspect has timed out. If every accusation were
// believed, a peer that stopped receiving would take healthy ones with it. So
// where others still hear the suspect, the end with more broken links goes,
// and on a tie the higher seat.
func (r *Roster) Judge(suspect base.Seat) Verdict {
	silent := r.ours.Silent.With(suspect).Intersect(r.Survivors())
	heard := r.Survivors().Minus(silent)
	if heard.Empty() {
		return Isolate
	}
	ourBreaks, itsBreaks := silent.Len(), 1
	for witness := range heard.All() {
		if r.theirs[witness].Silent.Has(suspect) {
			itsBreaks++
		}
		if r.theirs[witness].Silent.Has(r.self) {
			ourBreaks++
		}
	}
	nobodyHearsIt := itsBreaks == heard.Len()+1
	if nobodyHearsIt || itsBreaks > ourBreaks || itsBreaks == ourBreaks && suspect > r.self {
		return Accuse
	}
	return Yield
}
