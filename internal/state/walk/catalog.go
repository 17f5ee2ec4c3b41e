package walk

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/rollback/rollback/internal/state/rules"
)

// A mode says which parts of a state a catalog's plans cover.
type mode struct {
	// inPlace takes what no copy can: funcs, pointer keys and the like.
	inPlace bool
	// checked leaves out the unchecked fields. It is for checksums and comparisons.
	checked bool
	// image is for the images of a state that is saved in place, and viewNames stands for its self views.
	image     bool
	viewNames string
}

// A catalog caches the plans that follow from one set of rules in one mode. A
// registration starts new catalogs, so that no plan ever changes under a walker.
type catalog struct {
	mode
	rules   *rules.Set
	views   selfViews
	plans   map[reflect.Type]*plan
	layouts map[string]*plan

	// The registered types, and those with all that they refer to.
	registered, reachable tagIndex
	indexed               int // how many of registry.types are in them
}

// registry is the process-wide state. Its lock guards every catalog too.
var registry = struct {
	sync.Mutex
	catalogs map[mode]*catalog
	types    []reflect.Type
}{catalogs: map[mode]*catalog{}, types: standardTypes()}

func newCatalog(set *rules.Set, m mode) *catalog {
	return &catalog{mode: m, rules: set, plans: map[reflect.Type]*plan{}, layouts: map[string]*plan{}}
}

func catalogFor(set *rules.Set, m mode) *catalog { return catalogWith(set, m, nil) }

func imageCatalog(set *rules.Set, views selfViews) *catalog {
	return catalogWith(set, mode{inPlace: true, image: true, viewNames: views.String()}, views)
}

func catalogWith(set *rules.Set, m mode, views selfViews) *catalog {
	registry.Lock()
	defer registry.Unlock()
	c := registry.catalogs[m]
	if c == nil || c.rules != set {
		c = newCatalog(set, m)
		c.views = views
		registry.catalogs[m] = c
	}
	return c
}

func registeredTypes() []reflect.Type {
	registry.Lock()
	defer registry.Unlock()
	return slices.Clone(registry.types)
}

func (c *catalog) plan(t reflect.Type) (*plan, *refusal) {
	registry.Lock()
	defer registry.Unlock()
	return c.planLocked(t)
}

func (c *catalog) planLocked(t reflect.Type) (*plan, *refusal) {
	b := builder{catalog: c, plans: map[reflect.Type]*plan{}, layouts: map[string]*plan{}}
	p, err := b.buildAll(t)
	if err != nil {
		return nil, err
	}
	maps.Copy(c.plans, b.plans)
	maps.Copy(c.layouts, b.layouts)
	return p, nil
}

// heldPlan returns the plan of a type that an interface holds.
func (c *catalog) heldPlan(t reflect.Type) (*plan, *refusal) {
	registry.Lock()
	defer registry.Unlock()
	return c.heldPlanLocked(t)
}

func (c *catalog) heldPlanLocked(t reflect.Type) (*plan, *refusal) {
	p, err := c.planLocked(t)
	if err == nil && c.losesIgnored(p) {
		return nil, &refusal{ignoredPath(c.rules, p), errIgnoredInside}
	}
	return p, err
}

// losesIgnored reports whether a copy of p in new memory would lose a field that is to be left alone.
func (c *catalog) losesIgnored(p *plan) bool { return p.has(hasIgnored) && !c.inPlace }

// byTag returns the registered type that has a tag or, with orReachable, one
// that a registered type refers to. It returns nil if there is none.
func (c *catalog) byTag(tag string, orReachable bool) *plan {
	registry.Lock()
	defer registry.Unlock()
	c.indexLocked()
	if orReachable {
		return c.reachable[tag]
	}
	return c.registered[tag]
}

func (c *catalog) indexLocked() {
	if c.registered == nil {
		c.registered, c.reachable = tagIndex{}, tagIndex{}
		c.indexTypes(c.rules.Shared.Held())
	}
	c.indexTypes(registry.types[c.indexed:])
	c.indexed = len(registry.types)
}

func (c *catalog) indexTypes(types []reflect.Type) {
	for _, t := range types {
		p, err := c.heldPlanLocked(t)
		if err != nil {
			continue // it is for the other mode, or needs a codec that is newer than this catalog
		}
		c.registered.add(p)
		for _, q := range closure(p) {
			c.reachable.add(q)
		}
	}
}

// A tagIndex finds plans by their tags. A nil entry is a tag that two types share.
type tagIndex map[string]*plan

func (x tagIndex) add(p *plan) {
	if other, taken := x[p.tag()]; taken && other != p {
		x[p.tag()] = nil
	} else {
		x[p.tag()] = p
	}
}
