package release_test

import (
	"fmt"
	"go/scanner"
	"go/token"
	"strings"
)

// piece is one declaration or statement at the outermost level of a block.
type piece struct {
	tokens []token.Token
	text   string
	line   int // from 0, within the block
}

func split(text string) (pieces []piece) {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(text))
	s.Init(file, []byte(text), nil, 0) // the parser reports any error
	var next piece
	start, depth, inHeader := 0, 0, false
	for {
		pos, tok, lit := s.Scan()
		if len(next.tokens) == 0 {
			if tok == token.EOF {
				return pieces
			}
			start, next.line = file.Offset(pos), file.Line(pos)-1
		}
		next.tokens = append(next.tokens, tok)
		switch tok {
		case token.LPAREN, token.LBRACK, token.LBRACE:
			depth++
		case token.RPAREN, token.RBRACK, token.RBRACE:
			depth--
		case token.IF, token.FOR, token.SWITCH:
			inHeader = true // where a semicolon ends nothing
		}
		if tok == token.EOF || tok == token.SEMICOLON && depth == 0 && (lit == "\n" || !inHeader) {
			next.text = text[start:file.Offset(pos)]
			pieces, next, inHeader = append(pieces, next), piece{}, false
		}
	}
}

// source makes a Go file of a block, whose positions are those of the page.
// Declarations stay at the top level. Statements go into a function that returns
// an error, and bare cases into a type switch on the variable event.
func (b block) source(pageName string) string {
	var imports, declarations, statements strings.Builder
	pieces, tail := split(b.text), ""
	varsAreLocal := false
	for _, p := range pieces {
		switch p.tokens[0] {
		case token.PACKAGE, token.IMPORT, token.TYPE, token.CONST, token.FUNC, token.VAR:
		default:
			varsAreLocal = true
		}
	}
	for _, p := range pieces {
		to := &statements
		switch first := p.tokens[0]; {
		case first == token.PACKAGE:
			continue
		case first == token.IMPORT:
			to = &imports
		case first == token.TYPE, first == token.CONST, first == token.FUNC, first == token.VAR && !varsAreLocal:
			to = &declarations
		case first == token.CASE && tail == "":
			statements.WriteString("switch event := event.(type) {\n")
			tail = "}\n"
		}
		fmt.Fprintf(to, "//line %s:%d\n%s\n", pageName, b.line+p.line, p.text)
	}
	return fmt.Sprintf("package page\n%s%sfunc _() (_ error) {\n%s%sreturn\n}\n", &imports, &declarations, &statements, tail)
}
