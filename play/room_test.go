package play_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func TestARoomOfTheHostsChoosingStartsEarlyAndIsJoinedLate(t *testing.T) {
	w, g := newWorld(t), game
	var data []string
	g.New = func(s play.Setup) *race {
		data = append(data, string(s.Data))
		return game.New(s)
	}
	options := w.options("Al")
	options.Room = relay.Settings{Code: "TRACK", Data: []byte("hills")}
	host := w.add(play.Host(g, options))
	w.reach(play.Lobby, time.Second, host)
	host.Start()
	w.reach(play.Playing, 3*time.Second, host)
	assert.Equal(t, play.Vacant, host.Players()[1].Presence)
	assert.Empty(t, host.Status(), "nobody has left")

	options = w.options("al")
	options.Choice = "bike"
	late := w.add(play.Join(g, "track", options))
	w.reach(play.Playing, 3*time.Second, late)
	p := host.Players()[1]
	assert.Equal(t, []any{"al (2)", "bike", play.Present}, []any{p.Name, p.Choice, p.Presence})
	assert.Equal(t, []string{"hills", "hills"}, data)

	host.Events()
	late.Leave()
	w.run(time.Second)
	assert.Contains(t, host.Events(), play.Event{Kind: play.EventLeft, Name: "al (2)", Handle: 1, Text: "al (2) left"})
}

func TestRejoinTakesOnlyASeatThatIsOurs(t *testing.T) {
	w := newWorld(t)
	host, guest := w.pair(game)
	assert.False(t, guest.Rejoined())
	stranger := w.add(play.Rejoin(game, host.Code(), w.options("Cy")))
	w.reach(play.Closed, second, stranger)
	assert.ErrorIs(t, stranger.Err(), relay.ErrStaleTicket)
	assert.Equal(t, "You have no seat to go back to", stranger.Status())

	guest.Close()
	w.add(play.Join(game, "ELSEWHERE", w.options("Bo"))).Leave()
	back := w.add(play.Rejoin(game, "", w.options("Bo")))
	w.reach(play.Playing, 5*second, back)
	assert.True(t, back.Rejoined())
}

func TestTheHostResizesAndKicksAndAGuestIsRefused(t *testing.T) {
	w, g := newWorld(t), game
	g.Choices = true
	host := w.add(play.Host(g, w.options("Al")))
	host.SetReady(true)
	w.reach(play.Lobby, second, host)
	guest := w.add(play.Join(g, host.Code(), w.options(" B\x1bo\n")))
	w.run(second)
	assert.True(t, guest.Players()[0].Ready)
	guest.Events()
	guest.Kick(0, false)
	guest.Choose(strings.Repeat("x", 129))
	host.Resize(6)
	w.run(second)
	assert.Regexp(t, `^\[Only the host can do that That cannot be done: .*128.* The room now has 6 seats\]$`, fmt.Sprint(guest.Events()))
	assert.True(t, guest.Room().Arbiter)
	assert.Equal(t, "Bo", host.Players()[1].Name)
	host.Kick(1, true)
	w.reach(play.Closed, second, guest)
	assert.Equal(t, "The host has removed you", guest.Status())
}

func TestAGoodbyeArrivesOverABadLineAndTheOneWhoIsLeftGoesToTheLobby(t *testing.T) {
	w := newWorld(t)
	host, guest := w.pair(game)
	host.Rematch()
	w.run(second)
	require.Equal(t, play.Playing, host.Phase(), "nobody has left")
	w.net.Cut("Bo2", "relay")
	guest.Leave()
	w.run(second / 2)
	assert.Equal(t, "Leaving", guest.Status())
	w.net.Heal("Bo2", "relay")
	w.reach(play.Closed, 2*second, guest)
	w.run(second)
	assert.Equal(t, "Bo left", host.Status())
	assert.Zero(t, host.Stats().Pauses)
	host.Rematch()
	w.reach(play.Lobby, second, host)
	w.reach(play.Playing, 3*second, w.add(play.Join(game, host.Code(), w.options("Cy"))), host)
}

func TestACodeMayBePastedOrInALink(t *testing.T) {
	w := newWorld(t)
	options := w.options("Al")
	options.Room = relay.Settings{Code: "K7QM4XPD", Players: 8}
	w.reach(play.Lobby, second, w.add(play.Host(game, options)))
	for _, text := range []string{
		"k7qm-4xpd", " “K7QM 4XPD”\r\n", "http://127.0.0.1:8080/?room=K7QM4XPD", "127.0.0.1/play/?from=chat&room=k7qm%204xpd#top",
		"come and play: <https://127.0.0.1/?room=K7QM4XPD>.", "HTTP://127.0.0.1/?ROOM=K7QM4XPD&utm_source=x",
	} {
		w.reach(play.Lobby, second, w.add(play.Join(game, text, w.options("Bo"))))
	}
	for text, want := range map[string]string{"": "Type the room's code", "http://127.0.0.1/": "leads to no room", "?room=%zz": "Type the", "A1B@x": "cut short"} {
		_, err := play.Join(game, text, w.options("Bo"))
		assert.Contains(t, play.Explain(err), want)
	}
}

func TestAHostWhoIsTheRelayWinsOnlyIfTheOtherSaysThatItLeaves(t *testing.T) {
	for _, arbiter := range []bool{false, true} {
		for want, quit := range map[rollback.Outcome]func(*match){
			rollback.Forfeited: (*match).Leave, rollback.Unconfirmed: (*match).Close,
		} {
			w := newWorldWith(t, server.Config{InPlayer: true})
			options := w.options("Al")
			options.Room.Arbiter = arbiter
			host := w.add(play.Host(game, options))
			w.reach(play.Lobby, second, host)
			guest := w.add(play.Join(game, host.Code(), w.options("Bo")))
			w.reach(play.Playing, 3*second, host, guest)
			quit(guest)
			w.reach(play.Finished, 60*second, host)
			assert.Equal(t, want, resultOf(host).Outcome, "arbiter %v", arbiter)
			w.run(second)
			assert.Equal(t, want, host.Room().Result.Outcome, "the relay's own word")
		}
	}
}

func TestAStateThatTheGameRefusesClosesTheMatch(t *testing.T) {
	w, g := newWorld(t), game
	g.Attach = func(*race) error { return fs.ErrInvalid }
	host, guest := w.pair(g)
	w.run(second)
	guest.Close()
	guest = w.add(play.Join(g, host.Code(), w.options("Bo")))
	w.reach(play.Closed, 5*second, guest)
	assert.ErrorIs(t, guest.Err(), fs.ErrInvalid)
	assert.Nil(t, guest.State())
}

func TestAReplayThatPlayDidNotRecordPlays(t *testing.T) {
	var recording bytes.Buffer
	recorder := rollback.NewRecorder(&recording, rollback.RecorderOptions{Metadata: []byte("not ours")})
	session, err := rollback.NewSessionBuilder[uint8, race]().WithGameVersion(game.Name).WithRecorder(recorder).
		AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Local(), 1).StartP2PSession(nil)
	require.NoError(t, err)
	state := race{Seed: 7}
	for session.CurrentState() != rollback.StateEnded {
		require.NoError(t, rollback.Tick(session, &state, pedal, game.Step))
	}
	require.NoError(t, recorder.Close())

	w := newWorld(t)
	replay := w.add(play.Replay(game, &recording, play.Options{Clock: w.clock}))
	w.reach(play.Finished, 11*second, replay)
	assert.Equal(t, state, *replay.State())
}
