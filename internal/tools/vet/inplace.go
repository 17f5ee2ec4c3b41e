package vet

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

const rootPackage = "github.com/rollback/rollback"

// fieldRule is what a tag or RegisterField says of a field.
type fieldRule uint8

const (
	saved     fieldRule = iota
	unchecked           // rolled back, but not compared
	local               // neither
)

// registeredRules reads this package's calls of RegisterField and RegisterFieldOf.
func (c *checker) registeredRules() map[*types.Var]fieldRule {
	rules := map[*types.Var]fieldRule{}
	for cur := range c.root.Preorder((*ast.CallExpr)(nil)) {
		call := cur.Node().(*ast.CallExpr)
		owner := c.registeredType(call)
		if owner == nil {
			continue
		}
		path, rule := c.info.Types[call.Args[len(call.Args)-2]].Value, types.ExprString(call.Args[len(call.Args)-1])
		if path == nil {
			continue
		}
		switch field := fieldAt(owner, constant.StringVal(path)); {
		case field == nil:
		case strings.HasSuffix(rule, "FieldUnchecked"):
			rules[field] = unchecked
		case strings.HasSuffix(rule, "FieldLocal"):
			rules[field] = local
		}
	}
	return rules
}

// registeredType returns the type whose field a call gives a rule, or nil.
func (c *checker) registeredType(call *ast.CallExpr) types.Type {
	switch name := c.calleeName(call); {
	case name == rootPackage+".RegisterFieldOf" && len(call.Args) == 3:
		return c.info.TypeOf(call.Args[0])
	case name == rootPackage+".RegisterField" && len(call.Args) == 2:
		if instance, ok := call.Fun.(*ast.IndexExpr); ok {
			return c.info.TypeOf(instance.Index)
		}
	}
	return nil
}

// fieldAt follows a dotted path through pointers and elements. It returns nil if there is no such field.
func fieldAt(t types.Type, path string) (field *types.Var) {
	for name := range strings.SplitSeq(path, ".") {
		for range maxAliasDepth {
			if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
				t = container.Elem()
			}
		}
		fields, ok := t.Underlying().(*types.Struct)
		if !ok {
			return nil
		}
		i := slices.IndexFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return f.Name() == name })
		if i < 0 {
			return nil
		}
		field, t = fields.Field(i).Origin(), fields.Field(i).Type()
	}
	return field
}

// ruleAlong returns the laxest rule of the fields that e goes through.
func (c *checker) ruleAlong(e ast.Expr) (rule fieldRule) {
	for ; e != nil; e, _ = c.container(e) {
		sel, ok := ast.Unparen(e).(*ast.SelectorExpr)
		if !ok || c.info.Selections[sel] == nil || c.info.Selections[sel].Kind() != types.FieldVal {
			continue
		}
		t := c.info.Selections[sel].Recv()
		for _, i := range c.info.Selections[sel].Index() {
			if fields, ok := deref(t).Underlying().(*types.Struct); ok {
				rule, t = max(rule, c.ruleOf(fields, i)), fields.Field(i).Type()
			}
		}
	}
	return rule
}

func (c *checker) ruleOf(fields *types.Struct, i int) fieldRule {
	switch reflect.StructTag(fields.Tag(i)).Get("rollback") {
	case "unchecked":
		return unchecked
	case "-":
		return local
	}
	return c.rules[fields.Field(i).Origin()]
}

// inPlaceFact lists what is wrong only if the state is saved in place, in the
// marked packages that a package is or imports.
type inPlaceFact struct{ Problems []string }

func (*inPlaceFact) AFact() {}

// checkInPlace reports such problems where a game turns the mode on, which is
// usually in a package that imports the simulation.
func (c *checker) checkInPlace() {
	problems := c.sharedPools()
	for _, imported := range c.pass.Pkg.Imports() {
		var fact inPlaceFact
		if c.pass.ImportPackageFact(imported, &fact) {
			problems = append(problems, fact.Problems...)
		}
	}
	slices.Sort(problems)
	problems = slices.Compact(problems)
	if len(problems) == 0 {
		return
	}
	c.pass.ExportPackageFact(&inPlaceFact{problems})
	for cur := range inspector.New(c.pass.Files).Root().Preorder((*ast.CallExpr)(nil)) {
		if call := cur.Node().(*ast.CallExpr); c.savesInPlace(call) && !c.silenced(call.Rparen) {
			for _, problem := range problems {
				c.pass.Report(analysis.Diagnostic{Pos: call.Rparen, Category: string(inPlace), Message: problem, URL: c.pass.Analyzer.URL})
			}
		}
	}
}

func (c *checker) savesInPlace(call *ast.CallExpr) bool {
	if c.calleeName(call) != rootPackage+".SessionBuilder.WithSaveInPlace" {
		return false
	}
	on := c.info.Types[call.Args[0]].Value
	return on == nil || constant.BoolVal(on)
}

// sharedPools finds objects that go to a package-level sync.Pool, other than
// scratch space that the same function took from it.
func (c *checker) sharedPools() (problems []string) {
	for cur := range c.root.Preorder((*ast.CallExpr)(nil)) {
		call := cur.Node().(*ast.CallExpr)
		if !c.marked || c.calleeName(call) != "sync.Pool.Put" || c.silenced(call.Pos()) {
			continue
		}
		args := c.arguments(call)
		if pool := c.base(args[0]); isGlobal(pool) && !c.isBorrowed(args[1]) {
			problems = append(problems, fmt.Sprintf("at %s: a load in place brings %s back to life while package variable %s can still hand it out; move the pool into the state",
				c.site(call.Pos()), types.ExprString(args[1]), pool.Name()))
		}
	}
	return problems
}

func (c *checker) isBorrowed(e ast.Expr) bool {
	taken, ok := c.bindings.first[c.variable(e)].(*ast.TypeAssertExpr)
	return ok && c.calleeName(taken.X) == "sync.Pool.Get"
}
