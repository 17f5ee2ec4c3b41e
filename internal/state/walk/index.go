package walk

// A nodeIndex is an open-addressed hash table of a graph's nodes.
type nodeIndex struct {
	buckets []bucket
	count   int
}

type bucket struct {
	hash uint32
	node int32 // its number plus one
}

// hashNode keeps the objects of a page together and in order, which spares the
// cache and the branch predictor. A probe then steps over a page's worth of buckets.
func hashNode(at uintptr, length, capacity int) uint32 {
	address := uint64(at)
	page := (address/pageSize ^ address<<61 ^ uint64(length)<<40 ^ uint64(capacity)<<20) * golden
	return uint32((page^page>>32)*golden>>32) + uint32(address%pageSize/8)
}

func (x *nodeIndex) home(hash uint32) int { return int(hash & uint32(len(x.buckets)-1)) }
func (x *nodeIndex) after(at int) int     { return (at + pageSize/8 + 1) & (len(x.buckets) - 1) }
func (x *nodeIndex) isCrowded() bool      { return 3*x.count > len(x.buckets) }

// reset empties the index. It never shrinks, so that scans of different sizes can alternate without allocating.
func (x *nodeIndex) reset() {
	if x.buckets == nil {
		x.buckets = make([]bucket, 8)
	}
	clear(x.buckets)
	x.count = 0
}

func (x *nodeIndex) grow() {
	old := x.buckets
	x.buckets = make([]bucket, 2*len(old))
	for _, c := range old {
		if c.node != 0 {
			at := x.home(c.hash)
			for x.buckets[at].node != 0 {
				at = x.after(at)
			}
			x.buckets[at] = c
		}
	}
}
