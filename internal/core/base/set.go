package base

import (
	"fmt"
	"iter"
	"math/bits"
)

// SetWidth is the number of different members that a Set can hold.
const SetWidth = 64

// Set is a set of player handles, or of seats, each below SetWidth. The zero
// value is empty, sets compare with ==, and no method changes its receiver.
type Set struct{ bits uint64 }

// SetOf returns the set that holds only i.
func SetOf[T ~int | ~uint8](i T) Set { return Set{1 << i} }

// SetBelow returns the set of 0 to n-1.
func SetBelow(n int) Set { return Set{1<<n - 1} }

// SetFrom16 is the inverse of Low16.
func SetFrom16(mask uint16) Set { return Set{uint64(mask)} }

// Low16 has a bit for each member below 16, for formats of that width.
func (s Set) Low16() uint16 { return uint16(s.bits) }

// SetFromBits is the inverse of Bits.
func SetFromBits(mask uint64) Set { return Set{mask} }

// Bits has a bit for each member.
func (s Set) Bits() uint64 { return s.bits }

// Has reports whether i is in the set.
func (s Set) Has(i Handle) bool { return s.bits&(1<<i) != 0 }

// Empty reports whether the set has no member.
func (s Set) Empty() bool { return s.bits == 0 }

// Len is the number of members.
func (s Set) Len() int { return bits.OnesCount64(s.bits) }

// First is the lowest member of a set that is not empty.
func (s Set) First() Handle { return Handle(bits.TrailingZeros64(s.bits)) }

// With returns the set and i.
func (s Set) With(i Handle) Set { return Set{s.bits | 1<<i} }

// Without returns the set less i.
func (s Set) Without(i Handle) Set { return Set{s.bits &^ (1 << i)} }

// Union returns the members of either set.
func (s Set) Union(other Set) Set { return Set{s.bits | other.bits} }

// Intersect returns the members of both sets.
func (s Set) Intersect(other Set) Set { return Set{s.bits & other.bits} }

// Minus returns the members that other lacks.
func (s Set) Minus(other Set) Set { return Set{s.bits &^ other.bits} }

// All yields the members in ascending order.
func (s Set) All() iter.Seq[Handle] {
	return func(yield func(Handle) bool) {
		for rest := s.bits; rest != 0; rest &= rest - 1 {
			if !yield(Handle(bits.TrailingZeros64(rest))) {
				return
			}
		}
	}
}

// List returns the members in ascending order, in a new slice.
func (s Set) List() []int {
	list := make([]int, 0, s.Len())
	for i := range s.All() {
		list = append(list, int(i))
	}
	return list
}

// String lists the members, as in "[0 2]".
func (s Set) String() string { return fmt.Sprint(s.List()) }
