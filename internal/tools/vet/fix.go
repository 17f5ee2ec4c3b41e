package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"slices"
	"strconv"

	"golang.org/x/tools/go/analysis"
)

func insert(pos token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: pos, End: pos, NewText: []byte(text)}
}

// roundingFix converts each product where it is made, which mends all its uses
// at once, or failing that where it is added.
func (c *checker) roundingFix(operands []operand) []analysis.SuggestedFix {
	var edits []analysis.TextEdit
	for _, o := range operands {
		more := c.roundProducts(o.value)
		if more == nil && !c.isAssigned(o.expr) {
			more = c.convert(o.expr)
		}
		if more == nil {
			return nil
		}
		for _, edit := range more {
			if !slices.ContainsFunc(edits, func(e analysis.TextEdit) bool { return e.Pos == edit.Pos && slices.Equal(e.NewText, edit.NewText) }) {
				edits = append(edits, edit)
			}
		}
	}
	return []analysis.SuggestedFix{{Message: "Round the product before it is added", TextEdits: edits}}
}

func (c *checker) roundProducts(products floats) (edits []analysis.TextEdit) {
	for _, p := range products {
		if !c.isOwnProduct(p.From) || ast.IsGenerated(c.fileAt(p.From.node.Pos())) {
			return nil
		}
		var more []analysis.TextEdit
		switch n := p.From.node.(type) {
		case ast.Expr:
			more = c.convert(n)
		case *ast.AssignStmt:
			more = c.convertAssignment(n)
		}
		if more == nil {
			return nil
		}
		edits = append(edits, more...)
	}
	return edits
}

// isAssigned reports whether e is the x of x += y or x++.
func (c *checker) isAssigned(e ast.Expr) bool {
	cur, _ := c.root.FindNode(e)
	assign, ok := cur.Parent().Node().(*ast.AssignStmt)
	return ok && assign.Lhs[0] == e || is[*ast.IncDecStmt](cur.Parent().Node())
}

// convert wraps a float in a conversion to its own type.
func (c *checker) convert(e ast.Expr) []analysis.TextEdit {
	name, ok := c.typeName(e)
	if !ok {
		return nil
	}
	return []analysis.TextEdit{insert(e.Pos(), name+"("), insert(e.End(), ")")}
}

// convertAssignment turns x *= y into x = T(x * y).
func (c *checker) convertAssignment(s *ast.AssignStmt) []analysis.TextEdit {
	name, ok := c.typeName(s.Lhs[0])
	if !ok || !repeatable(s.Lhs[0]) {
		return nil
	}
	opening, closing := "", ")"
	if is[*ast.BinaryExpr](s.Rhs[0]) {
		opening, closing = "(", "))"
	}
	text := fmt.Sprintf("= %s(%s * %s", name, types.ExprString(s.Lhs[0]), opening)
	return []analysis.TextEdit{{Pos: s.TokPos, End: s.Rhs[0].Pos(), NewText: []byte(text)}, insert(s.End(), closing)}
}

// repeatable reports whether e may be written and evaluated a second time.
func repeatable(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		switch n.(type) {
		case *ast.CallExpr, *ast.UnaryExpr, *ast.CompositeLit:
			return false
		}
	}
	return true
}

// typeName spells the type of the float e, if it has a name where e stands.
func (c *checker) typeName(e ast.Expr) (string, bool) {
	t := c.info.TypeOf(e)
	if !isBasic(t, types.IsFloat) {
		return "", false
	}
	for _, t := range []types.Type{t, types.Unalias(t)} {
		name := types.TypeString(t, func(pkg *types.Package) string { return c.importName(e.Pos(), pkg.Path()) })
		if named, err := types.Eval(c.pass.Fset, c.pass.Pkg, e.Pos(), name); err == nil && named.IsType() && types.Identical(named.Type, t) {
			return name, true
		}
	}
	return "", false
}

