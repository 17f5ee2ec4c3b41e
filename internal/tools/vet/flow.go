package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// flowFact says what a function does with floats. Once it is inlined, the
// compiler fuses across its boundary, and with a profile even a large one is.
type flowFact struct {
	Results []floats
	Stores  []store
	Adds    []addition
}

func (*flowFact) AFact() {}

// store is what a function leaves where a pointer parameter points.
type store struct {
	Param int
	Value floats
}

// addition says that a float of a parameter is added to something.
type addition struct {
	Operand source
	Site    string
}

// flow follows unrounded products through one function, statement by statement.
// It does not go round loops: the compiler never fuses with an earlier pass.
type flow struct {
	*checker
	sig      *types.Signature
	fact     *flowFact
	now      frame
	jumped   frame // at the break and continue statements of the current loop
	returned frame
}

func (c *checker) checkFusing() {
	for file := range c.root.Children() {
		for _, decl := range file.Node().(*ast.File).Decls {
			switch decl := decl.(type) {
			case *ast.GenDecl:
				(&flow{checker: c, fact: &flowFact{}, now: frame{}}).declare(decl)
			case *ast.FuncDecl:
				fn, ok := c.info.Defs[decl.Name].(*types.Func)
				if !ok {
					continue
				}
				if fact := c.flowOf(fn); fact != nil && fn.Exported() && len(fact.Results)+len(fact.Stores)+len(fact.Adds) > 0 {
					c.pass.ExportObjectFact(fn, fact)
				}
			}
		}
	}
}

// flowOf returns nil if nothing is known of fn, or if it is never inlined.
func (c *checker) flowOf(fn *types.Func) *flowFact {
	cur, ok := c.funcs[fn]
	if !ok {
		if fact := new(flowFact); fn != nil && fn.Pkg() != nil && c.pass.ImportObjectFact(fn, fact) {
			return fact
		}
		return nil
	}
	decl := cur.Node().(*ast.FuncDecl)
	fact := c.follow(decl, decl.Body, frame{})
	if decl.Doc != nil && slices.ContainsFunc(decl.Doc.List, func(c *ast.Comment) bool { return c.Text == "//go:noinline" }) {
		return nil
	}
	return fact
}

// follow checks a function once, starting from the variables that it captures.
func (c *checker) follow(fn ast.Node, body *ast.BlockStmt, captured frame) *flowFact {
	if fact, ok := c.flows[fn]; ok {
		return fact
	}
	c.flows[fn] = nil // for a recursive call
	f := &flow{checker: c, sig: c.signature(fn), fact: &flowFact{}, now: captured}
	params := parameters(f.sig)
	for i, p := range params {
		f.now[p] = parameterFloats(i, p.Type())
	}
	start := maps.Clone(f.now)
	f.stmt(body)
	end := f.returned.merge(f.now)
	for i, p := range params {
		if end != nil && isA[*types.Pointer](p.Type()) && !c.bindings.changed[p] {
			if value := end[p].without(hasVariableIndex); !slices.Equal(value, start[p]) {
				f.fact.Stores = append(f.fact.Stores, store{i, value})
			}
		}
	}
	c.flows[fn] = f.fact
	return f.fact
}

func hasVariableIndex(s strand) bool { return strings.Contains(s.Path, variableIndex) }

