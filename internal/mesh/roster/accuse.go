package roster

import "github.com/rollback/rollback/internal/core/base"

// Verdict is what the news says about peers that have timed out.
type Verdict uint8

// The verdicts.
const (
	// Gone means that nobody whom we hear still hears them.
	Gone Verdict = iota
	// Isolate means that we hear nobody, so the fault is probably ours.
	Isolate
	// Accuse means that others hear some of them, and if anyone must go, it is they.
	Accuse
	// Yield means that others hear some of them, and if anyone must go, it is we.
	Yield
)

// Judge weighs the news about suspects that have timed out. If every accusation were
// believed, a peer that stopped receiving would take healthy ones with it. So where
// others still hear a suspect, the end with more broken links is at fault, and on a
// tie the higher seat.
func (r *Roster) Judge(suspects base.Set) Verdict {
	witnesses := r.Survivors().Minus(r.ours.Silent).Minus(suspects)
	if witnesses.Empty() {
		return Isolate
	}
	var contested base.Set
	for suspect := range suspects.All() {
		if r.missing(suspect, witnesses) < witnesses.Len() {
			contested = contested.With(suspect)
		}
	}
	if contested.Empty() {
		return Gone
	}
	ourBreaks := contested.Len() + r.missing(r.self, witnesses)
	for suspect := range contested.All() {
		itsBreaks := 1 + r.missing(suspect, witnesses)
		if itsBreaks < ourBreaks || itsBreaks == ourBreaks && suspect < r.self {
			return Yield
		}
	}
	return Accuse
}

// missing counts the witnesses that do not hear a seat.
func (r *Roster) missing(seat base.Seat, witnesses base.Set) (count int) {
	for witness := range witnesses.All() {
		if r.theirs[witness].Silent.Has(seat) {
			count++
		}
	}
	return count
}
