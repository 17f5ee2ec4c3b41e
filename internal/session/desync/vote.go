package desync

import (
	"cmp"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
)

// Ballot is one player's checksum of a frame.
type Ballot struct {
	Sum uint64
	// Since is the first frame that the player's session played.
	Since base.Frame
	Seat  base.Handle
}

// BySeniority puts the longest-standing player first.
func BySeniority(a, b Ballot) int {
	return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.Seat, b.Seat))
}

// Winner returns the longest-standing player of the largest side. Of equal sides,
// the one with the longest-standing player is taken to be right.
func Winner(ballots []Ballot) Ballot {
	return slices.MinFunc(ballots, func(a, b Ballot) int {
		return cmp.Or(Count(ballots, b.Sum)-Count(ballots, a.Sum), BySeniority(a, b))
	})
}

// Count returns the size of the side with a checksum.
func Count(ballots []Ballot, sum uint64) (size int) {
	for _, b := range ballots {
		if b.Sum == sum {
			size++
		}
	}
	return size
}
