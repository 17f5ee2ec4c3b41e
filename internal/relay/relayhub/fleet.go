package relayhub

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
)

const (
	// maxBatch bounds the saves of a batch, and its lookups.
	maxBatch = 256
	// A draining node gives away drainStep rooms in each drainInterval, so that
	// their handshakes do not hold up the successors' matches.
	drainStep     = 16
	drainInterval = 50 * time.Millisecond
	// A node without a lease sends a link off to look for its room when a player
	// has been missing for strayAfter, and the link is twice as old.
	strayAfter = 2 * time.Second
)

// Fleet makes a Hub one node of several. The owner takes each Job to the
// directory, one at a time.
type Fleet struct {
	ID      directory.NodeID
	Address relaywire.Address
	Region  relaywire.Region
	Key     string // the public key
	Lease   time.Duration
	// Wake is called when StartJob has work.
	Wake func()
}

// fleet is a node's dealings with the directory.
type fleet struct {
	Fleet
	serial, answered uint64
	leaseEnd         time.Duration // zero after a failure
	beatAt, drainAt  time.Duration
	peers            []directory.Node   // as last heard, by id
	regions          []relaywire.Region // the others that take rooms, in order
	asking, waiting  []*lookup          // for the next batch, and for the next beat
}

// Job is a batch for the directory, and what waits for its reply.
type Job struct {
	Batch   directory.Batch
	sentAt  time.Duration
	changes []room.Change
	lookups []*lookup
}

// leased reports whether the hub may give out seats. Its clock starts before the
// directory's, so it stops before another node can take a room over.
func (h *Hub) leased() bool { return h.fleet == nil || h.now < h.fleet.leaseEnd }

// space returns how many more rooms the hub takes.
func (h *Hub) space() int {
	if h.draining {
		return 0
	}
	return h.table.Space()
}

// StartJob takes the batch that is due, or nil. Finish must come before the next.
func (h *Hub) StartJob(now time.Duration) *Job {
	h.now = max(h.now, now)
	f, job := h.fleet, &Job{sentAt: h.now}
	beat := h.now >= f.beatAt
	if beat {
		f.beatAt = h.now + f.Lease/directory.BeatsPerLease
		f.asking, f.waiting = append(f.asking, f.waiting...), nil
	}
	if h.leased() {
		if h.draining && h.now >= f.drainAt {
			f.drainAt = h.now + drainInterval
			job.changes = h.table.HandOver(drainStep, func() directory.NodeID { return h.reservePeer().ID })
		}
		job.changes = append(job.changes, h.table.TakeMoves(drainStep, func(r relaywire.Region) directory.NodeID { return h.reserveIn(r).ID })...)
		job.changes = append(job.changes, h.table.TakeChanges(h.now, maxBatch)...)
	}
	n := min(len(f.asking), maxBatch)
	job.lookups, f.asking = slices.DeleteFunc(slices.Clone(f.asking[:n]), (*lookup).stale), slices.Delete(f.asking, 0, n)
	if !beat && len(job.changes)+len(job.lookups) == 0 {
		return nil
	}
	job.Batch = h.batch(f.Lease, job.changes)
	for _, q := range job.lookups {
		job.Batch.Lookups = append(job.Batch.Lookups, q.inRegion(f.Region))
	}
	return job
}

func (h *Hub) batch(lease time.Duration, changes []room.Change) directory.Batch {
	f := h.fleet
	f.serial++
	b := directory.Batch{Node: directory.Node{ID: f.ID, Address: f.Address, Region: f.Region, Space: h.space()}, Key: f.Key, Serial: f.serial, Lease: lease}
	for _, c := range changes {
		c.Listing.Pool = poolIn(c.Listing.Pool, f.Region)
		b.Saves = append(b.Saves, c.Save)
	}
	for _, c := range changes {
		b.Saves = append(b.Saves, c.Aliases...)
	}
	return b
}

// LastBatch gives up the lease after Shutdown, so that no room has to wait it out.
func (h *Hub) LastBatch() directory.Batch { return h.batch(0, h.table.TakeChanges(h.now, maxBatch)) }

// Finish takes the directory's reply to a job, or nil if there was none.
func (h *Hub) Finish(now time.Duration, job *Job, reply *directory.Reply) {
	h.now = max(h.now, now)
	defer h.settle()
	f := h.fleet
	if reply == nil || len(reply.Saves) != len(job.Batch.Saves) || len(reply.Lookups) != len(job.lookups) {
		h.failed(job)
		return
	}
	if reply.Previous != f.answered {
		h.table.SaveAll()
	}
	f.answered, f.leaseEnd = job.Batch.Serial, job.sentAt+f.Lease
	h.meet(reply.Nodes, reply.Settling)
	for i, c := range job.changes {
		if a := reply.Saves[i]; a.Outcome == directory.Mine && c.Successor == "" {
			c.Saved()
			continue
		}
		if c.State != "" {
			h.stats.RoomsOut++
		}
		c.Moved(f.addressOf(cmp.Or(reply.Saves[i].Owner, c.Successor)))
	}
	for i, q := range job.lookups {
		h.answer(q, reply.Lookups[i])
	}
}

