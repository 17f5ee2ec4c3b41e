package starsim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

func TestAReaderIsToldOfTextsThatWentWithTheArbiterAndTheirSender(t *testing.T) {
	for _, end := range []Fault{{Leave, 1, 3 * second, 0}, {Outage, 1, 3 * second, 30 * second}, {Crash, 1, 3 * second, 2 * second}} {
		for seats := 2; seats <= 3; seats++ {
			s := match(seats, Fault{Deaf, 0, 2 * second, 1600 * ms}, end, Fault{Die, 0, 3500 * ms, 200 * ms})
			s.Chat = true
			w := New(s)
			w.Run(15 * second)
			reader := w.Seated[0]
			require.True(t, reader.alive())
			missed := EventsOf[rollback.MessagesMissedEvent](reader)
			require.Len(t, missed, 1, "%v with %d seats", end, seats)
			assert.Equal(t, []rollback.PlayerHandle{1}, missed[0].Handles)
			assert.Zero(t, missed[0].Count)
		}
	}
}

func TestATakeoverWarnsOfNobodyWhoComesBackOrHadGoneBefore(t *testing.T) {
	s := match(4, Fault{Leave, 3, 2 * second, 0}, Fault{Die, 0, 3 * second, 200 * ms})
	s.Chat = true
	for _, p := range play(t, s).Processes {
		assert.Empty(t, EventsOf[rollback.MessagesMissedEvent](p))
	}
}

func TestASuccessorVerifiesNothingWithoutThoseWhoVerifiedBeforeIt(t *testing.T) {
	// Player 0 plays on and verifies alone. Only player 1 reaches the successor.
	s := match(2, Fault{Outage, 1, 2 * second, 7 * second}, Fault{Outage, 0, 9 * second, 20 * second}, Fault{Die, 0, 9 * second, 100 * ms})
	s.KeepAfter = 50 * ms
	w := New(s)
	w.Run(25 * second)
	require.Greater(t, w.Seated[0].Player.LastVerifiedFrame(), rollback.Frame(400))
	require.Greater(t, w.Seated[1].Player.ConfirmedFrame(), rollback.Frame(600))
	assert.LessOrEqual(t, w.Seated[1].Player.LastVerifiedFrame(), rollback.Frame(120))
	w.checkVerified()
	assert.Empty(t, w.problems)
}

func TestTheSurvivorOfATakeoverVerifiesAloneIfNobodyElseCanHave(t *testing.T) {
	for _, lostAt := range []int{2, 9} {
		s := match(2, Fault{Outage, 1, second * time.Duration(lostAt), 30 * second}, Fault{Die, 0, 9 * second, 100 * ms})
		s.KeepAfter = 50 * ms
		w := New(s)
		w.Run(25 * second)
		assert.Greater(t, w.Seated[0].Player.LastVerifiedFrame(), w.frame-90)
	}
}

func TestADesyncThatTheOpponentLeavesWithIsFound(t *testing.T) {
	for _, delay := range []int{5, 120} {
		s := match(2, Fault{Corrupt, 1, 4700 * ms, 0}, Fault{Leave, 1, 5600 * ms, 0})
		s.SumInterval = 180
		s.Lines = []socket.Conditions{{Delay: 5 * ms}, {Delay: time.Duration(delay) * ms}}
		for _, s.Sparse = range []bool{false, true} {
			w := New(s)
			w.Run(15 * second)
			survivor := w.Seated[0]
			require.Greater(t, w.Seated[1].State.WrongSince, rollback.Frame(180))
			require.Less(t, w.Seated[1].confirmed, rollback.Frame(360))
			assert.Len(t, EventsOf[rollback.DesyncDetectedEvent](survivor), 1)
			assert.EqualValues(t, 180, survivor.Player.LastVerifiedFrame())
		}
	}
}

func TestTheWinnerOfATieAtFrameZeroEndsOnceItIsAlone(t *testing.T) {
	s := match(3)
	s.Repair = true
	w := New(s)
	for seat, p := range w.Seated {
		p.State.Digest = uint64(seat)
	}
	w.Run(3 * second)
	for _, p := range w.Seated {
		assert.ErrorContains(t, p.Session.Err(), "started from different states")
	}
}

func TestARestartedArbiterVerifiesAgainThoughAPlayerHadOnlyJustJoined(t *testing.T) {
	s := match(2, Fault{Join, 1, 1500 * ms, 0}, Fault{Die, 0, 1900 * ms, 200 * ms})
	s.Open = 1
	s.SumInterval = 120
	s.Restarts = true
	w := play(t, s)
	assert.Greater(t, w.Seated[0].Player.LastVerifiedFrame(), rollback.Frame(240))
}

// The seed's players have a window of nearly four seconds, and have used all of it when the successor comes.
func TestTheClockRunsOnToPlayersWhoAreFarAhead(t *testing.T) { play(t, Generate(36367)) }
