package relaywire

import (
	"slices"
	"strings"
	"time"
)

// The bounds of a fleet's regions.
const (
	MaxRegions = 16
	MaxRegion  = 32 // of a name
)

const (
	kindRegions kind = 48 + iota
	kindDistances
)

// Region is the operator's name for some nodes that are near each other, or empty.
type Region string

// Valid reports whether a name has at most MaxRegion small letters, digits and dashes.
func (r Region) Valid() bool {
	return len(r) <= MaxRegion && strings.Trim(string(r), "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// Site is a region, and one of its nodes.
type Site struct {
	Region Region
	Node   Address
}

// Regions has the client measure its round trip to the sender and to each other region.
type Regions struct {
	Own    Region
	Others []Site
	// Choose ends the link. The client is to ask again in the nearest.
	Choose bool
}

// Distance is a client's round trip to a region.
type Distance struct {
	Region Region
	Millis uint16
}

// Distances is the answer. It lacks the regions that did not answer.
type Distances struct {
	To []Distance
	// WaitedMillis is how long the client has been looking for a quick match.
	WaitedMillis uint32
}

// Of returns the round trip to a region, if it is known.
func (m *Distances) Of(region Region) (time.Duration, bool) {
	i := slices.IndexFunc(m.To, func(d Distance) bool { return d.Region == region })
	if i < 0 {
		return 0, false
	}
	return time.Duration(m.To[i].Millis) * time.Millisecond, true
}

func (*Regions) kind() kind   { return kindRegions }
func (*Distances) kind() kind { return kindDistances }

func (c *coder) region(r *Region) { c.text((*string)(r), MaxRegion) }

func (p *Site) fields(c *coder) {
	c.region(&p.Region)
	p.Node.fields(c)
}

func (m *Regions) fields(c *coder) {
	c.region(&m.Own)
	list(c, &m.Others, MaxRegions-1, (*Site).fields)
	c.flag(&m.Choose)
}

func (d *Distance) fields(c *coder) {
	c.region(&d.Region)
	number(c, &d.Millis, 2)
}

func (m *Distances) fields(c *coder) {
	list(c, &m.To, MaxRegions, (*Distance).fields)
	number(c, &m.WaitedMillis, 4)
}
