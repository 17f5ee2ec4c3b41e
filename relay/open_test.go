package relay_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func TestASeatOfAnOpenRoomChangesHandsWhileItsNodeDies(t *testing.T) {
	for _, arbiter := range []bool{false, true} {
		t.Run(fmt.Sprint("arbiter ", arbiter), func(t *testing.T) {
			f := newFleet(t, server.Limits{})
			require.NoError(t, f.players[0].SetSettings(relay.Settings{Players: 3, Arbiter: arbiter, Open: true}))
			f.run(time.Second)
			p := f.start(f.players)
			f.agree(p...)
			turns := map[rollback.Frame]string{}
			f.games[p[0]].rule = func(_ *tally, r rollback.Request[uint8, tally]) {
				delete(turns, r.Frame)
				for _, a := range r.Arrivals {
					turns[r.Frame] += fmt.Sprint("+", a.Handle)
				}
				for _, handle := range r.Departures {
					turns[r.Frame] += fmt.Sprint("-", handle)
				}
			}
			assert.ErrorIs(t, f.closed(f.join("ROOM", at(f.nodes...))), relay.ErrRoomFull)

			for range 2 {
				owner := f.owner()
				p[2].Leave()
				f.run(200 * time.Millisecond)
				p[2] = f.join("ROOM", at(f.nodes...))
				require.NoError(t, p[2].Err())
				f.until("its session", func() bool { return f.games[p[2]] != nil })
				owner.dead = true
				f.agree(p...)
			}
			var story []string
			for _, frame := range slices.Sorted(maps.Keys(turns)) {
				story = append(story, turns[frame])
			}
			assert.Equal(t, []string{"-2", "+2", "-2", "+2"}, story)
		})
	}
}

func TestAnOpenRoomClosesOnlyWhenNobodyHasPlayedForLong(t *testing.T) {
	w := newWorld(t, server.Config{Limits: server.Limits{MatchTimeout: 5 * time.Second}})
	host := w.create(relay.Settings{Players: 3, Code: "ROOM", Open: true})
	w.start([]*peer{host})
	guest := w.join("ROOM")
	for range 4 {
		w.run(3 * time.Second)
		require.True(t, w.reaches(guest, host))
	}
	assert.ErrorContains(t, w.closed(host), "nobody has played")
}
