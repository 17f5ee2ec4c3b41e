package play_test

import (
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

func TestARoomOfTheHostsChoosingStartsEarlyAndIsJoinedLate(t *testing.T) {
	w, g := newWorld(t), game
	var data []string
	g.New = func(s play.Setup) *race {
		data = append(data, string(s.Data))
		return game.New(s)
	}
	options := w.options("Al")
	options.Room = func(s *relay.Settings) { s.Code, s.Data = "TRACK", []byte("hills") }
	host := w.add(play.Host(g, options))
	w.reach(play.Lobby, time.Second, host)
	host.Use(func(_ rollback.Session[uint8, race], c *relay.Client) { require.NoError(t, c.Start()) })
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
	assert.Contains(t, host.Events(), play.Event{Kind: play.EventLeft, Name: "al (2)", Handle: 1})
}

type drawer struct {
	tickets []relay.Ticket
	err     error
}

func (d *drawer) Load() (relay.Ticket, bool, error) {
	if len(d.tickets) == 0 {
		return relay.Ticket{}, false, d.err
	}
	return d.tickets[0], true, d.err
}

func (d *drawer) Save(t relay.Ticket) error {
	d.tickets = []relay.Ticket{t}
	return nil
}

func (d *drawer) Delete() error {
	d.tickets = nil
	return nil
}

func TestAGameKeepsItsOwnTicket(t *testing.T) {
	w, kept := newWorld(t), new(drawer)
	with := func(tickets *drawer) play.Options {
		options := w.options("Bo")
		options.Tickets = tickets
		return options
	}
	host := w.add(play.Host(game, w.options("Al")))
	w.reach(play.Lobby, time.Second, host)
	guest := w.add(play.Join(game, host.Code(), with(kept)))
	w.reach(play.Playing, 3*time.Second, guest)
	assert.False(t, guest.Rejoined())
	w.running = slices.DeleteFunc(w.running, func(m *match) bool { return m == guest })

	w.add(play.Join(game, "ELSEWHERE", with(kept))).Leave()
	back := w.add(play.Join(game, host.Code(), with(kept)))
	w.reach(play.Playing, 5*time.Second, back)
	assert.True(t, back.Rejoined())
	back.Leave()
	assert.Empty(t, kept.tickets)

	unreadable := &drawer{err: fs.ErrPermission}
	other := w.add(play.Host(game, with(unreadable)))
	w.reach(play.Lobby, time.Second, other)
	assert.ErrorIs(t, other.Warning(), fs.ErrPermission)
	assert.Empty(t, unreadable.tickets, "it is not written over")
}