func (f *flow) stmt(stmt ast.Stmt) {
	if f.now == nil {
		f.now = frame{} // dead code, or the target of a goto
	}
	switch s := stmt.(type) {
	case *ast.BlockStmt:
		f.stmts(s.List)
	case *ast.LabeledStmt:
		f.now = f.now.merge(f.jumped)
		f.stmt(s.Stmt)
	case *ast.DeclStmt:
		f.declare(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		f.assignStmt(s)
	case *ast.IncDecStmt:
		f.add(s, operand{s.X, f.expr(s.X)})
		f.set(s.X, nil)
	case *ast.ReturnStmt:
		f.returnStmt(s)
	case *ast.BranchStmt:
		if s.Tok != token.FALLTHROUGH {
			f.jumped, f.now = f.jumped.merge(f.now), nil
		}
	case *ast.IfStmt:
		f.stmt(s.Init)
		f.expr(s.Cond)
		before := maps.Clone(f.now)
		f.stmt(s.Body)
		then := f.now
		f.now = before
		f.stmt(s.Else)
		f.now = f.now.merge(then)
	case *ast.ForStmt:
		f.stmt(s.Init)
		f.expr(s.Cond)
		f.loop(s.Body, s.Post)
	case *ast.RangeStmt:
		f.expr(s.X)
		f.set(s.Key, nil)
		f.set(s.Value, nil)
		f.loop(s.Body, nil)
	case *ast.SwitchStmt:
		f.stmt(s.Init)
		f.expr(s.Tag)
		f.clauses(s.Body)
	case *ast.TypeSwitchStmt:
		f.stmt(s.Init)
		f.stmt(s.Assign)
		f.clauses(s.Body)
	case *ast.SelectStmt:
		f.clauses(s.Body)
	case nil:
	default:
		f.children(s)
	}
}

func (f *flow) stmts(list []ast.Stmt) {
	for _, s := range list {
		f.stmt(s)
	}
}

func (f *flow) loop(body *ast.BlockStmt, post ast.Stmt) {
	skipped, outerJumps := maps.Clone(f.now), f.jumped
	f.jumped = nil
	f.stmt(body)
	f.now = f.now.merge(f.jumped)
	f.stmt(post)
	f.now, f.jumped = f.now.merge(skipped), outerJumps
}

func (f *flow) clauses(body *ast.BlockStmt) {
	before, outerJumps := f.now, f.jumped
	var after, fallen frame
	exhaustive := false
	f.jumped = nil
	for _, clause := range body.List {
		f.now, fallen = before.merge(fallen), nil
		switch clause := clause.(type) {
		case *ast.CaseClause:
			exhaustive = exhaustive || clause.List == nil
			f.exprs(clause.List)
			f.stmts(clause.Body)
			if n := len(clause.Body); n > 0 && is[*ast.BranchStmt](clause.Body[n-1]) {
				fallen = f.now // nil after any branch but fallthrough
			}
		case *ast.CommClause:
			f.stmt(clause.Comm)
			f.stmts(clause.Body)
		}
		after = after.merge(f.now)
	}
	if !exhaustive {
		after = after.merge(before)
	}
	f.now, f.jumped = after.merge(f.jumped), outerJumps.merge(f.jumped)
}

func (f *flow) declare(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		if spec, ok := spec.(*ast.ValueSpec); ok && decl.Tok == token.VAR {
			values := f.exprs(spec.Values)
			for i, name := range spec.Names {
				f.set(name, nth(values, i))
			}
		}
	}
}

func (f *flow) assignStmt(s *ast.AssignStmt) {
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		// Each operator and its assigning form are equally far apart.
		f.set(s.Lhs[0], f.arithmetic(s, s.Tok-token.ADD_ASSIGN+token.ADD, s.Lhs[0], s.Rhs[0]))
		return
	}
	f.exprs(s.Lhs)
	values := f.exprs(s.Rhs)
	for i, lhs := range s.Lhs {
		f.set(lhs, nth(values, i))
	}
}

func (f *flow) returnStmt(s *ast.ReturnStmt) {
	values := f.exprs(s.Results)
	for i := range f.sig.Results().Len() {
		value := nth(values, i)
		if len(s.Results) == 0 {
			value = f.now[f.sig.Results().At(i)]
		}
		value = value.without(hasVariableIndex)
		if len(value) > 0 {
			if f.fact.Results == nil {
				f.fact.Results = make([]floats, f.sig.Results().Len())
			}
			f.fact.Results[i] = f.fact.Results[i].union(value)
		}
	}
	f.returned, f.now = f.returned.merge(f.now), nil
}

func nth(values []floats, i int) floats {
	if i < len(values) {
		return values[i]
	}
	return nil
}
