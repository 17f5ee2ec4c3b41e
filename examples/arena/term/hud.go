package term

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
)

var (
	plain   = tcell.StyleDefault.Background(tcell.NewHexColor(0x000000)).Foreground(tcell.NewHexColor(0xb0b8d8))
	faint   = plain.Foreground(tcell.NewHexColor(0x707898))
	bright  = plain.Foreground(tcell.NewHexColor(0xffffff)).Bold(true)
	warning = plain.Foreground(tcell.NewHexColor(0xffd050))
)

func seatStyle(seat int) tcell.Style {
	if seat == rules.Nobody {
		return bright
	}
	return bright.Foreground(color(scene.SeatColor(seat)))
}

// span is text in one style.
type span struct {
	text  string
	style tcell.Style
}

func width(spans []span) (cells int) {
	for _, s := range spans {
		cells += uniseg.StringWidth(s.text)
	}
	return cells
}

// shorten cuts text to so many cells.
func shorten(text string, cells int) string {
	for graphemes := uniseg.NewGraphemes(text); graphemes.Next(); {
		cells -= graphemes.Width()
		if cells < 0 {
			cut, _ := graphemes.Positions()
			return text[:cut]
		}
	}
	return text
}

func (t *Terminal) print(x, y int, spans ...span) {
	for _, s := range spans {
		t.screen.PutStrStyled(x, y, s.text, s.style)
		x += uniseg.StringWidth(s.text)
	}
}

// centre prints a line in the middle. One that is too long loses spans from its
// end, two at a time, since labels and values come in pairs.
func (t *Terminal) centre(y int, spans ...span) {
	cols, _ := t.screen.Size()
	for len(spans) > 2 && width(spans) > cols {
		spans = spans[:len(spans)-2]
	}
	t.print(max(cols-width(spans), 0)/2, y, spans...)
}

// drawScores shares so many cells between the players: name, health, shots,
// points, and rounds won.
func (t *Terminal) drawScores(v client.View, y, cells int) {
	cols, _ := t.screen.Size()
	each := cells / len(v.Seats)
	for seat, ship := range v.World.Ships {
		style := seatStyle(seat)
		if ship.Away {
			style = faint
		}
		figures := []span{{" ", plain}}
		figures = append(figures, meter("♥", ship.Health, rules.MaxHealth, style)...)
		if seat == v.Self {
			figures = append(figures, meter("•", ship.Energy/rules.ShotCost, rules.MaxEnergy/rules.ShotCost, bright)...)
		}
		figures = append(figures, span{fmt.Sprintf(" %-2d", ship.Score), bright})
		if ship.Wins > 0 {
			figures = append(figures, span{"★" + strconv.Itoa(ship.Wins), warning})
		}
		if v.Seats[seat].Presence == play.Left {
			figures = []span{{" left", faint}}
		} else if ship.Away && v.Seats[seat].Presence == play.Vacant {
			figures = []span{{" is open", faint}}
		}
		name := span{shorten(v.Seats[seat].Name, each-width(figures)-1), style.Reverse(seat == v.Self)}
		line := append([]span{name}, figures...)
		t.print((cols-cells)/2+seat*each+(each-width(line))/2, y, line...)
	}
}

func meter(glyph string, value, most int, style tcell.Style) []span {
	value = min(max(value, 0), most)
	spent := plain.Foreground(tcell.NewHexColor(0x383c50))
	return []span{{strings.Repeat(glyph, value), style}, {strings.Repeat(glyph, most-value), spent}}
}

func (t *Terminal) drawBanner(b client.Banner, y int) {
	style := seatStyle(b.Seat)
	title, detail := span{shorten(b.Title, minCols-6), style}, span{shorten(b.Detail, minCols-6), plain}
	inner := max(width([]span{title}), width([]span{detail})) + 4
	edge := style.Bold(false)
	t.centre(y, span{"╭" + strings.Repeat("─", inner) + "╮", edge})
	for i, line := range []span{title, detail} {
		t.centre(y+1+i, span{"│" + strings.Repeat(" ", inner) + "│", edge})
		t.centre(y+1+i, line)
	}
	t.centre(y+3, span{"╰" + strings.Repeat("─", inner) + "╯", edge})
}

func netLine(v client.View) []span {
	if v.Replay {
		return []span{{"replay  frame ", faint}, {strconv.Itoa(int(v.World.Frame)), plain}}
	}
	var line []span
	add := func(label, value string, bad bool) {
		style := plain
		if bad {
			style = warning
		}
		line = append(line, span{" " + label + " ", faint}, span{value + " ", style})
	}
	add("ping", milliseconds(v.Net.Ping), v.Net.Ping > 200*time.Millisecond)
	if v.Self == rules.Nobody {
		add("watching", v.Code, false)
	} else {
		add("rollbacks", fmt.Sprintf("%d/s, %d deep", v.Net.Rollbacks, v.Net.Depth), v.Net.Depth > 6)
		if v.Arbiter {
			add("late", fmt.Sprintf("%d/s", v.Net.Late), v.Net.Late > 0)
		} else {
			add("pauses", strconv.Itoa(v.Net.Pauses), v.Phase == play.Paused)
		}
		add("stalls", fmt.Sprintf("%d/s", v.Net.Stalls), v.Net.Stalls > 0)
		add("delay", strconv.Itoa(v.Net.InputDelay), false)
		add("room", v.Code, false)
		add("netcode", v.Mode(), false)
	}
	return line
}

func milliseconds(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}

func helpLine(v client.View) []span {
	keys := [][2]string{{"esc", "quit"}}
	switch {
	case v.Replay:
	case v.Self == rules.Nobody:
		keys = append(keys, [2]string{"t", "chat"})
	case v.World == nil:
		keys = append(keys, [][2]string{{"r", "ready"}, {"c", "ship"}, {"t", "chat"}}...)
		if v.Hosting {
			keys = append(keys, [][2]string{{"g", "go"}, {"p", "seats"}, {"1-4", "kick"}}...)
		}
		if v.Hosting && v.Unfinished {
			keys = slices.Insert(keys, 2, [2]string{"u", "go on"})
		}
	case v.Alone:
		keys = append(keys, [2]string{"l", "you are alone: back to the lobby"})
	default:
		keys = append(keys, [][2]string{
			{"arrows", "steer"}, {"space", "fire"}, {"x", "dash"}, {"z", "stop"}, {"p", "pause"}, {"t", "chat"},
			{"+/-", fmt.Sprintf("lag %d ms", v.Lag.Delay.Milliseconds())},
			{"g", map[bool]string{true: "glide", false: "jump"}[v.Smoothing]},
		}...)
	}
	var line []span
	for _, key := range keys {
		line = append(line, span{" " + key[0], plain}, span{" " + key[1] + " ", faint})
	}
	return line
}
