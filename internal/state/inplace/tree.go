package inplace

import (
	"slices"
	"unsafe"
)

// A version is one saved state.
type version struct {
	// parent is the neighbour that is nearer to the shadows' version, and log
	// turns the parent's shadows into this one's. The shadows' version has neither.
	parent   *version
	log      log
	children int

	// holders counts the Saves that hold it, and the history's base. With none it
	// has no members, and stays only while other versions are reached through it.
	holders int
	root    unsafe.Pointer
	members *members
}

// members is the objects that a version reaches, in the order in which a trace
// met them. Versions between which no reference changed share one.
type members struct {
	list  []*object
	users int
	// hasRoots is set if only calling the game's functions shows whether the list still holds.
	hasRoots bool
}

// A tree holds the versions. At most spareVersions more of them are unheld than held.
type tree struct {
	objects  *objects
	shadowed *version
	all      []*version
	watch    watch

	spare        []*version
	spareMembers []*members
	path         []*version // scratch
	logs         []*log     // scratch
	seen         addressSet // scratch
}

const spareVersions = 8

func pop[E any](spare *[]*E) *E {
	last := len(*spare) - 1
	if last < 0 {
		return new(E)
	}
	e := (*spare)[last]
	*spare = slices.Delete(*spare, last, last+1)
	return e
}

// fresh returns a version that is not yet in the tree.
func (t *tree) fresh(root unsafe.Pointer) *version {
	v := pop(&t.spare)
	v.root = root
	return v
}

func (t *tree) freshMembers() *members {
	m := pop(&t.spareMembers)
	m.users = 1
	return m
}

// grow adds a fresh version, whose save has just written the shadows and logged what they held.
func (t *tree) grow(v *version) {
	t.all = append(t.all, v)
	old := t.shadowed
	if old == nil {
		v.log.reset()
		t.shadowed = v
		return
	}
	t.handOver(v)
}

// handOver makes v the shadows' version. Its log leads to the one that was.
func (t *tree) handOver(v *version) {
	t.watch.note(&v.log)
	old := t.shadowed
	old.log, v.log = v.log, old.log
	old.parent = v
	v.parent = nil
	v.children++
	t.shadowed = v
	t.prune(old)
}

// turnTo makes the shadows hold v.
func (t *tree) turnTo(v *version) {
	t.path = t.path[:0]
	for at := v; at != t.shadowed; at = at.parent {
		t.path = append(t.path, at)
	}
	for _, next := range slices.Backward(t.path) {
		next.log.swap()
		t.shadowed.children--
		t.handOver(next)
	}
}

// hold makes a holder hold v instead of what it held.
func (t *tree) hold(holder **version, v *version) {
	old := *holder
	*holder = v
	v.holders++
	if old == nil {
		return
	}
	old.holders--
	if old.holders == 0 {
		t.releaseMembers(old)
		t.prune(old)
	}
}

func (t *tree) releaseMembers(v *version) {
	m := v.members
	v.members = nil
	v.root = nil
	if m == nil {
		return
	}
	m.users--
	if m.users > 0 {
		return
	}
	if t.watch.members == m {
		t.watch.stop()
	}
	for _, o := range m.list {
		o.holders--
		if o.holders == 0 {
			t.objects.remove(o)
		}
	}
	clear(m.list)
	*m = members{list: m.list[:0]}
	t.spareMembers = append(t.spareMembers, m)
}

// prune removes v if nothing needs it, and then its parent likewise.
func (t *tree) prune(v *version) {
	for v.holders == 0 && v.children == 0 && v != t.shadowed {
		parent := v.parent
		parent.children--
		t.remove(v)
		v = parent
	}
}

func (t *tree) remove(v *version) {
	i := slices.Index(t.all, v)
	t.all = slices.Delete(t.all, i, i+1)
	t.discard(v)
}

// discard recycles a version that is not in the tree.
func (t *tree) discard(v *version) {
	t.releaseMembers(v)
	v.log.reset()
	*v = version{log: v.log}
	t.spare = append(t.spare, v)
}

// isLink reports whether v only joins two other versions.
func (t *tree) isLink(v *version) bool { return v.holders == 0 && v.children == 1 && v != t.shadowed }

// compact removes the links once there are many, as behind a frame that is kept for long.
func (t *tree) compact() {
	unheld := 0
	for _, v := range t.all {
		if v.holders == 0 {
			unheld++
		}
	}
	if unheld <= len(t.all)-unheld+spareVersions {
		return
	}
	for {
		i := slices.IndexFunc(t.all, func(v *version) bool { return v.parent != nil && !t.isLink(v) && t.isLink(v.parent) })
		if i < 0 {
			return
		}
		t.bypassLinks(t.all[i])
	}
}

// bypassLinks gives v one log in place of its own and those of the links above it.
func (t *tree) bypassLinks(v *version) {
	top := v.parent
	for t.isLink(top) {
		top = top.parent
	}
	t.turnTo(top)
	t.logs = t.logs[:0]
	for at := v; at != top; at = at.parent {
		t.logs = append(t.logs, &at.log)
	}
	joined := t.fresh(nil)
	joined.log.keepPlacesOf(t.logs, &t.seen)
	for _, l := range slices.Backward(t.logs) {
		l.swap()
	}
	joined.log.swap() // the shadows are top's again, and the log has what v's were
	v.log, joined.log = joined.log, v.log
	t.discard(joined)
	for v.parent != top {
		link := v.parent
		v.parent = link.parent
		t.remove(link)
	}
}
