package term

import (
	"strings"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// shown returns the text that a view puts on a terminal of that size.
func shown(t *testing.T, v client.View, cols, rows int) string {
	screen := tcell.NewSimulationScreen("UTF-8")
	require.NoError(t, screen.Init())
	defer screen.Fini()
	screen.SetSize(cols, rows)
	(&Terminal{screen: screen}).Draw(v)
	var text strings.Builder
	for y := range rows {
		for x := range cols {
			cell, _, _ := screen.Get(x, y)
			text.WriteString(cell)
		}
		text.WriteByte('\n')
	}
	return text.String()
}

var abcd = relay.Settings{Code: "ABCD"}

func pausedView() client.View {
	w := rules.New(4, 1, 0)
	return client.View{
		Phase: play.Paused, Settings: abcd, World: &w, Status: "Waiting for P3, 12 s",
		Seats: []play.Player{{Name: "P1"}, {Name: strings.Repeat("界", 21)}, {Name: "P3", Presence: play.Awaited}, {Name: "P4"}},
		Net:   play.Stats{Ping: 84 * time.Millisecond, Rollbacks: 7, Depth: 3, Pauses: 1},
	}
}

func TestTheHUDFitsEverySizeThatIsAccepted(t *testing.T) {
	for _, size := range [][2]int{{minCols, minRows}, {80, 24}, {81, 19}, {61, 70}, {300, 90}} {
		text := shown(t, pausedView(), size[0], size[1])
		for _, want := range []string{"P1 ♥♥♥", "P4 ♥♥♥ 0", "ping 84 ms", "rollbacks 7/s, 3 deep", "pauses 1", "Waiting for P3, 12 s", "esc quit"} {
			assert.Contains(t, text, want, "%v", size)
		}
	}
}

func TestASmallTerminalSaysWhatItNeeds(t *testing.T) {
	assert.Contains(t, shown(t, pausedView(), 40, 10), "40x10, needs 60x18")
	assert.NotPanics(t, func() { shown(t, pausedView(), 1, 1) })
}

func TestTheLobbyShowsTheCode(t *testing.T) {
	text := shown(t, client.View{Phase: play.Lobby, Settings: abcd, Seats: []play.Player{{Name: "P1", Local: true}, {Presence: play.Vacant}}}, minCols, minRows)
	for _, want := range []string{"ROOM ABCD", "P1 (you)", "waiting"} {
		assert.Contains(t, text, want)
	}
}

func TestKeysNeedNoRelease(t *testing.T) {
	var k Keys
	at := time.Unix(1e9, 0)
	k.press(tcell.KeyRight, 0, at)
	k.press(tcell.KeyRune, ' ', at)
	assert.Equal(t, rules.Input{X: 1, Fire: true}, k.Input(nil, 0))
	assert.Equal(t, rules.Input{X: 1}, k.Input(nil, 0), "the course lasts, the shot does not")

	k.press(tcell.KeyRune, 'W', at.Add(time.Second))
	assert.Equal(t, rules.Input{Y: -1}, k.Input(nil, 0), "a later key replaces the course")
	k.press(tcell.KeyLeft, 0, at.Add(time.Second+chord/2))
	assert.Equal(t, rules.Input{X: -1, Y: -1}, k.Input(nil, 0), "two at once make a diagonal")
	k.press(tcell.KeyRune, 'z', at.Add(2*time.Second))
	assert.Zero(t, k.Input(nil, 0))
}

func TestTheLobbyShowsChoicesChatAndEveryKey(t *testing.T) {
	text := shown(t, client.View{
		Phase: play.Lobby, Settings: abcd, Hosting: true, Status: "Get ready", Standing: []string{"P3 left the room"},
		Seats: []play.Player{{Name: "P1"}, {Name: "P2", Ready: true}}, Hulls: [rules.MaxPlayers]scene.Hull{scene.Wing},
		Past: client.Past{Outcome: "P2 won the match", Chat: []client.Line{{Name: "P2", Seat: 1, Text: "gg"}, {Name: strings.Repeat("界", 21), Seat: rules.Nobody, Text: strings.Repeat("long ", 12) + "end"}}},
	}, minCols, minRows)
	for _, want := range []string{"wing, not ready", "orb, ready", "P2 won the match. Get ready", "P2: gg", "long end", "P3 left the room", "r ready", "1-4 kick"} {
		assert.Contains(t, text, want)
	}
}

func TestKeysGoToTheChatWhileALineIsOpen(t *testing.T) {
	now := time.Unix(1e9, 0)
	clock := func() time.Time { return now }
	network := socket.NewNetwork(1, clock)
	listen := func(addr socket.Addr) socket.NonBlockingSocket {
		sock, err := network.Listen(addr)
		require.NoError(t, err)
		return sock
	}
	hub, err := server.New(listen("relay"), clock, server.Config{})
	require.NoError(t, err)
	terminal := &Terminal{keys: new(Keys)}
	c, err := client.Open(client.Config{Options: play.Options{Relay: "relay", Socket: listen("host"), Clock: clock, Dir: t.TempDir(), Room: relay.Settings{Players: 2}}, Pilot: terminal.keys.Input})
	require.NoError(t, err)
	defer c.Match.Close()
	for _, r := range "zcrptquit r!\b\r" {
		assert.False(t, terminal.press(tcell.NewEventKey(tcell.KeyRune, r, 0), c))
		for range 20 {
			now = now.Add(time.Second / rules.FPS)
			hub.Poll()
			c.Tick()
		}
	}
	v := c.View()
	assert.Equal(t, []play.Player{{Name: "Player 1", Choice: "dart", Local: true}, {Name: "Player 2", Presence: play.Vacant}, {Name: "Player 3", Presence: play.Vacant}}, v.Seats)
	require.Len(t, v.Chat, 1)
	assert.Equal(t, "quit r", v.Chat[0].Text)

	press := func(key tcell.Key, r rune) bool { return terminal.press(tcell.NewEventKey(key, r, 0), c) }
	press(tcell.KeyRune, 't')
	press(tcell.KeyRune, 'h')
	terminal.Update(client.View{World: new(rules.World)})
	assert.Nil(t, terminal.draft, "the start of a match closes the chat")
	press(tcell.KeyRune, 't')
	assert.Equal(t, "h", *terminal.draft)
	press(tcell.KeyEscape, 0)
	assert.False(t, press(tcell.KeyEscape, 0), "Esc twice only closes the chat")
}
