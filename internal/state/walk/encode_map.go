package walk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

var (
	errChanged = errors.New("the state changed while it was being read")
	errNaNKeys = errors.New("a map has several keys that differ only in being NaN, and values that hold " +
		"pointers, slices, maps or interfaces, so its entries have no order that all peers share")
)

// A keySorter puts a map's entries in the order of their encodings.
type keySorter struct {
	sorter
	text []byte
	ends []int // entry i is text[ends[i]:ends[i+1]]
}

func (s *keySorter) entry(i int32) []byte { return s.text[s.ends[i]:s.ends[i+1]] }

// sortEntries encodes a map's keys and orders them. It includes the values
// when their encoding stands alone, which settles the order among NaN keys.
func (e *encoder) sortEntries(p *plan, entries mapEntries, withValues bool) []sortItem {
	s := &e.keys
	buf, hashing, limit := e.buf, e.hashing, e.limit
	e.buf, e.hashing, e.limit = s.text[:0], false, maxEncodedSize
	s.reset()
	s.ends = append(s.ends[:0], 0)
	for i := range entries.len {
		start := len(e.buf)
		e.values(p.key, p.key.at(entries.keys, i), 1)
		if withValues {
			e.values(p.elem, p.elem.at(entries.values, i), 1)
		}
		var prefix [8]byte
		copy(prefix[:], e.buf[start:])
		s.add(binary.BigEndian.Uint64(prefix[:]), i)
		s.ends = append(s.ends, len(e.buf))
	}
	s.text, e.buf, e.hashing, e.limit = e.buf, buf, hashing, limit

	items := s.sort()
	for start, end := 0, 0; start < len(items); start = end {
		for end < len(items) && items[end].key == items[start].key {
			end++
		}
		if end-start > 1 {
			slices.SortFunc(items[start:end], func(a, b sortItem) int {
				return bytes.Compare(s.entry(a.index), s.entry(b.index))
			})
		}
	}
	return items
}

func (e *encoder) mapReference(p *plan, m unsafe.Pointer) {
	if m == nil {
		e.uvarint(refNil)
		return
	}
	if e.hasSharedMap(p, m) {
		e.uvarint(refPart)
		e.sharedName(m, rules.Target{Type: p.typ})
		return
	}
	i := e.find(nodeMap, m, p.layout, 1)
	switch {
	case i == noNode:
		e.fail(errChanged)
		return
	case e.digests.active:
		e.digestReference(i)
		return
	}
	entries := e.maps[e.nodes[i].part]
	switch number, isNew := e.mention(i); {
	case !isNew:
		e.uvarint(refKnown + number)
	case entries.unordered:
		e.buf = append(e.buf, refPart, 0) // no name
	default:
		e.uvarint(refWhole)
		e.uvarint(entries.len)
	}
}

func (e *encoder) mapEntries(p *plan, entries mapEntries) {
	if entries.unordered {
		return // see unordered
	}
	withValues := p.elem.slots == 0
	firstEdge := e.nextEdge
	items := e.sortEntries(p, entries, withValues)
	for i, item := range items {
		text := e.keys.entry(item.index)
		e.buf = append(e.buf, text...)
		if !withValues {
			if i > 0 && item.key == items[i-1].key && bytes.Equal(text, e.keys.entry(items[i-1].index)) {
				e.fail(errNaNKeys)
			}
			e.nextEdge = firstEdge + int(item.index)*p.elem.slots
			e.values(p.elem, p.elem.at(entries.values, int(item.index)), 1)
		} else if len(text) == 0 {
			e.buf = append(e.buf, 0)
		}
		if len(e.buf) > e.limit {
			e.overflow()
		}
	}
}
