package release_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A block of Go in the manual is type-checked against the real packages. It needs
// no imports, and finds a name in the first of these that declares it:
//
//  1. the block itself;
//  2. the top-level declarations of the page's other blocks;
//  3. testdata/context/PAGE.N.go, for the page's Nth block of Go alone;
//  4. testdata/context/PAGE.go;
//  5. testdata/context/shared.go.
const contextDir = "testdata/context/"

// standard is the packages of the standard library that a block need not import.
var standard = strings.Fields(`bytes cmp context crypto/tls embed encoding/binary encoding/json errors flag fmt io io/fs
	log log/slog maps math math/rand/v2 net net/http os slices sort strconv strings sync sync/atomic testing time
	iter reflect unsafe`)

// stubs is the files that stand in for modules which we do not depend on.
var stubs = map[string]string{
	"github.com/hajimehoshi/ebiten/v2":           "testdata/stubs/ebiten.go",
	"github.com/hajimehoshi/ebiten/v2/inpututil": "testdata/stubs/inpututil.go",
	"github.com/yuin/gopher-lua":                 "testdata/stubs/lua.go",
	"github.com/yohamta/donburi":                 "testdata/stubs/donburi.go",
	"github.com/yohamta/donburi/filter":          "testdata/stubs/filter.go",
}

// checker type-checks pages. It is their importer too.
type checker struct {
	t        *testing.T
	dir      string // of the module
	files    *token.FileSet
	compiled types.Importer
	stubbed  map[string]*types.Package
	known    map[string]string // import paths, by package name
}

// newChecker returns one for the manual of the module in dir. flags are for the go command.
func newChecker(t *testing.T, dir string, flags ...string) *checker {
	c := &checker{t: t, dir: dir, files: token.NewFileSet(), stubbed: map[string]*types.Package{}, known: map[string]string{}}
	wanted, exports := slices.Clone(standard), map[string]string{}
	library := slices.DeleteFunc(list(t, root, nil, "-e", "./..."), func(p goPackage) bool { return within(p.ImportPath, module+"/examples") })
	for _, p := range append(library, list(t, dir, nil, "-e", "./examples/...")...) {
		if p.Name != "main" && len(p.GoFiles) > 0 && !strings.Contains(p.ImportPath+"/", "/internal/") {
			wanted = append(wanted, p.ImportPath)
		}
	}
	for _, p := range list(t, dir, nil, slices.Concat(flags, []string{"-e", "-export", "-deps"}, wanted)...) {
		exports[p.ImportPath] = p.Export
		if slices.Contains(wanted, p.ImportPath) && (c.known[p.Name] == "" || !strings.Contains(p.ImportPath, "/examples/")) {
			c.known[p.Name] = p.ImportPath
		}
	}
	for importPath, file := range stubs {
		c.known[strings.TrimSuffix(path.Base(file), ".go")] = importPath
	}
	c.compiled = importer.ForCompiler(c.files, "gc", func(importPath string) (io.ReadCloser, error) {
		if exports[importPath] == "" {
			return nil, errors.New("add it to standard or stubs in internal/testing/release/code_test.go")
		}
		return os.Open(exports[importPath])
	})
	return c
}

func (c *checker) Import(importPath string) (p *types.Package, err error) {
	if stubs[importPath] == "" {
		return c.compiled.Import(importPath)
	}
	if c.stubbed[importPath] == nil {
		c.stubbed[importPath], err = (&types.Config{Importer: c}).Check(importPath, c.files, []*ast.File{c.read(stubs[importPath])}, nil)
	}
	return c.stubbed[importPath], err
}

// read parses a file of testdata. One that does not exist is empty.
func (c *checker) read(name string) *ast.File {
	text, err := os.ReadFile(path.Join(c.dir, "internal/testing/release", name))
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte("package page"), nil
	}
	require.NoError(c.t, err)
	file, err := parser.ParseFile(c.files, name, text, parser.SkipObjectResolution)
	require.NoError(c.t, err)
	return file
}

var looksLikeGo = regexp.MustCompile(`(?m)\w :=|^\s*(func [\w(]|type \w+ (struct|interface)|package \w+$)|\b(rollback|socket|relay|session|builder)\.[A-Z]\w*[(\[{]`)

// check returns what is wrong with the code of a page.
func (c *checker) check(p page) (faults []string) {
	var blocks []*ast.File
	for _, b := range p.blocks {
		switch {
		case !b.closed:
			faults = append(faults, fmt.Sprintf("%s:%d: the block is never closed", p.path, b.line))
		case b.language == "go":
			file, err := parser.ParseFile(c.files, "", b.source(p.path), parser.SkipObjectResolution)
			if err != nil {
				faults = append(faults, err.Error())
				continue
			}
			blocks = append(blocks, file)
		case strings.HasPrefix(strings.ToLower(b.language), "go"), looksLikeGo.MatchString(b.text):
			faults = append(faults, fmt.Sprintf("%s:%d: this looks like Go, so open it with ```go", p.path, b.line))
		}
	}
	own, shared := c.read(contextOf(p)), c.read(contextDir+"shared.go")
	config := types.Config{Importer: c, Error: func(err error) {
		// A fragment shows how to get a value, and leaves its use to the reader.
		text := err.Error()
		unused := strings.Contains(text, "declared and not used") || strings.Contains(text, "imported") && strings.HasSuffix(text, "and not used")
		if !unused && !slices.Contains(faults, text) {
			faults = append(faults, text)
		}
	}}
	for i, b := range blocks {
		alone := c.read(fmt.Sprintf("%s.%d.go", strings.TrimSuffix(contextOf(p), ".go"), i+1))
		layers := slices.Concat([]*ast.File{b}, blocks[:i], blocks[i+1:], []*ast.File{alone, own, shared})
		_, _ = config.Check("page", c.files, c.merge(layers), nil) // Error has them all
	}
	return faults
}

