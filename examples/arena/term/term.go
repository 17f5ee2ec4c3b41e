// Package term is the arena's front end for a terminal.
package term

import (
	"fmt"
	"time"
	"unicode"

	"github.com/gdamore/tcell/v2"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
)

// The least terminal that the game can be played in.
const minCols, minRows = 60, 18

const (
	lagStep = 20 * time.Millisecond
	// doubleEscape is how long after Esc has closed the chat another does not quit.
	doubleEscape = time.Second
)

// Terminal shows a client, and takes its keys.
type Terminal struct {
	screen tcell.Screen
	keys   *Keys
	scene  scene.Scene
	raster raster
	draft  *string // the line of chat that is being typed, or nil
	// unsent is the draft that the start of a match has closed, for the next T.
	unsent    string
	escapedAt time.Time
	inMatch   bool
}

// Open takes over the terminal until Close. Key presses go to keys.
func Open(keys *Keys) (*Terminal, error) {
	screen, err := tcell.NewScreen()
	if err == nil {
		err = screen.Init()
	}
	if err != nil {
		return nil, err
	}
	return &Terminal{screen: screen, keys: keys}, nil
}

// Close gives the terminal back as it was.
func (t *Terminal) Close() { t.screen.Fini() }

// ReadKeys handles the waiting keys, and reports whether one of them says to quit.
func (t *Terminal) ReadKeys(c *client.Client) (quit bool) {
	for range 64 {
		if !t.screen.HasPendingEvent() {
			break
		}
		switch e := t.screen.PollEvent().(type) {
		case *tcell.EventResize:
			t.screen.Sync()
		case *tcell.EventError:
			quit = true // the terminal is gone
		case *tcell.EventKey:
			quit = t.press(e, c) || quit
		}
	}
	return quit
}

func (t *Terminal) press(e *tcell.EventKey, c *client.Client) (quit bool) {
	var r rune
	if e.Key() == tcell.KeyRune {
		r = e.Rune()
	}
	if t.draft != nil && e.Key() != tcell.KeyCtrlC {
		if e.Key() == tcell.KeyEscape {
			t.escapedAt = e.When()
		}
		t.edit(e.Key(), r, c)
		return false
	}
	view := c.View()
	changeLag := func(by time.Duration) {
		lag := view.Lag
		lag.Delay = min(max(lag.Delay+by, 0), client.MaxDelay)
		_ = c.SetLag(lag) // it is within the limits
	}
	switch {
	case e.Key() == tcell.KeyEscape && e.When().Sub(t.escapedAt) < doubleEscape:
	case e.Key() == tcell.KeyEscape, e.Key() == tcell.KeyCtrlC, r == 'q', r == 'Q':
		return true
	case r == '+', r == '=':
		changeLag(lagStep)
	case r == '-':
		changeLag(-lagStep)
	case unicode.ToLower(r) == 't' && !view.Replay:
		t.draft, t.unsent = new(t.unsent), ""
	case unicode.ToLower(r) == 'l' && view.Alone:
		c.Rematch()
	case view.Phase == play.Lobby:
		pressInLobby(unicode.ToLower(r), view, c)
	case unicode.ToLower(r) == 'p':
		c.TogglePause()
	case unicode.ToLower(r) == 'g':
		c.SetSmoothing(!view.Smoothing)
	default:
		t.keys.press(e.Key(), r, e.When())
	}
	return false
}

// Update takes the view of each tick, whether or not it will be drawn.
func (t *Terminal) Update(v client.View) {
	t.scene.Update(v.Cues)
	t.scene.Hulls = v.Hulls
	if v.World != nil && !t.inMatch && t.draft != nil && v.Self != rules.Nobody {
		t.draft, t.unsent = nil, *t.draft // the keys now fly the ship
	}
	t.inMatch = v.World != nil
}

// Draw shows a view.
func (t *Terminal) Draw(v client.View) {
	defer t.screen.Show()
	t.screen.Fill(' ', plain)
	cols, rows := t.screen.Size()
	if cols < minCols || rows < minRows {
		t.centre(rows/2-1, span{"terminal too small", bright})
		t.centre(rows/2, span{fmt.Sprintf("%dx%d, needs %dx%d", cols, rows, minCols, minRows), plain})
		t.centre(rows/2+1, span{"esc quits", faint})
		return
	}
	if v.World == nil {
		t.drawLobby(v, rows)
		return
	}
	const hudRows = 3
	t.raster.fit(cols, rows-hudRows)
	t.scene.Draw(&t.raster, v.World, v.Motion, v.Self)
	height := t.raster.height / 2
	top := (rows-hudRows-height)/2 + 1
	brightness := 1.0
	if v.Phase != play.Playing {
		brightness = .45
	}
	t.raster.show(t.screen, (cols-t.raster.width)/2, top, brightness)

	t.drawScores(v, top-1, max(t.raster.width, min(cols, 80)))
	if banner, ok := v.Banner(); ok {
		t.drawBanner(banner, top+height/2-2)
	}
	t.centre(top+height, netLine(v)...)
	for i, line := range v.Standing {
		t.centre(top+i, span{shorten(line, cols-2), warning})
	}
	t.drawChat(recent(v.Chat, time.Now()), (cols-t.raster.width)/2+1, top+height-1, t.raster.width-2)
	t.drawPrompt(v, top+height+1)
}

// drawPrompt fills the last line: with what is being typed, the news, or the keys.
func (t *Terminal) drawPrompt(v client.View, y int) {
	switch cols, _ := t.screen.Size(); {
	case t.draft != nil:
		t.print(1, y, span{"say: ", faint}, span{ending(*t.draft, cols-8), bright}, span{"▏", bright})
	case v.Notice != "" && v.World != nil:
		t.centre(y, span{v.Notice, warning})
	default:
		t.centre(y, helpLine(v)...)
	}
}
