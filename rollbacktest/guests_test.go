package rollbacktest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/guestbook"
)

type inn struct {
	Book guestbook.Book
	Sum  int
}

func innGame(t *testing.T, open bool, onDeparture func(*inn)) Game[uint8, inn] {
	game := Game[uint8, inn]{Players: 3}
	game.Step = func(s *inn, r rollback.Request[uint8, inn]) {
		require.NoError(t, guestbook.Step(&s.Book, &r))
		for _, a := range r.Arrivals {
			s.Sum += len(a.Name) + len(a.Data)
		}
		for range r.Departures {
			onDeparture(s)
		}
		s.Sum += int(r.Inputs[0].Input)
	}
	game.Configure = func(b *rollback.SessionBuilder[uint8, inn]) {
		b.WithProfile(1, "Bo", []byte{1})
		if open {
			b.WithOpenWorld(time.Second)
		}
	}
	return game
}

func TestPlayersComeAndGoByThemselves(t *testing.T) {
	for _, open := range []bool{false, true} {
		departures := 0
		game := innGame(t, open, func(*inn) { departures++ })
		SyncTest(t, game)
		assert.Positive(t, departures)
		game.Configure = nil
		if open {
			game.Configure = func(b *rollback.SessionBuilder[uint8, inn]) { b.WithOpenWorld(time.Second) }
		}
		Match(t, game)
	}
}

func TestAMistakeInADepartureIsFoundAndShrunk(t *testing.T) {
	for _, open := range []bool{false, true} {
		unsaved := 0
		r := newRig(t, innGame(t, open, func(s *inn) { unsaved++; s.Sum += unsaved }), nil)
		_, found := r.search(2)
		require.NotNil(t, found)
		assert.Contains(t, r.explain(found, 2), "departs")
	}
}

func TestStrangersJoinAMatchOfAnOpenWorld(t *testing.T) {
	for name, options := range map[string][]Option{"mesh": nil, "arbiter": {Arbiter()}} {
		t.Run(name, func(t *testing.T) {
			const departure = 1 << 24
			game := innGame(t, true, func(s *inn) { s.Sum += departure })
			got := Match(t, game, append(options, Frames(2600), Spectators(1))...)
			assert.Equal(t, 3, got.State.Sum/departure, "each but the first had arrived as a stranger")
		})
	}
}

func TestAMatchFindsWhatAStrangerLacks(t *testing.T) {
	type lobby struct {
		Sum    int
		Guests int `rollback:"-"` // by mistake
	}
	game := Game[uint8, lobby]{Configure: func(b *rollback.SessionBuilder[uint8, lobby]) { b.WithOpenWorld(time.Second).WithSaveInPlace(true) }}
	game.Step = func(s *lobby, r rollback.Request[uint8, lobby]) {
		if r.Frame == 50 {
			s.Guests = 2
		}
		if r.Frame > 100 {
			s.Sum += s.Guests
		}
	}
	m := &match[uint8, lobby]{rig: newRig(t, game, []Option{Frames(900)})}
	assert.ErrorContains(t, m.play(), "visitor 1 desynced")
}

func TestAnOpenWorldMayFinishWhileAPlaceChangesHands(t *testing.T) {
	for _, options := range [][]Option{nil, {Arbiter()}} {
		for last := firstVisit; last < firstVisit+150; last += 7 {
			game := innGame(t, true, func(*inn) {})
			step := game.Step
			game.Step = func(s *inn, r rollback.Request[uint8, inn]) {
				step(s, r)
				if int(r.Frame) == last {
					r.Finish()
				}
			}
			assert.True(t, Match(t, game, options...).Finished, "at frame %d", last)
		}
	}
}
