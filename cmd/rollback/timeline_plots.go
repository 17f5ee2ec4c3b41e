package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/tools/lag"
)

// The size of a plot's area, in the units of its SVG.
const (
	plotWidth, plotHeight = 900, 100
	// columns is the most points in a line. Each stands for a stretch of time.
	columns = 450
)

type timelinePage struct {
	Name, Cause, Facts string
	Plots              []plot
	Times              []label
}

type plot struct {
	Title, Top string
	Lines      []plotLine
}

type plotLine struct {
	Name, Points string
	Colour       int
}

type label struct {
	X    int
	Text string
}

// A series is one value a tick. A NaN is a tick without one.
type series struct {
	name   string
	colour int
	at     func(i int) float64
}

// A plotter sorts a timeline's ticks into columns, by time.
type plotter struct {
	*lag.Timeline
	column []int // of each tick
	length time.Duration
}

func newPlotter(t *lag.Timeline) plotter {
	p := plotter{Timeline: t}
	times := make([]time.Duration, len(t.Ticks))
	for i := 1; i < len(times); i++ {
		p.length += time.Duration(t.Ticks[i].Gap) * time.Microsecond
		times[i] = p.length
	}
	for _, at := range times {
		p.column = append(p.column, int(float64(at)/float64(max(p.length, 1))*(columns-1)))
	}
	return p
}

func newTimelinePage(name string, t *lag.Timeline) timelinePage {
	p := newPlotter(t)
	page := timelinePage{Name: name, Cause: t.Cause()}
	page.Facts = fmt.Sprintf("%d ticks over %v; %d players at %d FPS, with a prediction window of %d.",
		len(t.Ticks), p.length.Round(time.Second/10), t.Players, t.FPS, t.Window)
	const marks = 6
	for i := range marks + 1 {
		page.Times = append(page.Times, label{i * plotWidth / marks, (p.length * time.Duration(i) / marks).Round(time.Second / 10).String()})
	}
	milliseconds := func(name string, colour int, of func(lag.Tick) uint32) series {
		return series{name, colour, func(i int) float64 { return float64(of(t.Ticks[i])) / 1000 }}
	}
	frames := func(name string, colour int, of func(lag.Tick) uint8) series {
		return series{name, colour, func(i int) float64 { return float64(of(t.Ticks[i])) }}
	}
	page.Plots = []plot{
		p.plot("Ticks that waited", "%", mean, p.waits()...),
		p.plot("Rollback depth and input delay", " frames", slices.Max,
			frames("depth", 0, func(k lag.Tick) uint8 { return k.Depth }), frames("delay", 1, func(k lag.Tick) uint8 { return k.Delay })),
		p.plot("Ping", " ms", slices.Max, p.links(func(l lag.Link) float64 { return float64(l.Ping) })...),
		p.plot("Loss", "%", slices.Max, p.links(func(l lag.Link) float64 { return float64(l.Loss) })...),
		p.plot("Time in a tick", " ms", slices.Max,
			milliseconds("saves", 0, func(k lag.Tick) uint32 { return k.Spent[0] }),
			milliseconds("loads", 1, func(k lag.Tick) uint32 { return k.Spent[1] }),
			milliseconds("steps", 2, func(k lag.Tick) uint32 { return k.Spent[2] })),
		p.plot("Time between ticks", " ms", slices.Max, milliseconds("this game's loop", 0, func(k lag.Tick) uint32 { return k.Gap })),
	}
	return page
}

// remotes lists the players that the session had a link to.
func (p plotter) remotes() (players []int) {
	for player := range int(p.Players) {
		for i := range p.Ticks {
			if p.Link(i, player).Ping > 0 {
				players = append(players, player)
				break
			}
		}
	}
	return players
}

func (p plotter) links(of func(lag.Link) float64) (all []series) {
	for _, player := range p.remotes() {
		all = append(all, series{fmt.Sprint("player ", player), player, func(i int) float64 {
			if l := p.Link(i, player); l.Ping > 0 {
				return of(l)
			}
			return math.NaN()
		}})
	}
	return all
}

func (p plotter) waits() (all []series) {
	add := func(name string, colour int, matches func(lag.Tick) bool) {
		all = append(all, series{name, colour, func(i int) float64 {
			if matches(p.Ticks[i]) {
				return 100
			}
			return 0
		}})
	}
	for _, player := range p.remotes() {
		add(fmt.Sprint("for player ", player), player, func(k lag.Tick) bool { return k.Wait == lag.ForInput && int(k.Awaited) == player })
	}
	add("to keep pace", colours-2, func(k lag.Tick) bool { return k.Wait == lag.ForPace })
	add("paused or catching up", colours-1, func(k lag.Tick) bool { return k.Wait == lag.ForOthers })
	return all
}

// colours is the number that the page's style has.
const colours = 8

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// plot draws each series, with the values of a column joined into one.
func (p plotter) plot(title, unit string, join func([]float64) float64, all ...series) plot {
	top, joined := 1.0, make([][columns]float64, len(all))
	for n, s := range all {
		var values [columns][]float64
		for i, column := range p.column {
			if v := s.at(i); !math.IsNaN(v) {
				values[column] = append(values[column], v)
			}
		}
		for column := range values {
			joined[n][column] = math.NaN()
			if len(values[column]) > 0 {
				joined[n][column] = join(values[column])
				top = max(top, math.Ceil(joined[n][column]))
			}
		}
	}
	result := plot{Title: title, Top: fmt.Sprintf("%.0f%s", top, unit)}
	for n, s := range all {
		var points strings.Builder
		for column, v := range joined[n] {
			if !math.IsNaN(v) {
				fmt.Fprintf(&points, "%d,%.1f ", column*plotWidth/(columns-1), plotHeight*(1-v/top))
			}
		}
		result.Lines = append(result.Lines, plotLine{s.name, points.String(), s.colour % colours})
	}
	return result
}
