package inplace

// These are for tests that look for memory which two sessions share.

// Disturbed calls act, and returns the path to an object of any saved version
// that act changed. It is for finding memory that two sessions share.
func (h *history) Disturbed(act func()) (path string, found bool) {
	var before, during log
	defer before.swap()
	defer during.swap()
	c := &h.copier
	firstChanged := func(undo *log) (first *object) {
		for o := range h.objects.all() {
			c.record(undo)
			c.object(o)
			if c.differed && (first == nil || h.tracer.rank(o) < h.tracer.rank(first)) {
				first = o
			}
		}
		return first
	}
	if h.base != nil {
		h.tree.turnTo(h.base)
	}
	firstChanged(&before)
	act()
	if o := firstChanged(&during); o != nil {
		return h.tracer.describe(o), true
	}
	return "", false
}

// Common returns the path to the first single value that the last saves of both
// histories reach, or "". Longer runs are left out, since == cannot compare slices.
func (h *History[T]) Common(other *History[T]) string {
	for _, o := range h.base.members.list {
		if o.kind != kindRun || o.count != 1 {
			continue
		}
		if other.objects.find(kindRun, other.layouts.of(o.layout.typ), o.key(), func(*object) bool { return true }) != nil {
			return h.tracer.describe(o)
		}
	}
	return ""
}
