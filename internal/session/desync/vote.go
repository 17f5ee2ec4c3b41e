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

// side is the players who have one checksum.
type side struct {
	senior Ballot
	size   int
}

// Winner returns the longest-standing player of the largest side. Of equal sides,
// the one with the longest-standing player is taken to be right. There must be a ballot.
func Winner(ballots []Ballot) Ballot {
	sides := make([]side, 0, 8)
	for _, b := range ballots {
		i := slices.IndexFunc(sides, func(s side) bool { return s.senior.Sum == b.Sum })
		if i < 0 {
			i = len(sides)
			sides = append(sides, side{senior: b})
		}
		sides[i].size++
		if BySeniority(b, sides[i].senior) < 0 {
			sides[i].senior = b
		}
	}
	return slices.MinFunc(sides, func(a, b side) int { return cmp.Or(b.size-a.size, BySeniority(a.senior, b.senior)) }).senior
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
