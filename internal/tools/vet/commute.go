package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// mapLoop proves that the passes of a loop over a map commute. Each variable or
// field that the body writes must be written in one way that commutes with
// itself, and must not be read, except where a pass reads its own entry.
type mapLoop struct {
	*checker
	cur        inspector.Cursor // the loop, or the call that loops
	loop       ast.Node         // what declares the variables of one pass: the loop, or the callback
	body       inspector.Cursor
	ranged     ast.Expr
	key, value *types.Var

	effects   map[*types.Var]effect
	written   map[ast.Node]bool // the mentions that those writes account for
	helpers   bool              // it calls functions that change nothing, but may read anything
	nested    int               // how many loops and switches a break would leave first
	lastBreak ast.Stmt
	exits     []string // each early way out, with the constants that it returns
}

// effect is a way to write. Two writes with the same effect commute.
type effect string

const (
	ownEntry effect = "own entry" // m[key], or a field of what the value points to
	sum      effect = "sum"
	gather   effect = "gather" // into a slice that is then sorted
)

// anyOrderWillDo reports whether the loop at cur ends the same in every order.
// The key, which differs in every pass, and the value may be nil.
func (c *checker) anyOrderWillDo(cur inspector.Cursor, key, value ast.Expr) bool {
	loop := cur.Node().(*ast.RangeStmt)
	l := c.newMapLoop(cur, cur.Child(loop.Body), loop.X, c.variable(key), c.variable(value))
	if l.key == nil && l.value == nil && !is[*ast.SelectorExpr](key) && !is[*ast.SelectorExpr](value) {
		return true // every pass is the same
	}
	if c.bindings.changed[l.key] {
		l.key = nil
	}
	return loop.Tok == token.DEFINE && l.visit(loop.Body) && l.exitsAgree() && !l.readsWhatItWrites()
}

// callbackCommutes is anyOrderWillDo for a call that gives a map's entries to the
// function fn. If the call may stop early, fn must change nothing.
func (c *checker) callbackCommutes(call, fn inspector.Cursor, mayStop bool) bool {
	params := slices.Collect(c.signature(fn.Node()).Params().Variables())
	if len(params) != 2 {
		return true
	}
	l := c.newMapLoop(call, bodyOf(fn), call.Node().(*ast.CallExpr).Args[0], params[0], params[1])
	if mayStop || c.bindings.changed[l.key] {
		l.key = nil
	}
	if m := l.named(l.ranged); m != nil && !mayStop {
		l.effects[m] = ownEntry // the deletion
	}
	return l.visit(l.body.Node().(ast.Stmt)) && (!mayStop || len(l.effects) == 0) && !l.readsWhatItWrites()
}

func (c *checker) newMapLoop(cur, body inspector.Cursor, ranged ast.Expr, key, value *types.Var) *mapLoop {
	return &mapLoop{
		checker: c, cur: cur, loop: body.Parent().Node(), body: body, ranged: ranged, key: key, value: value,
		effects: map[*types.Var]effect{}, written: map[ast.Node]bool{},
	}
}

// visit notes what a statement writes, and reports whether it commutes so far.
func (l *mapLoop) visit(stmt ast.Stmt) bool {
	switch s := stmt.(type) {
	case nil:
		return true
	case *ast.BlockStmt:
		return l.visitAll(s.List)
	case *ast.IfStmt:
		return l.visit(s.Init) && (l.visitExtreme(s) || l.visitReads(s.Cond) && l.visit(s.Body) && l.visit(s.Else))
	case *ast.RangeStmt:
		t := l.info.TypeOf(s.X)
		return s.Tok != token.ASSIGN && !isA[*types.Chan](t) && !isA[*types.Signature](t) && l.visitReads(s.X) && l.visitInner(s.Body)
	case *ast.ForStmt:
		return l.visit(s.Init) && l.visitReads(s.Cond) && l.visit(s.Post) && l.visitInner(s.Body)
	case *ast.DeclStmt:
		return l.visitRead(s)
	case *ast.SwitchStmt:
		return l.visit(s.Init) && l.visitReads(s.Tag) && l.visitInner(s.Body)
	case *ast.CaseClause:
		return l.visitReads(s.List...) && l.visitAll(s.Body)
	case *ast.IncDecStmt:
		return l.visitReads(s.X) && l.write(s.X, l.integerEffect(s.X, sum))
	case *ast.AssignStmt:
		return l.visitAssignment(s)
	case *ast.ExprStmt:
		call, _ := s.X.(*ast.CallExpr)
		return l.calleeName(s.X) == "panic" ||
			l.calleeName(s.X) == "delete" && l.visitReads(call.Args...) && l.isKey(call.Args[1]) && l.record(call.Args[0], ownEntry)
	case *ast.BranchStmt:
		if s.Tok == token.BREAK && l.nested == 0 {
			l.exits, l.lastBreak = append(l.exits, "break"), s
		}
		return s.Label == nil
	case *ast.ReturnStmt:
		if !is[*ast.RangeStmt](l.loop) {
			return l.visitReads(s.Results...) // it ends only this pass
		}
		exit := "return"
		for _, result := range s.Results {
			exit += " " + types.ExprString(result)
		}
		l.exits = append(l.exits, exit)
		return !slices.ContainsFunc(s.Results, func(e ast.Expr) bool { return !l.fixed(e) })
	}
	return false
}

