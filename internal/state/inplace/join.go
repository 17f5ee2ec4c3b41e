package inplace

import (
	"cmp"
	"math/bits"
	"slices"
	"unsafe"
)

// keepPlacesOf fills an empty log with what the shadows hold now at every place
// that is in one of logs, once, less the places of objects that are gone.
func (l *log) keepPlacesOf(logs []*log, seen *addressSet) {
	for _, other := range logs {
		l.stretches = append(l.stretches, other.stretches...)
		l.pointers = append(l.pointers, other.pointers...)
		l.numbers = append(l.numbers, other.numbers...)
		l.moved = append(l.moved, other.moved...)
	}
	seen.reset(len(l.moved))
	l.moved = slices.DeleteFunc(l.moved, func(o *object) bool { return !seen.add(unsafe.Pointer(o), 0) || o.count == 0 })
	l.pointers = currentWords(l.pointers, seen)
	l.numbers = currentWords(l.numbers, seen)
	seen.reset(len(l.stretches))
	l.stretches = slices.DeleteFunc(l.stretches, func(s stretch) bool { return !seen.add(s.at, s.size) || s.owner.count == 0 })
	l.stretches = joinOverlapping(l.stretches)
	size := 0
	for _, s := range l.stretches {
		size += int(s.size)
	}
	l.data = slices.Grow(l.data, size)
	for _, s := range l.stretches {
		l.data = append(l.data, bytesAt(s.at, s.size)...)
	}
}

func currentWords[W uintptr | unsafe.Pointer](words []word[W], seen *addressSet) []word[W] {
	seen.reset(len(words))
	words = slices.DeleteFunc(words, func(w word[W]) bool { return !seen.add(unsafe.Pointer(w.at), 0) || w.owner.count == 0 })
	for i := range words {
		words[i].value = *words[i].at
	}
	return words
}

func joinOverlapping(all []stretch) []stretch {
	slices.SortFunc(all, func(a, b stretch) int { return cmp.Compare(uintptr(a.at), uintptr(b.at)) })
	joined := all[:0]
	for _, s := range all {
		if n := len(joined); n > 0 {
			last := &joined[n-1]
			if offset := uintptr(s.at) - uintptr(last.at); offset < last.size {
				last.size = max(last.size, offset+s.size)
				continue
			}
		}
		joined = append(joined, s)
	}
	clear(all[len(joined):])
	return joined
}

// An addressSet is an open-addressed set of places in memory.
type addressSet struct{ buckets []region }

type region struct{ start, size uintptr }

// reset empties it, and makes room for n.
func (x *addressSet) reset(n int) {
	x.buckets = append(x.buckets[:0], make([]region, 1<<bits.Len(uint(n+n/2)))...)
}

// add reports whether a place is new.
func (x *addressSet) add(ptr unsafe.Pointer, size uintptr) bool {
	p := region{uintptr(ptr), size}
	for at := spread(p.start + size<<20); ; at++ {
		switch b := &x.buckets[at&uint64(len(x.buckets)-1)]; *b {
		case p:
			return false
		case region{}:
			*b = p
			return true
		}
	}
}
