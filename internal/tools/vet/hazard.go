package vet

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// kind is a cause of nondeterminism, and the category of its diagnostics.
type kind string

const (
	mapOrder   kind = "maporder"
	clock      kind = "clock"
	randomness kind = "random"
	host       kind = "host"
	scheduling kind = "scheduling"
	global     kind = "global"
	fusing     kind = "fuse"
	archMath   kind = "math"
	fixedPoint kind = "fixed"
	captured   kind = "closure"
	floatRange kind = "floatrange"
	intWidth   kind = "intwidth"
	inPlace    kind = "inplace"
)

// finding is nondeterminism in the package's own code.
type finding struct {
	kind    kind
	node    ast.Node
	message string
	fixes   []analysis.SuggestedFix
	cause   string // if set, mending one finding mends all with the same cause
}

// use is a mention of a function or package variable, which brings its hazards along.
type use struct {
	pos    token.Pos
	obj    types.Object
	atInit bool // a call made while the program starts
}

// setup is a write to a package variable while the program starts. The variable
// is then only as deterministic as the code that wrote it.
type setup struct {
	pos      token.Pos
	variable types.Object
}

// hazard is a finding as seen from a function or variable that leads to it.
type hazard struct {
	Kind    kind
	Chain   []string // from that function to the one with the finding
	Site    string
	Message string
}

// hazardsFact holds the nearest hazard of each kind.
type hazardsFact struct {
	Module  string
	Hazards []hazard
}

func (*hazardsFact) AFact() {}

func (c *checker) found(k kind, node ast.Node, message string, fixes ...analysis.SuggestedFix) {
	if !c.silenced(node.Pos()) {
		c.findings = append(c.findings, finding{kind: k, node: node, message: message, fixes: fixes})
	}
}

func (c *checker) report() {
	var all []analysis.Diagnostic
	causes := map[string]bool{}
	for _, f := range c.findings {
		if f.cause != "" && causes[f.cause] {
			continue
		}
		causes[f.cause] = true
		all = append(all, analysis.Diagnostic{Pos: f.node.Pos(), Category: string(f.kind), Message: f.message, SuggestedFixes: f.fixes})
	}
	for _, u := range c.uses {
		for _, h := range c.hazardsOf(u, nil) {
			message := fmt.Sprintf("through %s, at %s: %s", strings.Join(h.Chain, " → "), h.Site, h.Message)
			all = append(all, analysis.Diagnostic{Pos: u.pos, Category: string(h.Kind), Message: message})
		}
	}
	slices.SortStableFunc(all, func(a, b analysis.Diagnostic) int { return cmp.Compare(a.Pos, b.Pos) })
	type key struct {
		pos     token.Pos
		message string
	}
	seen := map[key]bool{}
	for _, d := range all {
		if k := (key{d.Pos, d.Message}); !seen[k] {
			seen[k] = true
			d.URL = c.pass.Analyzer.URL
			c.pass.Report(d)
		}
	}
}

// hazardsOf returns what a use brings along, given those of this package's own objects.
func (c *checker) hazardsOf(u use, own map[types.Object][]hazard) []hazard {
	hazards := own[u.obj]
	var fact hazardsFact
	if u.obj.Pkg() != c.pass.Pkg && c.pass.ImportObjectFact(u.obj, &fact) && fact.Module == c.module {
		hazards = fact.Hazards
	}
	if u.atInit {
		return slices.DeleteFunc(slices.Clone(hazards), func(h hazard) bool { return h.Kind == global })
	}
	return hazards
}

// exportHazards spreads findings to all that use them, and records the result.
func (c *checker) exportHazards() {
	own := map[types.Object][]hazard{}
	add := func(to types.Object, h hazard) bool {
		h.Chain = append([]string{displayName(to)}, h.Chain...)
		i := slices.IndexFunc(own[to], func(old hazard) bool { return old.Kind == h.Kind })
		switch {
		case i < 0:
			own[to] = append(own[to], h)
		case len(h.Chain) < len(own[to][i].Chain):
			own[to][i] = h
		default:
			return false
		}
		return true
	}
	for _, f := range c.findings {
		for _, obj := range c.declaredAround(f.node.Pos()) {
			add(obj, hazard{Kind: f.kind, Site: c.site(f.node.Pos()), Message: f.message})
		}
	}
	links := c.links()
	for changed := true; changed; { // ends, because chains only get shorter
		changed = false
		for _, l := range links {
			for _, h := range c.hazardsOf(l.use, own) {
				changed = add(l.user, h) || changed
			}
		}
	}
	for obj, hazards := range own {
		if obj.Exported() {
			c.pass.ExportObjectFact(obj, &hazardsFact{c.module, hazards})
		}
	}
}

type link struct {
	user types.Object
	use  use
}

func (c *checker) links() []link {
	var links []link
	for _, u := range c.uses {
		for _, user := range c.declaredAround(u.pos) {
			links = append(links, link{user, u})
		}
	}
	for _, s := range c.setups {
		for _, writer := range c.declaredAround(s.pos) {
			if s.variable.Pkg() == c.pass.Pkg {
				links = append(links, link{s.variable, use{obj: writer, atInit: true}})
			}
		}
	}
	return links
}

// declaredAround returns the function or package variables whose declaration holds pos.
func (c *checker) declaredAround(pos token.Pos) []types.Object {
	var names []*ast.Ident
	switch decl := holding(c.fileAt(pos).Decls, pos).(type) {
	case *ast.FuncDecl:
		names = []*ast.Ident{decl.Name}
	case *ast.GenDecl:
		if spec, ok := holding(decl.Specs, pos).(*ast.ValueSpec); ok {
			names = spec.Names
			if i := slices.Index(spec.Values, holding(spec.Values, pos)); i >= 0 && len(spec.Values) == len(names) {
				names = names[i : i+1]
			}
		}
	}
	var objects []types.Object
	for _, name := range names {
		if obj := c.info.Defs[name]; obj != nil {
			objects = append(objects, obj)
		}
	}
	return objects
}
