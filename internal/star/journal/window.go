package journal

import (
	"slices"
	"sort"

	"github.com/rollback/rollback/internal/link/wire"
)

// segmentSize bounds what one append copies, however long the log.
const segmentSize = 1 << 20

// window is the newest bytes of a stream of items, none of which lies in two segments.
type window struct {
	first wire.Position
	// full is the older segments, and open the one that is written to.
	full []segment
	open segment
	// spare is the storage of a forgotten segment, so that a steady stream stops allocating.
	spare []byte
}

type segment struct {
	start wire.Position
	data  []byte
	// shared says that somebody else reads its storage.
	shared bool
}

func (s *segment) end() wire.Position { return s.start + wire.Position(len(s.data)) }

func newWindow(first wire.Position) window { return window{first: first, open: segment{start: first}} }

func (t *window) end() wire.Position { return t.open.end() }

// from returns the bytes from a position to the end of its segment.
func (t *window) from(p wire.Position) []byte {
	s := &t.open
	if p < s.start {
		s = &t.full[sort.Search(len(t.full), func(i int) bool { return t.full[i].end() > p })]
	}
	return s.data[p-s.start:]
}

// append adds data. item is where the last item starts, which may be the end.
func (t *window) append(data []byte, item wire.Position) {
	if len(t.open.data)+len(data) > cap(t.open.data) {
		t.makeRoom(len(data), item)
	}
	t.open.data = append(t.open.data, data...)
}

func (t *window) makeRoom(more int, item wire.Position) {
	keep := max(t.first, t.open.start)
	live, storage := t.from(keep), t.open.data
	switch need := len(live) + more; {
	case need <= cap(storage)*3/4:
	case need <= segmentSize*3/4 || item == keep:
		storage = make([]byte, 0, max(min(2*need, segmentSize), need, 4<<10))
	default:
		t.full = append(t.full, segment{start: t.open.start, data: storage[:item-t.open.start]})
		live = t.from(item)
		keep = item
		storage = slices.Grow(t.spare[:0], segmentSize)
		t.spare = nil
	}
	t.open = segment{start: keep, data: append(storage[:0], live...)}
}

// truncate drops the bytes from a position in the last item on.
func (t *window) truncate(end wire.Position) { t.open.data = t.open.data[:end-t.open.start] }

func (t *window) forget(before wire.Position) {
	t.first = before
	n := 0
	for ; n < len(t.full) && t.full[n].end() <= before; n++ {
		if !t.full[n].shared {
			t.spare = t.full[n].data
		}
	}
	t.full = slices.Delete(t.full, 0, n)
}

// prepend takes over the storage of another window, whose bytes then end where ours begin.
func (t *window) prepend(older *window) {
	oldest := &t.open
	if len(t.full) > 0 {
		oldest = &t.full[0]
	}
	oldest.data = oldest.data[t.first-oldest.start:]
	oldest.start = t.first

	shift := t.first - older.end()
	segments := slices.Concat(older.full, []segment{older.open})
	for i := range segments {
		segments[i].start += shift
	}
	t.full = append(segments, t.full...)
	t.first = older.first + shift
}

// share returns the bytes before a position in the open segment, in parts that are never written again.
func (t *window) share(until wire.Position) (parts [][]byte) {
	for i := range t.full {
		t.full[i].shared = true
		parts = append(parts, t.from(max(t.first, t.full[i].start)))
	}
	from := max(t.first, t.open.start)
	return append(parts, slices.Clone(t.from(from)[:until-from]))
}
