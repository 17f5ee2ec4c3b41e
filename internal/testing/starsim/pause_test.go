package starsim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// allStand checks that everyone who is alive is paused on one frame, with one state, and returns that frame.
func allStand(t *testing.T, w *World) rollback.Frame {
	t.Helper()
	first := w.Seated[0]
	for _, p := range w.Processes {
		if p.alive() {
			require.NotNil(t, p.Paused, p)
			require.Equal(t, first.Paused.Frame, p.Session.CurrentFrame(), p)
			require.Equal(t, first.State.Digest, p.State.Digest, p)
		}
	}
	return first.Paused.Frame
}

func TestAPauseHoldsThroughARepairARestartAndATakeover(t *testing.T) {
	s := match(4, Fault{Corrupt, 2, 1900 * ms, 0}, Fault{Crash, 3, 4 * second, 3 * second}, Fault{Die, 0, 7100 * ms, second}, Fault{Watch, 0, 12 * second, 0})
	s.SumInterval = 10
	s.Repair = true
	s.Calls = []Call{{Seat: 1, At: 2 * second}, {Seat: 2, At: 2 * second}, {Seat: 3, At: 20 * second, Resume: true}}
	inEveryMode(t, s, func(t *testing.T, s Scenario) {
		s.Repair = !s.InPlace
		if s.InPlace {
			s.Faults = s.Faults[1:]
		}
		w := New(s)
		w.Run(3900 * ms)
		frame := allStand(t, w)
		w.Run(19 * second)
		assert.Equal(t, frame, allStand(t, w))
		assert.Len(t, EventsOf[rollback.JoinedEvent](w.Seated[0]), 1, "the restarted player is back before play goes on")
		w.Run(30 * second)
		require.NoError(t, w.Check())
		assert.Len(t, EventsOf[rollback.MatchPausedEvent](w.Seated[0]), 1)
	})
}

func TestAPauseMovesUpToAPlayerWhoGuessedPastIt(t *testing.T) {
	s := match(3, Fault{Deaf, 2, 1900 * ms, 1500 * ms})
	s.Window = 64
	s.Calls = []Call{{Seat: 1, At: 2 * second}}
	w := New(s)
	w.Run(3 * second)
	early := w.Seated[0].Paused.Frame
	require.Greater(t, w.Seated[2].Session.CurrentFrame(), early)
	w.Run(6 * second)
	assert.Greater(t, allStand(t, w), early)
}

func TestADelayedSpectatorIsToldWhyItStandsStill(t *testing.T) {
	s := match(2, Fault{Watch, 0, 0, 0})
	s.BroadcastDelay = 2 * second
	s.Calls = []Call{{Seat: 1, At: 4 * second}, {Seat: 1, At: 8 * second, Resume: true}}
	w := New(s)
	w.Run(7 * second)
	viewer := w.Processes[2]
	assert.Equal(t, rollback.StatePaused, viewer.Session.CurrentState())
	w.Run(15 * second)
	require.NoError(t, w.Check())
	assert.Len(t, EventsOf[rollback.MatchPausedEvent](viewer), 1)
}

func TestPlayersWhoAllStopTickingLoseNeitherFramesNorSeats(t *testing.T) {
	for _, calls := range [][]Call{nil, {{Seat: 0, At: 2 * second}, {Seat: 1, At: 22 * second, Resume: true}}} {
		s := match(2)
		s.Lines = []socket.Conditions{{Delay: 30 * ms}, {Delay: 50 * ms}}
		s.Calls = calls
		w := New(s)
		w.Run(2 * second)
		before := w.frame
		for _, p := range w.Seated {
			p.onlyPolls = true
		}
		w.Run(22 * second)
		assert.Less(t, w.frame-before, rollback.Frame(30))
		t.Logf("%d frames go by, with the calls %v", w.frame-before, calls)
		for _, p := range w.Seated {
			p.onlyPolls = false
		}
		w.Run(25 * second)
		for _, p := range w.Seated {
			assert.Empty(t, EventsOf[rollback.DisconnectedEvent](p))
			assert.Less(t, w.Now-p.presentAt, 100*time.Millisecond)
		}
	}
}

func TestOneWhoRejoinsInAPauseGuessesNoArrivalOfAPlayerWhoLeft(t *testing.T) {
	for late := range 12 {
		s := match(3, Fault{Leave, 2, 600 * ms, 0}, Fault{Crash, 1, 1050 * ms, 250 * ms})
		s.FPS = 30
		s.Delay = 0
		s.Named = true
		s.Lines = []socket.Conditions{{Delay: ms}, {Delay: 26 * ms}, {Delay: 33 * ms}}
		s.Calls = []Call{{Seat: 1, At: 966 * ms}, {Seat: 0, At: 3*second + time.Duration(late)*3*ms, Resume: true}}
		w := New(s)
		w.Run(5 * second)
		require.Empty(t, w.problems)
	}
}
