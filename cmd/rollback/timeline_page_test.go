// The race detector would learn nothing here, and would compile the browser's driver again.
//go:build !js && !race

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/testing/browsertest"
)

func TestTheTimelinePageInABrowser(t *testing.T) {
	golden, err := os.ReadFile(goldenTimeline)
	require.NoError(t, err)
	name := filepath.Join(t.TempDir(), "&lt;b&gt; it felt laggy")
	require.NoError(t, os.WriteFile(name, golden, 0o600))
	status, out, _ := fileCommand(t, "timeline", name)
	require.Zero(t, status)
	cause, rest, _ := strings.Cut(out, "\n")
	assert.Regexp(t, "^The game waited .* for player 2, whose inputs stopped", cause)
	assert.Equal(t, "The plots are in "+name+".html\n", rest)

	ctx := browsertest.Start(t)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("file://"+name+".html")))
	type shown struct {
		Heading, Cause string
		Plots, Fetched int
		// Heights is that of each line in the plot of waits, in pixels.
		Heights map[string]float64
	}
	page, err := chromedp.Run(ctx, chromedp.Evaluate[shown](`(waits => ({
		Heading: document.querySelector("h1").innerText,
		Cause: document.querySelector("#cause").innerText,
		Plots: [...document.querySelectorAll("svg")].filter(svg => svg.querySelector("polyline").getBBox().width > 800).length,
		Fetched: performance.getEntriesByType("resource").length,
		Heights: Object.fromEntries([...waits.querySelectorAll("span")].map((name, i) =>
			[name.innerText.slice(2), waits.querySelectorAll("polyline")[i].getBBox().height])),
	}))(document.querySelector("figure"))`))
	require.NoError(t, err)
	assert.Equal(t, "Timeline of &lt;b&gt; it felt laggy", page.Heading)
	assert.Equal(t, cause, page.Cause)
	assert.Equal(t, 6, page.Plots)
	assert.Zero(t, page.Fetched)
	assert.Equal(t, 100.0, page.Heights["for player 2"])
	assert.Contains(t, page.Heights, "for player 1")
}
