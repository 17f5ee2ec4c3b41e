package base

import (
	"fmt"
	"iter"
	"math/big"
	"math/bits"
)

// SetWidth is the number of different members that a Set can hold.
const SetWidth = 256

// Set is a set of player handles, or of seats. The zero value is empty, sets
// compare with ==, and no method changes its receiver.
//
// It is four fields, since the compiler keeps no array in registers.
type Set struct{ a, b, c, d uint64 }

// Words has a bit for each member of a Set, from the lowest bit of the first word on.
type Words [SetWidth / 64]uint64

// Set is the inverse of Set.Words.
func (w Words) Set() Set { return Set{w[0], w[1], w[2], w[3]} }

// Words has a bit for each member.
func (s Set) Words() Words { return Words{s.a, s.b, s.c, s.d} }

// SetOf returns the set that holds only i, or the empty set if i is no handle.
func SetOf[T ~int | ~uint8 | ~uint16](i T) Set {
	n := uint(i) // a shift by 64 or more gives 0
	return Set{1 << n, 1 << (n - 64), 1 << (n - 128), 1 << (n - 192)}
}

// SetBelow returns the set of 0 to n-1.
func SetBelow(n int) Set {
	return Set{1<<max(n, 0) - 1, 1<<max(n-64, 0) - 1, 1<<max(n-128, 0) - 1, 1<<max(n-192, 0) - 1}
}

// SetFrom16 is the inverse of Low16.
func SetFrom16(mask uint16) Set { return Set{a: uint64(mask)} }

// Low16 has a bit for each member below 16, for formats of that width.
func (s Set) Low16() uint16 { return uint16(s.a) }

// Has reports whether i is in the set.
func (s Set) Has(i Handle) bool {
	word := s.a
	if i >= 64 {
		word = s.Words()[i/64]
	}
	return word>>(i%64)&1 != 0
}

// Empty reports whether the set has no member.
func (s Set) Empty() bool { return s.a|s.b|s.c|s.d == 0 }

// Len is the number of members.
func (s Set) Len() int {
	return bits.OnesCount64(s.a) + bits.OnesCount64(s.b) + bits.OnesCount64(s.c) + bits.OnesCount64(s.d)
}

// First is the lowest member of a set that is not empty.
func (s Set) First() Handle {
	switch {
	case s.a != 0:
		return Handle(bits.TrailingZeros64(s.a))
	case s.b != 0:
		return Handle(64 + bits.TrailingZeros64(s.b))
	case s.c != 0:
		return Handle(128 + bits.TrailingZeros64(s.c))
	}
	return Handle(192 + bits.TrailingZeros64(s.d))
}

// Lowest returns the n lowest members, or all if there are fewer.
func (s Set) Lowest(n int) (lowest Set) {
	for i := range s.All() {
		if lowest.Len() < n {
			lowest = lowest.With(i)
		}
	}
	return lowest
}

// With returns the set and i.
func (s Set) With(i Handle) Set { return s.Union(SetOf(i)) }

// Without returns the set less i.
func (s Set) Without(i Handle) Set { return s.Minus(SetOf(i)) }

// Union returns the members of either set.
func (s Set) Union(o Set) Set { return Set{s.a | o.a, s.b | o.b, s.c | o.c, s.d | o.d} }

// Intersect returns the members of both sets.
func (s Set) Intersect(o Set) Set { return Set{s.a & o.a, s.b & o.b, s.c & o.c, s.d & o.d} }

// Minus returns the members that o lacks.
func (s Set) Minus(o Set) Set { return Set{s.a &^ o.a, s.b &^ o.b, s.c &^ o.c, s.d &^ o.d} }

// All yields the members in ascending order.
func (s Set) All() iter.Seq[Handle] {
	return func(yield func(Handle) bool) {
		for rest, first := s, 0; !rest.Empty(); rest, first = (Set{rest.b, rest.c, rest.d, 0}), first+64 {
			for word := rest.a; word != 0; word &= word - 1 {
				if !yield(Handle(first + bits.TrailingZeros64(word))) {
					return
				}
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

// MarshalJSON gives a number with a bit for each member. That is how a fleet's records store a set.
func (s Set) MarshalJSON() ([]byte, error) {
	var number big.Int
	for i := range s.All() {
		number.SetBit(&number, int(i), 1)
	}
	return number.MarshalJSON()
}

// UnmarshalJSON is the reverse.
func (s *Set) UnmarshalJSON(text []byte) error {
	const mostDigits = SetWidth / 3
	var number big.Int
	if len(text) > mostDigits || number.UnmarshalJSON(text) != nil || number.Sign() < 0 || number.BitLen() > SetWidth {
		return fmt.Errorf("%.20q is no set of up to %d seats", text, SetWidth)
	}
	*s = Set{}
	for i := range number.BitLen() {
		if number.Bit(i) == 1 {
			*s = s.With(Handle(i))
		}
	}
	return nil
}
