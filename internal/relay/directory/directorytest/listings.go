package directorytest

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/relay/directory"
)

type listing struct {
	directory.Listing
	node directory.NodeID
}

type opener struct {
	node directory.NodeID
	end  time.Time
}

func (m *Memory) relist(me directory.NodeID, s directory.Save, answer directory.Answer) {
	mine := answer.Outcome == directory.Mine
	if mine || m.listings[s.Code].node == me {
		delete(m.listings, s.Code)
	}
	if mine && s.Successor == "" && s.Listing.Free > 0 {
		m.listings[s.Code] = listing{s.Listing, me}
	}
}

func (m *Memory) leased(node directory.NodeID) bool { return m.now().Before(m.nodes[node].end) }

func (m *Memory) search(b *directory.Batch, l directory.Lookup) directory.Answer {
	var entries []string
	for _, code := range slices.Sorted(maps.Keys(m.listings)) {
		switch room, s := m.listings[code], l.Search; {
		case code <= l.Code || room.Game != s.Index && room.Pool != s.Index || !m.leased(room.node):
		case len(entries) < s.Most:
			entries = append(entries, room.Entry)
		case s.Seats > 0 && room.Free >= s.Seats:
			return pointTo(b, room.node)
		}
	}
	if l.Search.Seats == 0 {
		return directory.Answer{State: strings.Join(entries, " ")}
	}
	o := m.openers[l.Search.Index]
	if !m.now().Before(o.end) || !m.leased(o.node) {
		o.node = b.Node.ID
	}
	if o.node == b.Node.ID && b.Node.Space <= 0 {
		delete(m.openers, l.Search.Index)
		return directory.Answer{Outcome: directory.NoSpace}
	}
	m.openers[l.Search.Index] = opener{o.node, m.now().Add(b.Lease)}
	return pointTo(b, o.node)
}

func pointTo(b *directory.Batch, node directory.NodeID) directory.Answer {
	if node == b.Node.ID {
		return directory.Answer{}
	}
	return directory.Answer{Outcome: directory.Elsewhere, Owner: node}
}
