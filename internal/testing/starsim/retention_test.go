package starsim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

const minute = time.Minute

// heavy is a match whose log grows by a megabyte in about three minutes.
func heavy(faults ...Fault) Scenario {
	s := match(3, faults...)
	s.FPS, s.Sticks, s.Seats = 30, true, []int{7, 7, 7}
	return s
}

func TestARoomThatSavesInPlaceKeepsTheLogOnlySinceItsLastSnapshot(t *testing.T) {
	s := heavy(Fault{Crash, 2, 12 * minute, second})
	s.Funcs = true
	w := New(s)
	w.Run(3 * minute)
	young := w.Arbiter.Stats().Bytes
	for w.Now < 6*minute && len(w.problems) == 0 {
		w.Run(w.Now + 10*second)
		require.Less(t, w.Arbiter.Stats().Bytes, young*3/2)
	}
	assert.LessOrEqual(t, w.Arbiter.Stats().Snapshots, uint64(2))

	// From here on the state has no snapshots.
	for _, p := range w.Seated {
		p.closesAt = w.frame + 60
	}
	w.Run(s.Length + 3*Settle)
	require.NoError(t, w.Check())
	loaded := EventsOf[rollback.SnapshotLoadedEvent](w.Seated[2])
	require.Len(t, loaded, 1)
	assert.Less(t, loaded[0].Frame, w.Seated[0].closesAt)
}

func TestAStateWithNoSnapshotIsJoinedByTheLogAfterATakeover(t *testing.T) {
	// The joiner comes before the successor has the start of the log, and a donor drops out meanwhile.
	s := heavy(Fault{Die, 0, minute, 200 * ms}, Fault{Crash, 2, minute, second}, Fault{Outage, 0, minute + 2*second, 3 * second})
	s.InPlace = true
	w := New(s)
	w.Run(minute + 2*second)
	require.Len(t, w.takeovers, 1)
	require.Less(t, w.Arbiter.Stats().Bytes, 300<<10, "it went on with a part")
	w.Run(s.Length + 3*Settle)
	require.NoError(t, w.Check())
	assert.Empty(t, EventsOf[rollback.SnapshotLoadedEvent](w.Seated[2]))
}

func TestThoseWhoAreBehindATakeoverGetTheLogThatTheyLack(t *testing.T) {
	s := heavy(Fault{Watch, 0, 0, 0}, Fault{Outage, 1, 40 * second, 12 * second}, Fault{Die, 0, 48 * second, 200 * ms})
	s.BroadcastDelay = 30 * second
	for _, p := range play(t, s).Processes {
		assert.Empty(t, EventsOf[rollback.SnapshotLoadedEvent](p))
	}
}

func TestASnapshotThatIsPassedOnAsItComesOutlivesItsDonor(t *testing.T) {
	for _, kind := range []Kind{Leave, Outage, Corrupt} {
		s := match(4, Fault{Crash, 3, 11 * second, second}, Fault{kind, 0, 13 * second, 8 * second})
		s.Ballast, s.Repair, s.Sparse = 300<<10, true, true
		for range s.Seats {
			s.Lines = append(s.Lines, s.line(len(s.Lines)))
			s.Lines[len(s.Lines)-1].Bandwidth = 100_000
		}
		w := New(s)
		w.Run(13 * second)
		back := w.Seated[3]
		received, _ := back.Player.Progress()
		require.Zero(t, w.Arbiter.Stats().Snapshots)
		require.Positive(t, received)
		w.Run(35 * second)
		require.Empty(t, w.problems)
		assert.Greater(t, back.Player.LastVerifiedFrame(), w.frame-90, kind)
	}
}
