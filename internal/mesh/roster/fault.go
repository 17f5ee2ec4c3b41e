package roster

import "github.com/rollback/rollback/internal/core/base"

// Fault is whose it is, by the news, that some peers have timed out.
type Fault uint8

// The faults.
const (
	// Gone means that nobody whom we hear still hears them.
	Gone Fault = iota
	// Isolated means that we hear nobody, so the fault is probably ours.
	Isolated
	// TheirFault means that others hear some of them, and if anyone must go, it is they.
	TheirFault
	// OurFault means that others hear some of them, and if anyone must go, it is we.
	OurFault
)

// Assess weighs the news about suspects that have timed out. If every report were
// believed, a peer that stopped receiving would take healthy ones with it. So where
// others still hear a suspect, the end with more broken links is at fault, and on a
// tie the higher seat.
func (r *Roster) Assess(suspects base.Set) Fault {
	others := r.Survivors().Minus(r.ours.Silent).Minus(suspects)
	if others.Empty() {
		return Isolated
	}
	var contested base.Set
	for suspect := range suspects.All() {
		if r.missing(suspect, others) < others.Len() {
			contested = contested.With(suspect)
		}
	}
	if contested.Empty() {
		return Gone
	}
	ourBreaks := contested.Len() + r.missing(r.self, others)
	for suspect := range contested.All() {
		itsBreaks := 1 + r.missing(suspect, others)
		if itsBreaks < ourBreaks || itsBreaks == ourBreaks && suspect < r.self {
			return OurFault
		}
	}
	return TheirFault
}

// missing counts the others that do not hear a seat.
func (r *Roster) missing(seat base.Handle, others base.Set) (count int) {
	for other := range others.All() {
		if r.theirs[other].Silent.Has(seat) {
			count++
		}
	}
	return count
}
