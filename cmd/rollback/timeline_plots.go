package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/tools/lag"
)

const (
	// columns is the most bars in a lane. Each stands for a stretch of time.
	columns = 300
	// leastStretch keeps a bar's share of waits or losses from being that of one tick.
	leastStretch = 100 * time.Millisecond
	// laneHeight is in the units of a lane's SVG.
	laneHeight = 100
	// openLanes is the most lanes that a plot shows until it is asked for the rest.
	openLanes = 6
	// colours is the number that the page's style has.
	colours = 8
)

type timelinePage struct {
	Name, Author, Cause, Facts string
	Plots                      []plot
	Times                      []time.Duration
}

// A plot has a lane for each series, so that none hides another. They share one scale.
type plot struct {
	Title       string
	Lanes, More []lane
}

type lane struct {
	Name, Peak, Path      string
	Colour, Width, Height int
	peak                  float64
}

// A series has a value for each stretch of ticks.
type series struct {
	name   string
	colour int
	over   func(from, to int) float64
}

// A plotter cuts a timeline into stretches of equal time.
type plotter struct {
	*lag.Timeline
	// starts is the first tick of each stretch, and then the number of ticks.
	starts []int
	length time.Duration
}

func newPlotter(t *lag.Timeline) plotter {
	p := plotter{Timeline: t}
	times := make([]time.Duration, len(t.Ticks))
	for i := 1; i < len(times); i++ {
		p.length += time.Duration(t.Ticks[i].Gap) * time.Microsecond
		times[i] = p.length
	}
	stretches := min(max(p.length/leastStretch, 1), columns)
	for n := range stretches {
		start, _ := slices.BinarySearch(times, p.length/stretches*n)
		p.starts = append(p.starts, start)
	}
	p.starts = append(p.starts, len(times))
	return p
}

func newTimelinePage(name string, t *lag.Timeline) timelinePage {
	p := newPlotter(t)
	page := timelinePage{Name: name, Author: t.Author(), Cause: t.Cause()}
	page.Facts = fmt.Sprintf("%d ticks over %v; %d players at %d FPS", len(t.Ticks), p.length.Round(time.Second/10), t.Players, t.FPS)
	if t.Arbitrated {
		page.Facts += ", with an arbiter."
	} else {
		page.Facts += fmt.Sprintf(", with a prediction window of %d.", t.Window)
	}
	const marks = 4
	for i := range time.Duration(marks + 1) {
		page.Times = append(page.Times, (p.length / marks * i).Round(time.Second/10))
	}
	loss := "Packets lost on their way here"
	if t.Averaged {
		loss += ", over the three seconds before"
	}
	const perMillisecond = 1000
	plots := []plot{
		p.plot("Ticks that waited", "%", p.waits()...),
		p.plot(loss, "%", p.losses()...),
		p.plot("Ping", " ms", p.links(func(l lag.Link) float64 { return float64(l.Ping) })...),
		p.plot("Inputs that the arbiter replaced", " at once", p.fills()...),
		p.plot("Rollback depth and input delay", " frames",
			p.highest("depth", 0, func(k lag.Tick) float64 { return float64(k.Depth) }),
			p.highest("delay", 1, func(k lag.Tick) float64 { return float64(k.Delay) })),
		p.plot("Time in a tick", " ms",
			p.highest("saves", 0, func(k lag.Tick) float64 { return float64(k.Spent[0]) / perMillisecond }),
			p.highest("loads", 1, func(k lag.Tick) float64 { return float64(k.Spent[1]) / perMillisecond }),
			p.highest("steps", 2, func(k lag.Tick) float64 { return float64(k.Spent[2]) / perMillisecond })),
		p.plot("Time between ticks", " ms", p.highest("this game's loop", 0, func(k lag.Tick) float64 { return float64(k.Gap) / perMillisecond })),
	}
	page.Plots = slices.DeleteFunc(plots, func(p plot) bool { return len(p.Lanes) == 0 })
	return page
}

