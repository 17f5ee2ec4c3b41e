package inplace

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// An entry is one of a live map's. Its slot numbers where it lies, and its place is that of its key in the table.
type entry struct {
	key, value  unsafe.Pointer
	slot, place int32
}

// A matcher pairs a live map's entries with those of its table, by the bytes of their keys.
type matcher struct {
	// changed is the entries that have a place, and whose values may differ from it. added is those that have none.
	changed, added []entry
	// removed is the places that no entry has, in order.
	removed []int32
	// slotAt is, for each place, the slot of its entry plus one, or 0.
	slotAt  []int32
	buckets []int32 // an open-addressed index of removed: a place plus one
}

// match compares the map m with its table, and returns the number of its entries.
func (x *matcher) match(t *table, e *entryTools, m unsafe.Pointer) (n int) {
	x.release()
	x.slotAt = append(x.slotAt[:0], make([]int32, t.len)...)
	if e.shape != nil {
		n = x.readSlots(t, e, (*runtimeMap)(m))
	} else {
		n = e.read(m)
		for i := range n {
			x.added = append(x.added, entry{key: e.keys.at(i), value: e.values.at(i), slot: int32(i)})
		}
	}
	if n-len(x.added) < t.len {
		x.matchByHash(t, e)
	}
	return n
}

// release lets go of the game's memory.
func (x *matcher) release() {
	clear(x.changed)
	clear(x.added)
	x.changed, x.added, x.removed = x.changed[:0], x.added[:0], x.removed[:0]
}

func (x *matcher) keysDiffer() bool { return len(x.added)+len(x.removed) > 0 }

// readSlots pairs each entry with the place that its slot had last time, if that has its key.
func (x *matcher) readSlots(t *table, e *entryTools, m *runtimeMap) int {
	slot := 0
	for first, n := range m.groups {
		if missing := slot + n*groupSlots - len(t.places); missing > 0 {
			t.places = append(t.places, make([]int32, missing)...)
		}
		x.readGroups(t, e, first, n, slot)
		slot += n * groupSlots
	}
	return int(m.used)
}

func (x *matcher) readGroups(t *table, e *entryTools, first unsafe.Pointer, n, firstSlot int) {
	shape, keySize, valueSize, partial := *e.shape, e.key.size, e.value.size, e.value.partial
	slotAt, places := x.slotAt, t.places
	for g := range n {
		group := unsafe.Add(first, uintptr(g)*shape.size)
		for used := ^*(*uint64)(group) & unusedBits; used != 0; used &= used - 1 {
			i := uintptr(bits.TrailingZeros64(used) / 8)
			slot := firstSlot + g*groupSlots + int(i)
			key, value := unsafe.Add(group, shape.keys+i*shape.keyStride), unsafe.Add(group, shape.values+i*shape.valuesStride)
			place := uintptr(places[slot])
			if place >= uintptr(len(slotAt)) || slotAt[place] != 0 || !equalShort(key, unsafe.Add(t.keys, place*keySize), keySize) {
				x.added = append(x.added, entry{key: key, value: value, slot: int32(slot)})
				continue
			}
			slotAt[place] = int32(slot + 1)
			if partial || !equalShort(value, unsafe.Add(t.values, place*valueSize), valueSize) {
				x.changed = append(x.changed, entry{key, value, int32(slot), int32(place)})
			}
		}
	}
}

// equalShort is equal without a call, for the commonest sizes.
func equalShort(a, b unsafe.Pointer, size uintptr) bool {
	switch size {
	case 4:
		return *(*[4]byte)(a) == *(*[4]byte)(b)
	case 8:
		return *(*[8]byte)(a) == *(*[8]byte)(b)
	case 16:
		return *(*[16]byte)(a) == *(*[16]byte)(b)
	}
	return equal(a, b, size)
}

// matchByHash pairs the entries and the places that are left.
func (x *matcher) matchByHash(t *table, e *entryTools) {
	for place, slot := range x.slotAt {
		if slot == 0 {
			x.removed = append(x.removed, int32(place))
		}
	}
	if len(x.added) == 0 {
		return
	}
	mask := uint64(1)<<bits.Len(uint(2*len(x.removed))) - 1
	x.buckets = append(x.buckets[:0], make([]int32, mask+1)...)
	for _, place := range x.removed {
		at := xxhash.Sum64(bytesAt(e.key.at(t.keys, int(place)), e.key.size))
		for x.buckets[at&mask] != 0 {
			at++
		}
		x.buckets[at&mask] = place + 1
	}
	x.added = slices.DeleteFunc(x.added, func(live entry) bool { return x.pair(t, e, live) })
	x.removed = slices.DeleteFunc(x.removed, func(place int32) bool { return x.slotAt[place] != 0 })
}

// pair gives a live entry a free place that has its key, and reports whether there was one. A
// NaN may be the key of many entries, so it prefers a place that has the entry's value too.
func (x *matcher) pair(t *table, e *entryTools, live entry) bool {
	mask, found, same := uint64(len(x.buckets)-1), -1, false
	for at := xxhash.Sum64(bytesAt(live.key, e.key.size)); x.buckets[at&mask] != 0 && !same; at++ {
		place := int(x.buckets[at&mask]) - 1
		if x.slotAt[place] == 0 && equal(live.key, e.key.at(t.keys, place), e.key.size) {
			found = place
			same = equal(live.value, e.value.at(t.values, place), e.value.size)
		}
	}
	if found < 0 {
		return false
	}
	live.place = int32(found)
	x.slotAt[found] = live.slot + 1
	t.remember(live)
	if !same || e.value.partial {
		x.changed = append(x.changed, live)
	}
	return true
}
