package room

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// In a fleet with regions, where a match is played, and how far a quick match looks.
const (
	// placeWithin bounds how long a ready lobby waits for its players' distances, and to be moved.
	placeWithin = 2 * time.Second
	// placeMargin is how much nearer another region must be.
	placeMargin = 4 * time.Millisecond
	// A player who waits accepts a region that is further than its nearest by a millisecond for each widenEvery.
	widenEvery = 50 * time.Millisecond
)

// located is what a member has told this node of its distances.
type located struct {
	// distances is nil until it has.
	distances *relaywire.Distances
	// waitingSince may be before the node's time 0.
	waitingSince time.Duration
}

// SetRegions names this node's region, and the others that take rooms.
func (t *Table) SetRegions(own relaywire.Region, others []relaywire.Region) {
	t.region = own
	t.otherRegions = others
}

// SetDistances takes a member's.
func (m *Member) SetDistances(now time.Duration, d *relaywire.Distances) {
	m.located = located{distances: d, waitingSince: now - time.Duration(d.WaitedMillis)*time.Millisecond}
}

// worstTo returns the longest round trip of a player to a region, if all are known.
func (r *room) worstTo(region relaywire.Region) (worst time.Duration, known bool) {
	for _, m := range r.players() {
		if m.distances == nil {
			return 0, false
		}
		rtt, ok := m.distances.Of(region)
		if !ok {
			return 0, false
		}
		worst = max(worst, rtt)
	}
	return worst, true
}

// betterRegion returns the one that is best for the worst-placed player, unless that is about ours.
func (r *room) betterRegion() (best relaywire.Region) {
	least, known := r.worstTo(r.table.region)
	least -= placeMargin
	for _, region := range r.table.otherRegions {
		if worst, ok := r.worstTo(region); known && ok && worst < least {
			best = region
			least = worst
		}
	}
	return best
}

// placed reports whether a lobby that is ready may start here. If it is to start elsewhere, TakeMoves will have it.
func (r *room) placed(now time.Duration) bool {
	t := r.table
	switch {
	case len(t.otherRegions) == 0:
		return true
	case r.leaving:
		return false
	case now-*r.rollCall >= placeWithin, r.arbiter != nil, r.owesSummary():
		return true
	case slices.ContainsFunc(r.players(), func(m *Member) bool { return m.distances == nil }):
		return false
	case r.betterRegion() == "":
		return true
	}
	if !slices.Contains(t.moving, r) {
		t.moving = append(t.moving, r)
	}
	return false
}

// TakeMoves takes records that give such rooms to a node of a region, if nodeIn names one.
func (t *Table) TakeMoves(most int, nodeIn func(relaywire.Region) directory.NodeID) (changes []Change) {
	n := min(len(t.moving), most)
	for _, r := range t.moving[:n] {
		region := r.betterRegion()
		if r.closed || r.moved || r.leaving || r.match != nil || r.rollCall == nil || region == "" {
			continue
		}
		if id := nodeIn(region); id != "" {
			changes = append(changes, r.handOver(id))
		}
	}
	t.moving = slices.Delete(t.moving, 0, n)
	return changes
}

// accepts reports whether a member has waited for long enough to play in a region.
func (m *Member) accepts(now time.Duration, region relaywire.Region) bool {
	if m.distances == nil {
		return false
	}
	rtt, known := m.distances.Of(region)
	reach := (now - m.waitingSince) / widenEvery * time.Millisecond
	return known && !slices.ContainsFunc(m.distances.To, func(d relaywire.Distance) bool {
		return rtt > time.Duration(d.Millis)*time.Millisecond+reach
	})
}

// Accepted returns the other regions that some of a pool's waiting players would go to. Players move only
// to a region whose name sorts before theirs, so that two who find each other do not swap places.
func (t *Table) Accepted(now time.Duration, pool directory.Index) (regions []relaywire.Region) {
	for _, region := range t.otherRegions {
		if region < t.region && slices.ContainsFunc(t.settled(now, pool), func(m *Member) bool { return m.accepts(now, region) }) {
			regions = append(regions, region)
		}
	}
	return regions
}

// SendAbroad releases those who would go to a site.
func (t *Table) SendAbroad(now time.Duration, pool directory.Index, to relaywire.Site) {
	for _, m := range t.settled(now, pool) {
		if m.accepts(now, to.Region) {
			m.requeue(now, to.Node, relaywire.CauseLeft)
		}
	}
}
