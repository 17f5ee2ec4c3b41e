// Package vet finds code that can give different results on two peers.
//
// Every package outside the standard library goes through the same checks. One
// that is marked deterministic reports what they find. Any other keeps it as
// facts, which surface where a marked package of the same module uses the code.
package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

// Analyzer is the check that rollbackvet runs.
var Analyzer = &analysis.Analyzer{
	Name: "rollbackvet",
	Doc: `find nondeterminism in a game's simulation

It checks packages with a //rollback:deterministic comment, and what they use
in other packages of their module, for map order and sorts that keep it, the
clock and the time zone, unseeded randomness, goroutines and select, state in
package variables and in closures, and arithmetic that differs between
architectures: multiply-adds that the compiler may fuse, math functions, floats
that an integer cannot hold, and ints beyond 32 bits. Test files are not checked.

"//rollback:ignore <reason>" silences the line that it ends, the line below it,
or the function that it documents.`,
	URL:       "https://github.com/rollback/rollback/blob/main/docs/vet.md",
	Run:       run,
	FactTypes: []analysis.Fact{new(hazardsFact), new(mutatesFact), new(flowFact), new(keepsFact), new(inPlaceFact)},
}

// checker holds the analysis of one package.
type checker struct {
	pass   *analysis.Pass
	info   *types.Info
	root   inspector.Cursor // all files but tests
	module string
	directives

	funcs    map[*types.Func]inspector.Cursor
	mentions map[types.Object][]inspector.Cursor
	bindings bindings
	initOnly map[*types.Func]bool
	readOnly map[*types.Func]bool
	mutates  map[*types.Func]*mutatesFact
	flows    map[ast.Node]*flowFact
	keeps    map[*types.Func]*keepsFact
	rules    map[*types.Var]fieldRule // from RegisterField

	findings []finding
	uses     []use
	setups   []setup
}

func run(pass *analysis.Pass) (any, error) {
	var files []*ast.File
	for _, file := range pass.Files {
		if !strings.HasSuffix(pass.Fset.File(file.Pos()).Name(), "_test.go") {
			files = append(files, file)
		}
	}
	c := &checker{pass: pass, info: pass.TypesInfo}
	if pass.Module != nil {
		c.module = pass.Module.Path
	}
	c.directives = readDirectives(pass, files)
	if c.module == "" && !c.marked {
		return nil, nil // the standard library, which stdlib.go describes
	}
	c.root = inspector.New(files).Root()
	c.index()

	c.checkUses()
	c.checkStatements()
	c.checkWrites()
	c.checkFusing()
	c.checkFixedOperators()
	c.checkClosures()
	c.checkConversions()
	c.checkWidths()
	c.checkInPlace()
	if c.marked {
		c.report()
	} else {
		c.exportHazards()
	}
	return nil, nil
}

func (c *checker) index() {
	c.funcs = map[*types.Func]inspector.Cursor{}
	c.mentions = map[types.Object][]inspector.Cursor{}
	c.initOnly = map[*types.Func]bool{}
	c.readOnly = map[*types.Func]bool{}
	c.mutates = map[*types.Func]*mutatesFact{}
	c.flows = map[ast.Node]*flowFact{}
	c.keeps = map[*types.Func]*keepsFact{}
	for cur := range c.root.Preorder((*ast.FuncDecl)(nil), (*ast.Ident)(nil)) {
		switch n := cur.Node().(type) {
		case *ast.FuncDecl:
			if fn, ok := c.info.Defs[n.Name].(*types.Func); ok && n.Body != nil {
				c.funcs[fn] = cur
			}
		case *ast.Ident:
			if obj := c.info.Uses[n]; obj != nil {
				c.mentions[obj] = append(c.mentions[obj], cur)
			}
		}
	}
	c.bindings = c.findBindings()
	c.rules = c.registeredRules()
}

func (c *checker) checkStatements() {
	for cur := range c.root.Preorder((*ast.GoStmt)(nil), (*ast.SelectStmt)(nil), (*ast.RangeStmt)(nil), (*ast.CallExpr)(nil)) {
		switch n := cur.Node().(type) {
		case *ast.CallExpr:
			c.checkMapCallback(cur, n)
		case *ast.GoStmt:
			c.found(scheduling, n, "a goroutine "+whyGoroutine)
		case *ast.SelectStmt:
			c.found(scheduling, n, "select chooses by timing and by chance; pass what it waits for as an input")
		case *ast.RangeStmt:
			c.checkMapRange(cur, n)
		}
	}
}

// site names a line in a way that means something in another package.
func (c *checker) site(pos token.Pos) string {
	p := c.pass.Fset.Position(pos)
	return fmt.Sprintf("%s:%d", path.Join(path.Base(c.pass.Pkg.Path()), filepath.Base(p.Filename)), p.Line)
}
