package vet

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const (
	directivePrefix = "//rollback:"
	markDirective   = "deterministic"
	ignoreDirective = "ignore"
)

// directives is what a package's //rollback: comments say.
type directives struct {
	marked  bool
	ignored []span
}

type span struct{ from, to token.Pos }

func (d *directives) silenced(pos token.Pos) bool {
	return slices.ContainsFunc(d.ignored, func(s span) bool { return s.from <= pos && pos < s.to })
}

// readDirectives also reports those that are malformed, in any package: a
// misspelt mark would otherwise turn the whole check off in silence.
func readDirectives(pass *analysis.Pass, files []*ast.File) directives {
	var d directives
	for _, file := range files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				words := strings.Fields(comment.Text)
				if len(words) == 2 && words[0] == "//" && "//"+words[1] == directivePrefix+markDirective {
					pass.Reportf(comment.Pos(), "this comment marks nothing; remove the space after //")
				}
				name, ok := strings.CutPrefix(words[0], directivePrefix)
				switch {
				case !ok:
				case name == markDirective:
					d.marked = true
				case name != ignoreDirective:
					pass.Reportf(comment.Pos(), "unknown directive %s; use //rollback:deterministic or //rollback:ignore <reason>", words[0])
				case len(words) == 1 || words[1] == "//":
					pass.Reportf(comment.Pos(), "//rollback:ignore needs a reason: say why peers cannot differ here")
				default:
					d.ignored = append(d.ignored, ignoredSpan(pass.Fset.File(file.Pos()), file, group, comment))
				}
			}
		}
	}
	return d
}

// ignoredSpan returns the function that the comment documents, else the line
// that it ends, else the line below its group.
func ignoredSpan(lines *token.File, file *ast.File, group *ast.CommentGroup, comment *ast.Comment) span {
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Doc == group {
			return span{fn.Pos(), fn.End()}
		}
	}
	lineOf := func(pos token.Pos) int { return lines.PositionFor(pos, false).Line }
	own := span{lines.LineStart(lineOf(comment.Pos())), comment.Pos()}
	below := lineOf(group.End()) + 1
	if hasCode(file, own) || below > lines.LineCount() {
		return own
	}
	if below == lines.LineCount() {
		return span{lines.LineStart(below), file.FileEnd}
	}
	return span{lines.LineStart(below), lines.LineStart(below + 1)}
}

func hasCode(file *ast.File, s span) bool {
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case *ast.Comment, *ast.CommentGroup:
		default:
			if s.from <= n.Pos() && n.Pos() < s.to || s.from < n.End() && n.End() <= s.to {
				return true
			}
		}
	}
	return false
}
