package term

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
)

const (
	chatRows = 3
	// maxChat is the bytes of a line that a room takes.
	maxChat = 512
	// chatTime is how long a line stays over the field.
	chatTime = 8 * time.Second
)

var logo = [...]string{
	"▄▀▀▀▄ █▀▀▀▄ █▀▀▀▀ █▄  █ ▄▀▀▀▄",
	"█▄▄▄█ █▄▄▄▀ █▄▄▄  █ ▀▄█ █▄▄▄█",
	"█   █ █  ▀▄ █▄▄▄▄ █   █ █   █",
}

func (t *Terminal) drawLobby(v client.View, rows int) {
	cols, _ := t.screen.Size()
	y := (rows - minRows) / 2
	for i, line := range logo {
		shade := scene.SeatColor(0).Mix(scene.SeatColor(1), float64(i)/2)
		t.centre(y+i, span{line, plain.Foreground(color(shade))})
	}
	banner, _ := v.Banner()
	t.drawBanner(banner, y+3)
	for i, seat := range v.Seats {
		t.print(cols/2-18, y+7+i, seatLine(seat, i, v.Hulls[i])...)
	}
	if v.Code != "" {
		t.centre(y+11, span{fmt.Sprintf("room %s, %s, %s to the relay", v.Code, v.Mode(), milliseconds(v.Net.Ping)), faint})
	}
	t.drawChat(v.Chat, (cols-minCols)/2+1, y+15, minCols-2)
	if news := cmp.Or(v.Notice, strings.Join(v.Standing, ", ")); news != "" {
		t.centre(y+16, span{shorten(news, cols), warning})
	}
	t.drawPrompt(v, y+17)
}

func seatLine(seat play.Player, number int, hull scene.Hull) []span {
	line := []span{{fmt.Sprint(number+1, " "), faint}}
	if seat.Presence == play.Vacant {
		return append(line, span{"○ waiting", faint})
	}
	name, state := "● "+shorten(seat.Name, 16), span{"not ready", warning}
	if seat.Local {
		name += " (you)"
	}
	if seat.Ready {
		state = span{"ready", plain}
	}
	return append(line, span{name, seatStyle(number)}, span{"  " + hull.String() + ", ", faint}, state)
}

// pressInLobby leaves out the keys of the match, which may still be going down as it ends.
func pressInLobby(r rune, v client.View, c *client.Client) {
	if v.Self == rules.Nobody {
		return
	}
	switch self := v.Seats[v.Self]; {
	case r == 'r':
		c.SetReady(!self.Ready)
	case r == 'c':
		c.Choose(v.Hulls[v.Self].Next().String())
	case r == 'g':
		c.Start()
	case r == 'u':
		c.GoOn()
	case r == 'p':
		c.Resize(nextSize(v.Seats))
	case r >= '1' && r < '1'+rules.MaxPlayers:
		c.Kick(rollback.PlayerHandle(r-'1'), false)
	}
}

// nextSize adds a seat, and from the most goes round to the fewest that do.
func nextSize(seats []play.Player) int {
	if len(seats) < rules.MaxPlayers {
		return len(seats) + 1
	}
	taken := 0
	for _, seat := range seats {
		if seat.Presence != play.Vacant {
			taken++
		}
	}
	return max(taken, 2)
}

func (t *Terminal) edit(key tcell.Key, r rune, c *client.Client) {
	switch draft := *t.draft; {
	case key == tcell.KeyEscape:
		t.draft = nil
	case key == tcell.KeyEnter:
		if c.Send(draft) {
			t.draft = nil
		}
	case key == tcell.KeyBackspace, key == tcell.KeyBackspace2:
		_, last := utf8.DecodeLastRuneInString(draft)
		*t.draft = draft[:len(draft)-last]
	case r != 0 && len(draft)+utf8.RuneLen(r) <= maxChat:
		*t.draft += string(r)
	}
}

func recent(chat []client.Line, now time.Time) []client.Line {
	for len(chat) > 0 && now.Sub(chat[0].At) > chatTime {
		chat = chat[1:]
	}
	return chat
}

// drawChat wraps the chat to so many cells, and prints its last rows up to the row bottom.
func (t *Terminal) drawChat(chat []client.Line, x, bottom, cells int) {
	var rows [][]span
	for _, line := range chat[max(len(chat)-chatRows, 0):] {
		name := span{shorten(line.Name, 12) + ": ", seatStyle(line.Seat)}
		indent := width([]span{name})
		for text := line.Text; text != ""; name.text = strings.Repeat(" ", indent) {
			part := cmp.Or(shorten(text, cells-indent), text)
			rows, text = append(rows, []span{name, {part, plain}}), text[len(part):]
		}
	}
	rows = rows[max(len(rows)-chatRows-1, 0):]
	for i, row := range rows {
		t.print(x, bottom+1-len(rows)+i, row...)
	}
}

// ending returns as much of the end of a text as fits so many cells.
func ending(text string, cells int) string {
	for uniseg.StringWidth(text) > cells {
		_, text, _, _ = uniseg.FirstGraphemeClusterInString(text, -1)
	}
	return text
}