func (l *mapLoop) visitInner(body *ast.BlockStmt) bool {
	l.nested++
	defer func() { l.nested-- }()
	return l.visit(body)
}

func (l *mapLoop) visitAll(list []ast.Stmt) bool {
	return !slices.ContainsFunc(list, func(s ast.Stmt) bool { return !l.visit(s) })
}

// exitsAgree allows a search to stop early, if all that it does is set a flag.
func (l *mapLoop) exitsAgree() bool {
	if len(l.exits) == 0 {
		return true
	}
	if len(l.effects) == 0 {
		return len(slices.Compact(l.exits)) == 1
	}
	// The one write must be followed at once by the one exit.
	if len(l.written) != 1 || len(l.exits) != 1 {
		return false
	}
	for cur := range l.cur.Preorder((*ast.AssignStmt)(nil)) {
		assign := cur.Node().(*ast.AssignStmt)
		if next, ok := cur.NextSibling(); ok && l.written[assign.Lhs[0]] && assign.Tok == token.ASSIGN && l.fixed(assign.Rhs[0]) {
			return next.Node() == l.lastBreak
		}
	}
	return false
}

func (l *mapLoop) visitAssignment(s *ast.AssignStmt) bool {
	if !l.visitReads(s.Lhs...) {
		return false
	}
	if s.Tok == token.DEFINE {
		return l.visitReads(s.Rhs...)
	}
	lhs, rhs := s.Lhs[0], s.Rhs[0]
	if len(s.Lhs) != 1 || !l.visitReads(rhs) && !l.extends(s) {
		return false
	}
	switch s.Tok {
	case token.ADD_ASSIGN, token.SUB_ASSIGN:
		return l.write(lhs, l.integerEffect(lhs, sum))
	case token.MUL_ASSIGN, token.OR_ASSIGN, token.AND_ASSIGN, token.XOR_ASSIGN, token.AND_NOT_ASSIGN:
		return l.write(lhs, l.integerEffect(lhs, effect(s.Tok.String())))
	case token.ASSIGN:
		return l.visitSet(s)
	}
	return l.write(lhs, "")
}

func (l *mapLoop) visitSet(s *ast.AssignStmt) bool {
	lhs, rhs := s.Lhs[0], s.Rhs[0]
	call, _ := rhs.(*ast.CallExpr)
	switch name := l.calleeName(rhs); {
	case l.extends(s):
		l.written[call.Args[0]] = true
		return l.visitReads(call.Args...) && (l.isOwn(lhs) && l.write(lhs, "") || l.sortedNext(l.cur, lhs) && l.write(lhs, gather))
	case name == "min" || name == "max":
		if i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return sameText(arg, lhs) }); i >= 0 {
			l.written[call.Args[i]] = true
			return l.write(lhs, effect(name))
		}
	case l.fixed(rhs):
		return l.write(lhs, effect("set to "+types.ExprString(rhs)))
	}
	return l.visitFill(s) || l.write(lhs, "")
}

// visitFill recognises "keys[i] = key; i++" for a slice that is then sorted.
func (l *mapLoop) visitFill(s *ast.AssignStmt) bool {
	slot, ok := s.Lhs[0].(*ast.IndexExpr)
	body := l.body.Node().(*ast.BlockStmt).List
	if !ok || len(body) != 2 || body[0] != s {
		return false
	}
	step, ok := body[1].(*ast.IncDecStmt)
	if !ok || !sameText(step.X, slot.Index) || !l.sortedNext(l.cur, slot.X) {
		return false
	}
	l.written[slot.Index] = true
	return l.record(slot.X, gather)
}

