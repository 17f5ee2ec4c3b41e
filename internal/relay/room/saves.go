package room

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// refreshInterval keeps the record of a room that does not change from expiring.
const refreshInterval = directory.RecordLife / 3

// saves is how a room stands with a fleet's directory.
type saves struct {
	epoch          directory.Epoch // zero outside a fleet
	version, saved uint64          // count changes
	startVersion   uint64          // the version that started the match, or gave it this node's arbiter
	// The audience's changes are counted apart from the others.
	audienceVersion, audienceSaved uint64
	queuedAt                       time.Duration
	queued                         bool
	leaving                        bool // a Change with a successor is under way
	closed, moved                  bool
}

// Change is a room's record on its way to the directory. Its taker must call
// Saved, Failed or Moved.
type Change struct {
	directory.Save
	// Aliases go with it.
	Aliases                  []directory.Save
	room                     *room
	version, audienceVersion uint64
}

func (r *room) changed() {
	r.version++
	r.relist()
	r.enqueue()
}

// durable reports whether a successor would have a version of the room.
func (r *room) durable(version uint64) bool { return r.epoch == 0 || r.saved >= version }

func (r *room) enqueue() {
	if r.epoch != 0 && !r.queued {
		r.queued, r.table.queue = true, append(r.table.queue, r)
	}
}

func (r *room) change() Change {
	c := Change{Save: directory.Save{Code: relaywire.KeyOf(r.code), Epoch: r.epoch}, room: r, version: r.version, audienceVersion: r.audienceVersion}
	if !r.closed {
		c.State, c.Listing = r.encode(), r.listing
		c.Aliases = r.aliases()
	}
	return c
}

// Register gives the member's new room the epoch under which its code was reserved.
func (m *Member) Register(epoch directory.Epoch) {
	if m.room.epoch == 0 {
		m.room.epoch = epoch
		m.room.changed()
	}
}

// Unsaved reports whether the directory lacks a change of the member's room, and
// whether it lacks the start of the match.
func (m *Member) Unsaved() (change, start bool) {
	r := m.room
	if r.epoch == 0 {
		return false, false
	}
	return r.saved < r.version || r.audienceSaved < m.audienceVersion, r.saved < r.startVersion
}

// Missing reports whether a player of the member's room has been gone since before a time.
func (m *Member) Missing(before time.Duration) bool {
	for _, p := range m.room.players() {
		if p.link == nil && p.lostAt < before {
			return true
		}
	}
	return false
}

// Has reports whether a room is open here.
func (t *Table) Has(code relaywire.CodeKey) bool { return t.rooms[code] != nil }

// Closing reports whether a room has closed, and the directory may not know it.
func (t *Table) Closing(code relaywire.CodeKey) bool { return t.closing[code] }

// Backlog returns how many rooms wait for TakeChanges or TakeMoves.
func (t *Table) Backlog() int { return len(t.queue) + len(t.moving) }

// TakeChanges takes the records that are due, oldest first.
func (t *Table) TakeChanges(now time.Duration, most int) (changes []Change) {
	for len(t.queue) > 0 && len(changes) < most {
		r := t.queue[0]
		t.queue[0], t.queue = nil, t.queue[1:]
		r.queued, r.queuedAt = false, now
		if !r.moved && !r.leaving {
			changes = append(changes, r.change())
		}
	}
	return changes
}

// HandOver takes records that give rooms away, for as long as successor names a node.
func (t *Table) HandOver(most int, successor func() directory.NodeID) (changes []Change) {
	for place := t.order.Front(); place != nil && len(changes) < most; place = place.Next() {
		r := place.Value.(*room)
		if r.owesSummary() || r.leaving {
			continue
		}
		id := successor()
		if id == "" {
			break
		}
		changes = append(changes, r.handOver(id))
	}
	return changes
}

func (r *room) handOver(successor directory.NodeID) Change {
	r.leaving = true
	c := r.change()
	c.Successor = successor
	return c
}

// SaveAll has every room saved again, because the directory may have lost it or
// given it to another node.
func (t *Table) SaveAll() {
	for place := t.order.Front(); place != nil; place = place.Next() {
		place.Value.(*room).changed()
	}
}

// Saved says that the directory has the change, and wakes the room's links.
func (c Change) Saved() {
	r := c.room
	r.saved, r.audienceSaved = c.version, c.audienceVersion
	r.summarize()
	if c.State == "" {
		r.settleClosing()
	}
	for _, m := range r.members {
		if m.link != nil {
			m.link.Wake()
		}
	}
}

// settleClosing notes that the directory needs no more of a room that has closed.
func (r *room) settleClosing() {
	t := r.table
	delete(t.closing, relaywire.KeyOf(r.code))
	t.unsummarized = slices.DeleteFunc(t.unsummarized, func(o *room) bool { return o == r })
}

// Failed says that the directory may or may not have the change.
func (c Change) Failed() {
	c.room.leaving = false
	c.room.enqueue()
}

// Moved forgets a room that is another node's now, and sends its members there.
func (c Change) Moved(to relaywire.Address) {
	r := c.room
	r.moved = true
	if r.closed {
		r.settleClosing()
		return
	}
	for _, m := range r.members {
		delete(r.table.seats, m.token)
		if m.link != nil {
			m.link.Redirect(to)
		}
	}
	r.forget()
	r.table.cfg.Logger.Debug("room moved away", "room", r.number)
}