// importName returns what the file at pos calls a package, or "".
func (c *checker) importName(pos token.Pos, path string) string {
	for _, spec := range c.fileAt(pos).Imports {
		if name := c.info.PkgNameOf(spec); name != nil && name.Imported().Path() == path && !oneOf(name.Name(), ". _") {
			return name.Name()
		}
	}
	return ""
}

// sortedRangeFix rewrites a loop that names its key to go in key order. Like the old
// loop, the new one passes over an entry that is deleted before its turn.
func (c *checker) sortedRangeFix(loop *ast.RangeStmt) []analysis.SuggestedFix {
	m, ok := c.info.TypeOf(loop.X).Underlying().(*types.Map)
	key, value := c.variable(loop.Key), c.variable(loop.Value)
	goVersion := c.info.FileVersions[c.fileAt(loop.Pos())]
	if !ok || key == nil || loop.Tok != token.DEFINE || !repeatable(loop.X) || goVersion != "" && version.Compare(goVersion, "go1.23") < 0 {
		return nil
	}
	if basic, ok := m.Key().Underlying().(*types.Basic); !ok || basic.Info()&(types.IsInteger|types.IsString) == 0 {
		return nil
	}
	if c.rewriteIsUnsafe(loop, key, value) {
		return nil
	}
	var edits []analysis.TextEdit
	for _, path := range []string{"maps", "slices"} {
		more, ok := c.importAt(loop.X.Pos(), path)
		if !ok {
			return nil
		}
		edits = append(edits, more...)
	}
	x := types.ExprString(loop.X)
	head := fmt.Sprintf("_, %s := range slices.Sorted(maps.Keys(%s)) {", key.Name(), x)
	end := loop.Body.Lbrace + 1
	edits = append(edits, analysis.TextEdit{Pos: loop.Key.Pos(), End: end, NewText: []byte(head)})
	var start string
	if slices.ContainsFunc(slices.Collect(ast.Preorder(loop.Body)), c.mayDelete) {
		start = fmt.Sprintf("if _, ok := %s[%s]; !ok {\ncontinue\n}\n", x, key.Name())
	}
	if value != nil {
		start += fmt.Sprintf("%s := %s[%s]\n", value.Name(), x, key.Name())
	}
	if start != "" {
		edits = append(edits, insert(loop.Body.List[0].Pos(), start))
	}
	return []analysis.SuggestedFix{{Message: "Range over the sorted keys", TextEdits: edits}}
}

// mayDelete reports whether n is a call that could take an entry out of a map.
func (c *checker) mayDelete(n ast.Node) bool { return is[*ast.CallExpr](n) && c.hasEffect(n) }

func (c *checker) rewriteIsUnsafe(loop *ast.RangeStmt, key, value *types.Var) bool {
	for n := range ast.Preorder(loop.Body) {
		if assign, ok := n.(*ast.AssignStmt); ok && slices.ContainsFunc(assign.Lhs, func(e ast.Expr) bool { return sameText(e, loop.X) }) {
			return true
		}
	}
	for n := range ast.Preorder(loop.X) {
		if id, ok := n.(*ast.Ident); ok && id.Name == key.Name() {
			return true
		}
	}
	return value != nil && c.info.Scopes[loop.Body].Lookup(value.Name()) != nil
}

// importAt makes a package of the standard library known at pos under its own name.
func (c *checker) importAt(pos token.Pos, path string) ([]analysis.TextEdit, bool) {
	if _, obj := c.pass.Pkg.Scope().Innermost(pos).LookupParent(path, pos); obj != nil {
		name, ok := obj.(*types.PkgName)
		return nil, ok && name.Imported().Path() == path
	}
	file := c.fileAt(pos)
	if decl, ok := file.Decls[0].(*ast.GenDecl); ok && decl.Tok == token.IMPORT && decl.Lparen.IsValid() {
		return []analysis.TextEdit{insert(decl.Lparen+1, "\n"+strconv.Quote(path)+";")}, true
	}
	return []analysis.TextEdit{insert(file.Name.End(), "\n\nimport "+strconv.Quote(path))}, true
}