// highest is the series of the greatest value in each stretch.
func (p plotter) highest(name string, colour int, of func(lag.Tick) float64) series {
	return series{name, colour, func(from, to int) (most float64) {
		for _, k := range p.Ticks[from:to] {
			most = max(most, of(k))
		}
		return most
	}}
}

// linkName says what the n'th link leads to.
func (p plotter) linkName(n int) string {
	switch {
	case n == int(p.Players):
		return "this machine and the arbiter"
	case p.Arbitrated:
		return fmt.Sprintf("player %d and the arbiter", n)
	}
	return fmt.Sprint("player ", n)
}

func (p plotter) link(name string, n int, of func(lag.Link) float64) series {
	return series{name, n, func(from, to int) (most float64) {
		for i := from; i < to; i++ {
			most = max(most, of(p.Link(i, n)))
		}
		return most
	}}
}

func (p plotter) links(of func(lag.Link) float64) (all []series) {
	for n := range p.Width() {
		if p.Has(n) && !p.IsLocal(n) {
			all = append(all, p.link(p.linkName(n), n, of))
		}
	}
	return all
}

func (p plotter) fills() (all []series) {
	for player := range int(p.Players) {
		if p.Arbitrated && p.Has(player) {
			all = append(all, p.link(fmt.Sprint("player ", player), player, func(l lag.Link) float64 { return float64(l.Filled) }))
		}
	}
	return all
}

func (p plotter) losses() (all []series) {
	for _, line := range p.Lines() {
		all = append(all, series{p.linkName(line.N), line.N, func(from, to int) float64 {
			var lost, sent float32
			for i := from; i < to; i++ {
				lost += line.Lost[i]
				sent += line.Sent[i]
			}
			if lost <= 0 {
				return 0
			}
			return float64(100 * lost / max(sent, lost))
		}})
	}
	return all
}

func (p plotter) waits() (all []series) {
	add := func(name string, colour int, matches func(i int) bool) {
		all = append(all, series{name, colour, func(from, to int) (percent float64) {
			for i := from; i < to; i++ {
				if matches(i) {
					percent += 100 / float64(to-from)
				}
			}
			return percent
		}})
	}
	blamed := p.Blamed()
	for _, party := range slices.Compact(slices.Sorted(slices.Values(blamed))) {
		if party != "" {
			add("because of "+party, colours-1, func(i int) bool { return blamed[i] == party })
		}
	}
	add("to keep pace", colours-2, func(i int) bool { return p.Ticks[i].Wait == lag.ForPace })
	return all
}

func (p plotter) plot(title, unit string, all ...series) plot {
	top, values := 1.0, make([][]float64, len(all))
	for n, s := range all {
		for i, from := range p.starts[:len(p.starts)-1] {
			// A stretch without a tick lies in the gap before the next.
			values[n] = append(values[n], s.over(from, min(max(p.starts[i+1], from+1), len(p.Ticks))))
		}
		top = max(top, slices.Max(values[n]))
	}
	result := plot{Title: title}
	for n, s := range all {
		l := lane{Name: s.name, Colour: s.colour % colours, Width: len(values[n]), Height: laneHeight, Path: bars(values[n], top), peak: slices.Max(values[n])}
		l.Peak = fmt.Sprintf("up to %v%s", math.Round(l.peak*10)/10, unit)
		if l.peak == 0 {
			l.Peak = "none"
		}
		result.Lanes = append(result.Lanes, l)
	}
	if len(all) > openLanes {
		slices.SortStableFunc(result.Lanes, func(a, b lane) int { return cmp.Compare(b.peak, a.peak) })
		result.Lanes, result.More = result.Lanes[:openLanes], result.Lanes[openLanes:]
	}
	return result
}

// bars is the SVG path of a bar for each value, of which top fills the lane.
func bars(values []float64, top float64) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M0 %d", laneHeight)
	for _, v := range values {
		fmt.Fprintf(&path, "V%.0fh1", laneHeight-math.Ceil(laneHeight*v/top-1e-6))
	}
	fmt.Fprintf(&path, "V%dz", laneHeight)
	return path.String()
}
