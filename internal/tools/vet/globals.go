package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// mutatesFact lists the parameters, receiver first, that a function writes through.
type mutatesFact struct {
	Module string
	Marked bool
	Params []int
}

func (*mutatesFact) AFact() {}

// write is a change to a package variable, or to what a parameter points to.
type write struct {
	at    inspector.Cursor
	owner *types.Var
	by    *types.Func // nil unless a call makes it
}

func (c *checker) checkWrites() {
	for cur := range c.root.Preorder((*ast.FuncDecl)(nil)) {
		fn, _ := c.info.Defs[cur.Node().(*ast.FuncDecl).Name].(*types.Func)
		if fn != nil && fn.Exported() && len(c.mutatedBy(fn)) > 0 {
			c.pass.ExportObjectFact(fn, c.mutates[fn])
		}
	}
	for w := range c.writes(c.root) {
		if !isGlobal(w.owner) {
			continue
		}
		if c.runsAtInit(w.at) {
			c.setups = append(c.setups, setup{w.at.Node().Pos(), w.owner})
			continue
		}
		name, what := w.owner.Name(), "write to"
		if w.owner.Pkg() != c.pass.Pkg {
			name = displayName(w.owner)
		}
		if w.by != nil {
			what = displayName(w.by) + " changes"
		}
		c.found(global, w.at.Node(), fmt.Sprintf("%s package variable %s, which a rollback does not restore; move it into the state", what, name))
	}
}

// writes yields the writes under root that are not silenced.
func (c *checker) writes(root inspector.Cursor) iter.Seq[write] {
	return func(yield func(write) bool) {
		for cur := range root.Preorder((*ast.AssignStmt)(nil), (*ast.IncDecStmt)(nil), (*ast.RangeStmt)(nil), (*ast.CallExpr)(nil)) {
			owners, by := c.ownersWritten(cur.Node())
			for _, owner := range owners {
				if owner != nil && !c.silenced(cur.Node().Pos()) && !yield(write{cur, owner, by}) {
					return
				}
			}
		}
	}
}

// assignedBy returns what a statement assigns to.
func assignedBy(n ast.Node) []ast.Expr {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.RangeStmt:
		if n.Tok == token.ASSIGN {
			return []ast.Expr{n.Key, n.Value}
		}
	}
	return nil
}

func (c *checker) ownersWritten(n ast.Node) (owners []*types.Var, by *types.Func) {
	if call, ok := n.(*ast.CallExpr); ok {
		return c.ownersWrittenByCall(call), c.callee(call)
	}
	for _, target := range assignedBy(n) {
		owners = append(owners, c.owner(target, maxAliasDepth))
	}
	return owners, nil
}

// changedArguments returns the arguments, receiver first, that a call writes through.
func (c *checker) changedArguments(call *ast.CallExpr) []int {
	if changesFirstArgument(c.calleeName(call)) {
		return []int{0}
	}
	return c.mutatedBy(c.callee(call))
}

func (c *checker) ownersWrittenByCall(call *ast.CallExpr) (owners []*types.Var) {
	fn, args := c.callee(call), c.arguments(call)
	for _, i := range c.changedArguments(call) {
		if i >= len(args) {
			continue
		}
		sel, method := c.methodOf(call)
		if i == 0 && method != nil && isA[*types.Pointer](fn.Signature().Recv().Type()) {
			owners = append(owners, c.owner(sel, maxAliasDepth)) // the call may take the address itself
		} else {
			owners = append(owners, c.targetOwner(args[i], maxAliasDepth))
		}
	}
	return owners
}

// mutatedBy returns the parameters that fn writes through. It knows nothing of
// other modules, whose caches and counters are their own business, except for
// their deterministic packages.
func (c *checker) mutatedBy(fn *types.Func) []int {
	if fn == nil || fn.Pkg() == nil {
		return nil
	}
	if fact, ok := c.mutates[fn]; ok {
		return fact.Params
	}
	fact := &mutatesFact{Module: c.module, Marked: c.marked}
	c.mutates[fn] = fact
	if decl, ok := c.funcs[fn]; ok {
		params := parameters(fn.Signature())
		for w := range c.writes(decl) {
			if i := slices.Index(params, w.owner); i >= 0 && !slices.Contains(fact.Params, i) && !c.runsOnce(w.at) {
				fact.Params = append(fact.Params, i)
			}
		}
	} else if c.pass.ImportObjectFact(fn, fact) && fact.Module != c.module && !fact.Marked {
		fact.Params = nil
	}
	return fact.Params
}

// runsOnce reports whether cur is in a function literal that package sync runs once.
func (c *checker) runsOnce(cur inspector.Cursor) bool {
	for lit := range cur.Enclosing((*ast.FuncLit)(nil)) {
		return c.passedToOnce(lit)
	}
	return false
}

func (c *checker) passedToOnce(cur inspector.Cursor) bool {
	return oneOf(c.calleeName(cur.Parent().Node()), "sync.Once.Do sync.OnceFunc sync.OnceValue sync.OnceValues")
}

// runsAtInit reports whether cur runs only to set the program up: in an
// initializer, an init function or a sync.Once, or in what only they call.
func (c *checker) runsAtInit(cur inspector.Cursor) bool {
	for fn := range cur.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		if decl, ok := fn.Node().(*ast.FuncDecl); ok {
			obj, _ := c.info.Defs[decl.Name].(*types.Func)
			return obj != nil && c.onlyCalledAtInit(obj)
		}
		if c.passedToOnce(fn) {
			return true
		}
		if !c.calledInPlace(fn) {
			return false
		}
	}
	return true
}

// calledInPlace reports whether a function literal cannot outlive the function round it.
func (c *checker) calledInPlace(lit inspector.Cursor) bool {
	if _, called := callOf(lit); called {
		return true
	}
	v := c.assignedTo(lit)
	return v != nil && !isGlobal(v) && !slices.ContainsFunc(c.mentions[v], func(m inspector.Cursor) bool {
		_, called := callOf(m)
		return !called
	})
}

func (c *checker) onlyCalledAtInit(fn *types.Func) bool {
	if only, ok := c.initOnly[fn]; ok {
		return only
	}
	if fn.Name() == "init" && fn.Signature().Recv() == nil {
		return true
	}
	c.initOnly[fn] = false // while a cycle of calls is followed
	c.initOnly[fn] = !fn.Exported() && len(c.mentions[fn]) > 0 && !slices.ContainsFunc(c.mentions[fn], func(m inspector.Cursor) bool {
		_, called := callOf(m)
		if within(m.Node().Pos(), c.funcs[fn].Node()) {
			return !called
		}
		return !c.passedToOnce(m) && (!called || !c.runsAtInit(m))
	})
	return c.initOnly[fn]
}

// assignment returns what the expression at cur is assigned to, or nil.
func assignment(cur inspector.Cursor) ast.Expr {
	e, _ := cur.Node().(ast.Expr)
	switch parent := cur.Parent().Node().(type) {
	case *ast.AssignStmt:
		if i := slices.Index(parent.Rhs, e); i >= 0 {
			return parent.Lhs[i]
		}
	case *ast.ValueSpec:
		if i := slices.Index(parent.Values, e); i >= 0 {
			return parent.Names[i]
		}
	}
	return nil
}

func (c *checker) assignedTo(cur inspector.Cursor) *types.Var { return c.variable(assignment(cur)) }
