package walk

import (
	"cmp"
	"slices"
	"sort"
)

const (
	pageSize = 4096
	golden   = 0x9e3779b97f4a7c15 // spreads numbers over the high bits of a product
)

// coverage is a set of addresses, which shows that runs do not overlap. Short
// runs, of which there may be many, are marked in bitmaps. Long ones are sorted.
type coverage struct {
	long    []span
	table   []pageEntry // open-addressed, at most half full
	bitmaps []pageBits

	lastPage uintptr // neighbours in a state tend to be neighbours in memory
	lastBits *pageBits
	// Slices of different sizes lie in different pages, which take turns.
	recent [recentPages]recentPage
}

const recentPages = 64

type recentPage struct {
	page uintptr
	bits *pageBits
}

type span struct{ start, end uintptr }

type pageEntry struct {
	page   uintptr // 0, where nothing lies, in an empty entry
	bitmap int
}

// pageBits has a bit for each byte of a page.
type pageBits [pageSize / 64]uint64

func (c *coverage) reset() {
	if c.table == nil {
		c.table = make([]pageEntry, 8)
	}
	clear(c.table)
	clear(c.recent[:])
	c.long, c.bitmaps, c.lastPage = c.long[:0], c.bitmaps[:0], 0
}

// entry returns the entry of a page, or the empty one where it belongs.
func (c *coverage) entry(page uintptr) *pageEntry {
	for at := int(uint64(page) * golden >> 34); ; at++ {
		if e := &c.table[at&(len(c.table)-1)]; e.page == page || e.page == 0 {
			return e
		}
	}
}

// add adds size bytes from start. It returns false if it sees that they are
// not all new; the overlaps of long runs show only in seal.
func (c *coverage) add(start, size uintptr) bool {
	if bit := start % 64; start/pageSize == c.lastPage && size <= 64-bit {
		word, mask := &c.lastBits[start%pageSize/64], ^uint64(0)>>((64-size)&63)<<bit
		isNew := *word&mask == 0
		*word |= mask
		return isNew
	}
	if size >= pageSize {
		c.long = append(c.long, span{start, start + size})
		return true
	}
	for size > 0 {
		n := min(size, pageSize-start%pageSize)
		if page := start / pageSize; page != c.lastPage {
			c.turnTo(page)
		}
		if c.lastBits.meets(start%pageSize, n, true) {
			return false
		}
		start, size = start+n, size-n
	}
	return true
}

// addQuickly is add for 1 to 64 bytes that are new, have their bits in one word, and lie
// in a page that was met lately. For any others it does nothing, and returns false.
func (c *coverage) addQuickly(start, size uintptr) bool {
	r, mask := &c.recent[start/pageSize%recentPages], ^uint64(0)>>(-size%64)<<(start%64)
	if r.page != start/pageSize || start%64+size > 64 || r.bits[start%pageSize/64]&mask != 0 {
		return false
	}
	r.bits[start%pageSize/64] |= mask
	return true
}

func (c *coverage) turnTo(page uintptr) {
	if old := c.table; 2*len(c.bitmaps) >= len(old) {
		c.table = make([]pageEntry, 2*len(old))
		for _, e := range old {
			if e.page != 0 {
				*c.entry(e.page) = e
			}
		}
	}
	e := c.entry(page)
	if e.page == 0 {
		if len(c.bitmaps) == cap(c.bitmaps) {
			clear(c.recent[:]) // the bitmaps are about to move
		}
		*e, c.bitmaps = pageEntry{page, len(c.bitmaps)}, append(c.bitmaps, pageBits{})
	}
	c.lastPage, c.lastBits = page, &c.bitmaps[e.bitmap]
	c.recent[page%recentPages] = recentPage{page, c.lastBits}
}

// seal ends the adding, and reports whether the long runs overlap nothing.
func (c *coverage) seal() bool {
	slices.SortFunc(c.long, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for i, s := range c.long {
		if i > 0 && c.long[i-1].end > s.start || c.touchesShort(s) {
			return false
		}
	}
	return true
}

// touches reports whether any of s is in the sealed set.
func (c *coverage) touches(s span) bool {
	i := sort.Search(len(c.long), func(i int) bool { return c.long[i].end > s.start })
	return i < len(c.long) && c.long[i].start < s.end || c.touchesShort(s)
}

// touchesShort goes through the pages of s or those of the set, whichever are fewer.
func (c *coverage) touchesShort(s span) bool {
	meets := func(e pageEntry) bool {
		start, end := max(s.start, e.page*pageSize), min(s.end, (e.page+1)*pageSize)
		return e.page != 0 && start < end && c.bitmaps[e.bitmap].meets(start%pageSize, end-start, false)
	}
	if (s.end-s.start)/pageSize > uintptr(len(c.table)) {
		return slices.ContainsFunc(c.table, meets)
	}
	for page := s.start / pageSize; page <= s.end/pageSize; page++ {
		if meets(*c.entry(page)) {
			return true
		}
	}
	return false
}

// meets reports whether any of n bits is set, and sets them if told to.
func (b *pageBits) meets(from, n uintptr, set bool) bool {
	var met uint64
	for n > 0 {
		width := min(n, 64-from%64)
		word, mask := &b[from%pageSize/64], ^uint64(0)>>((64-width)&63)<<(from%64)
		met |= *word & mask
		if set {
			*word |= mask
		}
		from, n = from+width, n-width
	}
	return met != 0
}
