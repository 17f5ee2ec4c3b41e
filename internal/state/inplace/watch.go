package inplace

import (
	"sync/atomic"

	"github.com/rollback/rollback/internal/state/rules"
)

// A watch lists the objects whose shadows have been written since a version was last read for a
// checksum. It lasts while some version has that one's members, since it is of no use for any other.
type watch struct {
	members *members // nil while nothing is watched
	ticket  uint64
	written []*object
	extents []rules.Extent // scratch
}

// tickets tells apart the calls of Changes, also those on other histories.
var tickets atomic.Uint64

// note takes a log that has just been made or swapped.
func (w *watch) note(l *log) {
	if w.members == nil {
		return
	}
	for i := range l.stretches {
		w.add(l.stretches[i].owner)
	}
	for i := range l.pointers {
		w.add(l.pointers[i].owner)
	}
	for i := range l.numbers {
		w.add(l.numbers[i].owner)
	}
	if len(w.written) > len(w.members.list) {
		w.stop()
	}
}

func (w *watch) add(o *object) {
	if !o.has(written) {
		o.flags |= written
		w.written = append(w.written, o)
	}
}

func (w *watch) stop() {
	for _, o := range w.written {
		o.flags &^= written
	}
	clear(w.written)
	w.written = w.written[:0]
	w.members = nil
}

// Changes implements walk.Memory.
func (m *Memory) Changes(since uint64) (changed []rules.Extent, next uint64, ok bool) {
	w, members := &m.view.tree.watch, m.version.members
	m.view.tree.turnTo(m.version)
	ok = w.members == members && w.ticket == since
	w.extents = w.extents[:0]
	for i := 0; ok && i < len(w.written); i++ {
		if o := w.written[i]; o.count > 0 {
			w.extents = append(w.extents, rules.Extent{Start: o.start(), End: o.key(), IsMap: o.kind == kindMap})
		}
	}
	w.stop()
	w.members = members
	w.ticket = tickets.Add(1)
	return w.extents, w.ticket, ok
}
