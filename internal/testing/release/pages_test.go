package release_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// page is a Markdown file, taken apart.
type page struct {
	path   string   // from the root of the repository
	prose  []string // by line, with those of code blocks left empty
	blocks []block
}

// block is a fenced block of code.
type block struct {
	language, text string
	line           int // of the text's first line
	closed         bool
}

var fence = regexp.MustCompile("^[\\s>]*(```+|~~~+)\\s*(.*?)\\s*$")

func parsePage(name, text string) page {
	p, opener := page{path: name}, ""
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n") {
		prose := ""
		switch m := fence.FindStringSubmatch(line); {
		case opener == "" && m == nil:
			prose = line
		case opener == "":
			opener, p.blocks = m[1], append(p.blocks, block{language: m[2], line: i + 2})
		case m != nil && strings.HasPrefix(m[1], opener) && m[2] == "":
			opener, p.blocks[len(p.blocks)-1].closed = "", true
		default:
			p.blocks[len(p.blocks)-1].text += line + "\n"
		}
		p.prose = append(p.prose, prose)
	}
	return p
}

// manual returns README.md, then every page under docs.
func manual(t *testing.T, repo fs.FS) []page {
	names := []string{"README.md"}
	require.NoError(t, fs.WalkDir(repo, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			names = append(names, name)
		}
		return err
	}))
	var pages []page
	for _, name := range names {
		text, err := fs.ReadFile(repo, name)
		require.NoError(t, err)
		pages = append(pages, parsePage(name, string(text)))
	}
	return pages
}

var (
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]:\s+(\S+)`)
	scheme      = regexp.MustCompile(`^[a-z]+:`)
	heading     = regexp.MustCompile(`^#+ +(.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// target is where a relative link leads.
type target struct{ file, anchor string }

func (p page) links(line string) (targets []target) {
	for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
		switch file, anchor, _ := strings.Cut(m[1]+m[2], "#"); {
		case file == "":
			targets = append(targets, target{p.path, anchor})
		case !scheme.MatchString(file):
			targets = append(targets, target{path.Join(path.Dir(p.path), file), anchor})
		}
	}
	return targets
}

func (to target) exists(repo fs.FS) bool {
	if to.anchor == "" || path.Ext(to.file) != ".md" {
		_, err := fs.Stat(repo, to.file)
		return err == nil
	}
	text, err := fs.ReadFile(repo, to.file)
	return err == nil && slices.ContainsFunc(parsePage(to.file, string(text)).prose, func(line string) bool {
		m := heading.FindStringSubmatch(line)
		return m != nil && strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == to.anchor
	})
}

func brokenLinks(repo fs.FS, pages []page) (faults []string) {
	for _, p := range pages {
		for i, line := range p.prose {
			for _, to := range p.links(line) {
				if !to.exists(repo) {
					faults = append(faults, fmt.Sprintf("%s:%d: there is no %s", p.path, i+1, strings.TrimSuffix(to.file+"#"+to.anchor, "#")))
				}
			}
		}
	}
	return faults
}

func unlisted(readme page, pages []page) (faults []string) {
	listed := map[string]bool{}
	for _, line := range readme.prose {
		for _, to := range readme.links(line) {
			listed[to.file] = listed[to.file] || strings.HasPrefix(line, "|")
		}
	}
	for _, p := range pages {
		if !listed[p.path] {
			faults = append(faults, p.path+" is in no table of README.md")
		}
	}
	return faults
}

func report(t *testing.T, faults []string) {
	t.Helper()
	if len(faults) > 0 {
		t.Error("\n" + strings.Join(faults, "\n"))
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	repo := os.DirFS(root)
	report(t, brokenLinks(repo, manual(t, repo)))
}

func TestDocsAreListedInTheREADME(t *testing.T) {
	pages := manual(t, os.DirFS(root))
	report(t, unlisted(pages[0], pages[1:]))
}

func TestBadLinksAndUnlistedPagesAreNoticed(t *testing.T) {
	repo := fstest.MapFS{
		"README.md": {Data: []byte("[b](docs/b.md)\n| [a](docs/a.md#a-tick-and-more) | [web](https://example.com) |")},
		"docs/a.md": {Data: []byte("# A `Tick`, and more\n[up](../README.md) [gone](c.md)\n[here](#nowhere) `f[T](x)`")},
		"docs/b.md": {Data: []byte("```sh\n# comment\nf[T](x)\n```\n[no heading](#comment)")},
	}
	pages := manual(t, repo)
	assert.Equal(t, []string{
		"docs/a.md:2: there is no docs/c.md", "docs/a.md:3: there is no docs/a.md#nowhere", "docs/b.md:5: there is no docs/b.md#comment",
	}, brokenLinks(repo, pages))
	assert.Equal(t, []string{"docs/b.md is in no table of README.md"}, unlisted(pages[0], pages[1:]))
}
