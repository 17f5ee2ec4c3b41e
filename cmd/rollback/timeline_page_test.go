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
	assert.Regexp(t, "^The game waited .* because of player 2: nothing got through", cause)
	assert.Equal(t, "The plots are in "+name+".html\n", rest)

	ctx := browsertest.Start(t)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("file://"+name+".html")))
	type shown struct {
		Heading, Cause string
		Plots, Fetched int
		// Heights is that of each lane's bars in the plots of waits and of loss, in percent.
		Heights map[string]float64
		// Overlaps counts the lanes that reach into the one before, and Overflow the pixels beside the screen.
		Overlaps, Overflow int
		SmallestText       float64
	}
	for _, width := range []int64{1280, 360} {
		require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(width, 800)))
		page, err := chromedp.Run(ctx, chromedp.Evaluate[shown](`(all => ({
			Heading: document.querySelector("h1").innerText,
			Cause: document.querySelector("#cause").innerText,
			Plots: all("figure").length,
			Fetched: performance.getEntriesByType("resource").length,
			Heights: Object.fromEntries(all("figure").slice(0, 2).flatMap(plot => [...plot.querySelectorAll(".lane")]).map(lane =>
				[lane.querySelector("span").innerText, lane.querySelector("path").getBBox().height])),
			Overlaps: all("svg").map(svg => svg.getBoundingClientRect()).filter((box, i, boxes) => i > 0 && box.top < boxes[i-1].bottom).length,
			Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
			SmallestText: Math.min(...all("span, text").filter(e => e.checkVisibility()).map(e => e.getBoundingClientRect().height)),
		}))(selector => [...document.querySelectorAll(selector)])`))
		require.NoError(t, err)
		assert.Equal(t, "Timeline of &lt;b&gt; it felt laggy, recorded by player 0", page.Heading)
		assert.Equal(t, cause, page.Cause)
		assert.Equal(t, 6, page.Plots)
		assert.Zero(t, page.Fetched)
		assert.Subset(t, page.Heights, map[string]float64{"because of player 2": 100, "player 1": 0, "player 2": 100})
		assert.Zero(t, page.Overlaps)
		assert.Zero(t, page.Overflow)
		assert.GreaterOrEqual(t, page.SmallestText, 13.0)
	}
}
