package walk

const (
	pageSize = 4096
	golden   = 0x9e3779b97f4a7c15 // spreads numbers over the high bits of a product
)

// pageBits has a bit for each byte of a page.
type pageBits [pageSize / 64]uint64

// coverage is a set of addresses. It shows that runs do not overlap, without sorting them.
type coverage struct {
	table   []pageEntry // open-addressed, at most half full
	count   int
	bitmaps []pageBits

	lastPage uintptr // neighbours in a state tend to be neighbours in memory
	lastBits *pageBits
}

type pageEntry struct {
	page   uintptr // 0, where nothing lies, in an empty entry
	bitmap int     // or wholePage
}

const wholePage = -1

func (c *coverage) reset() {
	if c.table == nil {
		c.table = make([]pageEntry, 8)
	}
	clear(c.table)
	c.count, c.bitmaps, c.lastPage = 0, c.bitmaps[:0], 0
}

// entry returns the entry of a page, or the empty one where it belongs.
func (c *coverage) entry(page uintptr) *pageEntry {
	for at := int(uint64(page) * golden >> 33); ; at++ {
		if e := &c.table[at&(len(c.table)-1)]; e.page == page || e.page == 0 {
			return e
		}
	}
}

func (c *coverage) grow() {
	old := c.table
	c.table = make([]pageEntry, 2*len(old))
	for _, e := range old {
		if e.page != 0 {
			*c.entry(e.page) = e
		}
	}
}

// add adds size bytes from start, and reports whether all of them were new.
func (c *coverage) add(start, size uintptr) bool {
	if bit := start % 64; start/pageSize == c.lastPage && size <= 64-bit {
		word, mask := &c.lastBits[start%pageSize/64], ^uint64(0)>>((64-size)&63)<<bit
		isNew := *word&mask == 0
		*word |= mask
		return isNew
	}
	for size > 0 {
		page, from := start/pageSize, start%pageSize
		n := min(size, pageSize-from)
		if page != c.lastPage || n == pageSize {
			if !c.turnTo(page, n == pageSize) {
				return false
			}
		}
		if n < pageSize && c.lastBits.meets(from, n, true) {
			return false
		}
		start, size = start+n, size-n
	}
	return true
}

// turnTo adds a whole page, or makes it the last page. It fails if that cannot add only new bytes.
func (c *coverage) turnTo(page uintptr, whole bool) bool {
	if 2*c.count >= len(c.table) {
		c.grow()
	}
	e := c.entry(page)
	if e.page == 0 {
		c.count++
		if *e = (pageEntry{page, wholePage}); whole {
			return true
		}
		e.bitmap, c.bitmaps = len(c.bitmaps), append(c.bitmaps, pageBits{})
	}
	if whole || e.bitmap == wholePage {
		return false
	}
	c.lastPage, c.lastBits = page, &c.bitmaps[e.bitmap]
	return true
}

// touches reports whether any of size bytes from start is in the set.
func (c *coverage) touches(start, size uintptr) bool {
	for size > 0 {
		from := start % pageSize
		n := min(size, pageSize-from)
		if e := c.entry(start / pageSize); e.page != 0 && (e.bitmap == wholePage || c.bitmaps[e.bitmap].meets(from, n, false)) {
			return true
		}
		start, size = start+n, size-n
	}
	return false
}

// meets reports whether any of n bits is set, and sets them if told to.
func (b *pageBits) meets(from, n uintptr, set bool) bool {
	var met uint64
	for n > 0 {
		width := min(n, 64-from%64)
		word, mask := &b[from%pageSize/64], ^uint64(0)>>((64-width)&63)<<(from%64)
		if met |= *word & mask; set {
			*word |= mask
		}
		from, n = from+width, n-width
	}
	return met != 0
}