// visitExtreme recognises "if x > best { best = x }" and its mirror images.
func (l *mapLoop) visitExtreme(s *ast.IfStmt) bool {
	cond, ok := s.Cond.(*ast.BinaryExpr)
	if !ok || s.Else != nil || len(s.Body.List) != 1 || !l.visitReads(cond) {
		return false
	}
	set, ok := s.Body.List[0].(*ast.AssignStmt)
	if !ok || set.Tok != token.ASSIGN || len(set.Lhs) != 1 || !oneOf(cond.Op.String(), "< <= > >=") {
		return false
	}
	x, best, greater := cond.X, cond.Y, cond.Op == token.GTR || cond.Op == token.GEQ
	if sameText(x, set.Lhs[0]) {
		x, best, greater = best, x, !greater
	}
	if !sameText(best, set.Lhs[0]) || !sameText(x, set.Rhs[0]) {
		return false
	}
	l.written[best] = true
	if greater {
		return l.write(set.Lhs[0], "max")
	}
	return l.write(set.Lhs[0], "min")
}

func sameText(a, b ast.Expr) bool { return types.ExprString(a) == types.ExprString(b) }

// integerEffect returns e unless the target is a float or a string, whose sums
// depend on the order.
func (l *mapLoop) integerEffect(target ast.Expr, e effect) effect {
	if isBasic(l.info.TypeOf(target), types.IsFloat|types.IsComplex|types.IsString) {
		return ""
	}
	return e
}

// write reports whether writing target with that effect, which is empty if it
// does not commute, is safe.
func (l *mapLoop) write(target ast.Expr, e effect) bool {
	if v := l.holder(target); v != nil && within(v.Pos(), l.loop) {
		return true
	}
	if l.isOwn(target) {
		e = ownEntry
	}
	return e != "" && l.record(target, e)
}

func (l *mapLoop) record(target ast.Expr, e effect) bool {
	v := l.named(target)
	// A local may be another name for anything.
	if old, ok := l.effects[v]; v == nil || ok && old != e || within(v.Pos(), l.loop) {
		return false
	}
	l.effects[v], l.written[target] = e, true
	return true
}

func (l *mapLoop) isKey(e ast.Expr) bool { return l.key != nil && l.variable(e) == l.key }

// isOwn reports whether e is, or is a direct part of, what only this pass reaches.
func (l *mapLoop) isOwn(e ast.Expr) bool {
	if index, ok := ast.Unparen(e).(*ast.IndexExpr); ok && l.isKey(index.Index) {
		return true
	}
	x, indirect := l.container(e)
	if indirect {
		return l.value != nil && l.variable(x) == l.value && !l.bindings.changed[l.value]
	}
	return x != nil && l.isOwn(x)
}

func (l *mapLoop) readsWhatItWrites() bool {
	for v := range l.effects {
		if l.helpers && (is[*ast.RangeStmt](l.loop) || v != l.named(l.ranged)) && v.Kind() != types.LocalVar && v.Kind() != types.ResultVar {
			return true
		}
	}
	ranged := l.ranged
	if call, ok := ranged.(*ast.CallExpr); ok && len(call.Args) == 1 {
		ranged = call.Args[0]
	}
	if e, ok := l.effects[l.named(ranged)]; ok && e != ownEntry {
		return true
	}
	for cur := range l.body.Preorder((*ast.Ident)(nil)) {
		e, ok := l.effects[l.named(cur.Node().(*ast.Ident))]
		if ok && !l.accountedFor(cur, e) {
			return true
		}
	}
	return false
}

// accountedFor looks at the ever longer expressions that a mention starts or ends.
func (l *mapLoop) accountedFor(cur inspector.Cursor, e effect) bool {
	v := l.named(cur.Node().(ast.Expr))
	for ; ; cur = cur.Parent() {
		expr, ok := cur.Node().(ast.Expr)
		if !ok || l.named(expr) != v {
			return false
		}
		if l.written[expr] || e == ownEntry && l.isOwn(expr) {
			return true
		}
	}
}

// fixed reports whether e is the same in every pass: a constant, nil or T{}.
func (l *mapLoop) fixed(e ast.Expr) bool {
	lit, ok := e.(*ast.CompositeLit)
	return ok && len(lit.Elts) == 0 || l.info.Types[e].Value != nil || l.info.Types[e].IsNil()
}
