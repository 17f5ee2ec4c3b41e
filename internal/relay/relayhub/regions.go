package relayhub

import (
	"slices"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// A fleet that spans regions. Each has its own pools for quick match.

// noteRegions takes them from the peers. Only a node that has a region knows of others.
func (h *Hub) noteRegions() {
	f := h.fleet
	var others []relaywire.Region
	for _, n := range f.peers {
		if f.Region != "" && n.Region != "" && n.Region != f.Region && n.Space > 0 {
			others = append(others, n.Region)
		}
	}
	slices.Sort(others)
	others = slices.Compact(others)
	f.regions = others[:min(len(others), relaywire.MaxRegions-1)]
	h.table.SetRegions(f.Region, f.regions)
}

// poolIn returns the directory's name for a region's part of a pool.
func poolIn(pool directory.Index, region relaywire.Region) directory.Index {
	if pool == "" || region == "" {
		return pool
	}
	return pool + "-" + directory.Index(region)
}

// reserveIn is reservePeer for one region.
func (h *Hub) reserveIn(region relaywire.Region) directory.Node {
	i := h.drawPeer(func(n directory.Node) bool { return n.Region == region })
	if i < 0 {
		return directory.Node{}
	}
	h.fleet.peers[i].Space--
	return h.fleet.peers[i]
}

// siteIn returns a node of a region, if one has space.
func (h *Hub) siteIn(region relaywire.Region) (relaywire.Site, bool) {
	i := h.drawPeer(func(n directory.Node) bool { return n.Region == region })
	if i < 0 {
		return relaywire.Site{}, false
	}
	return relaywire.Site{Region: region, Node: h.fleet.peers[i].Address}, true
}

func (h *Hub) regions() *relaywire.Regions {
	told := &relaywire.Regions{Own: h.fleet.Region}
	for _, region := range h.fleet.regions {
		if site, ok := h.siteIn(region); ok {
			told.Others = append(told.Others, site)
		}
	}
	return told
}

// sendToNearest reports whether it has told a client to look for its quick match in its nearest region.
func (l *link) sendToNearest(e *relaywire.Enter) bool {
	h := l.hub
	if e.Intent != relaywire.IntentQuick || e.Nearest || e.Requeued || h.fleet == nil || len(h.fleet.regions) == 0 || h.table.Knows(e.Token) {
		return false
	}
	told := h.regions()
	told.Choose = true
	l.dismiss(told)
	return true
}

// searchAbroad asks whether the regions that a pool's players would go to have anybody waiting.
func (h *Hub) searchAbroad(pool directory.Index) {
	for _, region := range h.table.Accepted(h.now, pool) {
		search := directory.Search{Index: pool, Most: 1}
		h.fleet.asking = append(h.fleet.asking, &lookup{Lookup: directory.Lookup{Search: search}, abroad: region})
	}
}

func (h *Hub) foundAbroad(q *lookup, a directory.Answer) {
	if site, ok := h.siteIn(q.abroad); ok && a.State != "" {
		h.table.SendAbroad(h.now, q.Search.Index, site)
	}
}

// inRegion returns a lookup as the directory is to see it.
func (q *lookup) inRegion(own relaywire.Region) directory.Lookup {
	asked := q.Lookup
	switch {
	case q.abroad != "":
		asked.Search.Index = poolIn(asked.Search.Index, q.abroad)
	case asked.Search.Seats > 0:
		asked.Search.Index = poolIn(asked.Search.Index, own)
	}
	return asked
}
