package walk

import (
	"cmp"
	"math/bits"
	"slices"
)

// A sortItem is an index and the number that it is sorted by.
type sortItem struct {
	key   uint64
	index int32
}

// A sorter sorts in linear time, and reuses its buffers.
type sorter struct {
	items, spare []sortItem
}

const (
	radixBits    = 11
	minRadixSort = 256 // below this, clearing the counters costs more than comparing
)

func (s *sorter) reset() { s.items = s.items[:0] }

func (s *sorter) add(key uint64, index int) { s.items = append(s.items, sortItem{key, int32(index)}) }

// sort returns the items in the order of their keys.
func (s *sorter) sort() []sortItem {
	var varying uint64
	sorted := true
	for i := 1; i < len(s.items); i++ {
		a, b := s.items[i-1].key, s.items[i].key
		varying |= a ^ b
		sorted = sorted && a <= b
	}
	switch {
	case sorted:
	case len(s.items) < minRadixSort:
		slices.SortFunc(s.items, func(a, b sortItem) int { return cmp.Compare(a.key, b.key) })
	default:
		s.spare = slices.Grow(s.spare[:0], len(s.items))[:len(s.items)]
		for varying != 0 {
			shift := bits.TrailingZeros64(varying)
			sortByDigit(s.spare, s.items, uint(shift))
			s.items, s.spare = s.spare, s.items
			varying &^= (1<<radixBits - 1) << shift
		}
	}
	return s.items
}

func sortByDigit(dst, src []sortItem, shift uint) {
	const mask = 1<<radixBits - 1
	var next [1 << radixBits]int32
	shift &= 63
	for _, item := range src {
		next[item.key>>shift&mask]++
	}
	var sum int32
	for i, n := range &next {
		next[i] = sum
		sum += n
	}
	for _, item := range src {
		digit := item.key >> shift & mask
		dst[next[digit]] = item
		next[digit]++
	}
}