func (h *Hub) failed(job *Job) {
	f := h.fleet
	h.stats.DirectoryErrors++
	f.leaseEnd = 0
	for _, c := range job.changes {
		c.Failed()
	}
	for _, q := range slices.Concat(job.lookups, f.asking, f.waiting) {
		if q.link != nil && !q.stale() {
			q.link.unavailable(directoryDown)
		}
	}
	f.asking, f.waiting = nil, nil
}

// meet takes the list of nodes, and passes a change on to the clients. A directory
// that is settling has not heard from every node, so none is forgotten until it has.
func (h *Hub) meet(nodes []directory.Node, settling bool) {
	f := h.fleet
	for _, known := range f.peers {
		if settling && !slices.ContainsFunc(nodes, func(n directory.Node) bool { return n.ID == known.ID }) {
			nodes = append(nodes, directory.Node{ID: known.ID, Address: known.Address, Region: known.Region})
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n directory.Node) bool { return n.ID == f.ID || !n.Address.Valid() || !n.Region.Valid() })
	slices.SortFunc(nodes, func(a, b directory.Node) int { return cmp.Compare(a.ID, b.ID) })
	if !slices.EqualFunc(nodes, f.peers, func(a, b directory.Node) bool { return a.ID == b.ID }) {
		h.peersVersion++
	}
	f.peers = nodes
	h.noteRegions()
}

func (f *fleet) addressOf(id directory.NodeID) relaywire.Address {
	if i := slices.IndexFunc(f.peers, func(n directory.Node) bool { return n.ID == id }); i >= 0 {
		return f.peers[i].Address
	}
	return relaywire.Address{}
}

// reservePeer picks a peer, in our region if one there has space, and counts a room against that.
// It may return the zero Node.
func (h *Hub) reservePeer() directory.Node {
	if near := h.reserveIn(h.fleet.Region); near.ID != "" {
		return near
	}
	i := h.drawPeer(func(directory.Node) bool { return true })
	if i < 0 {
		return directory.Node{}
	}
	return h.reserveIn(h.fleet.peers[i].Region)
}

// drawPeer returns the index of one of some peers, picked in proportion to its space, or -1.
func (h *Hub) drawPeer(among func(directory.Node) bool) int {
	space := func(n directory.Node) uint64 {
		if !among(n) {
			return 0
		}
		return uint64(max(n.Space, 0))
	}
	var total uint64
	for _, n := range h.fleet.peers {
		total += space(n)
	}
	lot := h.cfg.Random.Uint64() % max(total, 1)
	for i, n := range h.fleet.peers {
		if lot < space(n) {
			return i
		}
		lot -= space(n)
	}
	return -1
}

// introduce tells a client of other nodes, with those of our region first. Each list begins at
// another place, so that the rooms of a dead node spread over the rest.
func (l *link) introduce() {
	h, f := l.hub, l.hub.fleet
	l.peersVersion = h.peersVersion
	var near, far []relaywire.Address
	for i, first := 0, int(h.cfg.Random.Uint64()>>40); i < len(f.peers); i++ {
		if n := f.peers[(first+i)%len(f.peers)]; n.Region == f.Region {
			near = append(near, n.Address)
		} else {
			far = append(far, n.Address)
		}
	}
	// A whole region may fail.
	others := slices.Concat(near[:min(len(near), relaywire.MaxNodes-min(len(far), 2))], far)
	l.Send(relaywire.Encode(&relaywire.Nodes{Others: others[:min(len(others), relaywire.MaxNodes)]}))
	if len(f.regions) > 0 {
		l.Send(relaywire.Encode(h.regions()))
	}
}

// sweepFleet keeps a seated link's list of nodes fresh. And a node that is cut
// off from the directory cannot tell whether a missing player has had the room
// taken over, so it has the others ask elsewhere. If not, they are back at once.
func (l *link) sweepFleet(introductions *int) {
	switch h := l.hub; {
	case !h.leased() && len(h.fleet.peers) > 0 && h.now-l.seatedAt >= 2*strayAfter && l.member.Missing(h.now-strayAfter):
		l.member.Disconnect(h.now)
		l.Redirect(relaywire.Address{})
	case l.peersVersion != h.peersVersion && *introductions < maxBatch:
		*introductions++
		l.introduce()
	}
}

// held reports whether a link's messages must wait for the directory, so that no
// client learns what a successor would not know. Without a directory only the
// start of a match waits.
func (l *link) held() bool {
	if l.member == nil {
		return false
	}
	change, start := l.member.Unsaved()
	return start || change && l.hub.leased()
}

// Drain makes the hub refuse new rooms, and in a fleet give its own away.
func (h *Hub) Drain() {
	h.draining = true
	if h.fleet != nil {
		h.fleet.beatAt = 0
	}
}