func contextOf(p page) string {
	return contextDir + strings.TrimSuffix(path.Base(p.path), ".md") + ".go"
}

// merge makes one package of layers, in which the first to declare a name wins.
// A type of the last layer that loses takes its methods with it.
func (c *checker) merge(layers []*ast.File) (files []*ast.File) {
	taken := map[string]bool{}
	for i, layer := range layers {
		file, above := *layer, maps.Clone(taken)
		file.Decls = nil
		for _, decl := range layer.Decls {
			for _, d := range singly(decl) {
				if i > 0 && (d.name == "_" || above[d.name]) || i == len(layers)-1 && above[d.receiver] {
					continue
				}
				file.Decls, taken[d.name] = append(file.Decls, d.decl...), d.name != ""
			}
		}
		files = append(files, &file)
	}
	for _, file := range files {
		c.addImports(file, taken)
	}
	return files
}

// declaration is the declaration of one name, which for a method is "Type.Method".
type declaration struct {
	name, receiver string
	decl           []ast.Decl // empty if it comes with an earlier name's
}

func singly(decl ast.Decl) (all []declaration) {
	if f, ok := decl.(*ast.FuncDecl); ok {
		d := declaration{name: f.Name.Name, decl: []ast.Decl{f}}
		if f.Recv != nil && len(f.Recv.List) > 0 {
			d.receiver = strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")
			d.name = d.receiver + "." + d.name
		}
		return []declaration{d}
	}
	group := decl.(*ast.GenDecl)
	for i, spec := range group.Specs {
		alone := []ast.Decl{&ast.GenDecl{TokPos: spec.Pos(), Tok: group.Tok, Specs: []ast.Spec{spec}}}
		if group.Tok == token.CONST { // iota needs the whole group
			alone = nil
			if i == 0 {
				alone = []ast.Decl{group}
			}
		}
		switch spec := spec.(type) {
		case *ast.ImportSpec:
			all = append(all, declaration{decl: alone})
		case *ast.TypeSpec:
			all = append(all, declaration{name: spec.Name.Name, decl: alone})
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				all, alone = append(all, declaration{name: name.Name, decl: alone}), nil
			}
		}
	}
	return all
}

// addImports imports each known package that file names and has not imported itself.
func (c *checker) addImports(file *ast.File, taken map[string]bool) {
	imports, done := []ast.Decl{}, maps.Clone(taken)
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		if spec.Name != nil {
			done[spec.Name.Name] = true
		} else if p, err := c.Import(importPath); err == nil {
			done[p.Name()] = true
		}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok && c.known[id.Name] != "" && !done[id.Name] {
			done[id.Name] = true
			spec := &ast.ImportSpec{Path: &ast.BasicLit{ValuePos: file.Package, Kind: token.STRING, Value: strconv.Quote(c.known[id.Name])}}
			imports = append(imports, &ast.GenDecl{TokPos: file.Package, Tok: token.IMPORT, Specs: []ast.Spec{spec}})
		}
		return true
	})
	file.Decls = append(imports, file.Decls...)
}

func TestDocsCodeCompiles(t *testing.T) {
	c, pages := newChecker(t, root), manual(t, os.DirFS(root))
	used := []string{contextDir + "shared.go"}
	for _, p := range pages {
		used = append(used, contextOf(p))
		if faults := c.check(p); len(faults) > 0 {
			report(t, append(faults, fmt.Sprintf("Fix the page. If it leaves a name to the reader, declare that in internal/testing/release/%s:"+
				"\n\"package page\", then such lines as \"var name Type\", with no imports.", contextOf(p))))
		}
	}
	contexts, err := fs.Glob(os.DirFS("."), contextDir+"*")
	require.NoError(t, err)
	for _, name := range contexts {
		pageName, _, _ := strings.Cut(name, ".")
		assert.Contains(t, used, pageName+".go", "%s belongs to no page", name)
	}

	t.Run("and wrong code is noticed", func(t *testing.T) {
		for text, want := range map[string]string{
			"```go\nsession.Leave()\n\nsession.Depart()\n```":          "new.md:4: session.Depart undefined",
			"```go\nbuilder.WithFPS(\"60\")\n```":                      `new.md:2: cannot use "60"`,
			"```go\nfunc f() { rollback.Tick(session) }\n```":          "not enough arguments",
			"```go\ncase rollback.PausedEvent:\n\t_ = event.Left\n```": "new.md:3: event.Left undefined",
			"```go\ntype T struct{ S socket.TCP }\n```":                "undefined: socket.TCP",
			"```go\nimport \"example.com/x\"\n```":                     "could not import example.com/x",
			"- a list\n  ```go\n  jump()\n  ```":                       "new.md:3: undefined: jump",
			"```go\nif err != nil {\n```":                              "expected",
			"```\nx := 1\n```":                                         "looks like Go",
			"```go skip\nx\n```":                                       "looks like Go",
			"```go\nsession.Leave()":                                   "never closed",
		} {
			assert.Contains(t, strings.Join(c.check(parsePage("new.md", text)), "\n"), want, text)
		}
	})
}
