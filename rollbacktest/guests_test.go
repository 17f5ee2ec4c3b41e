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
