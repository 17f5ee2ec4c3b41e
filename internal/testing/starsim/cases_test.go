package starsim

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/star/server"
	"github.com/rollback/rollback/socket"
)

const second = time.Second

// inEveryMode runs a test with each way of filling and of saving.
func inEveryMode(t *testing.T, s Scenario, test func(t *testing.T, s Scenario)) {
	for name, set := range map[string]func(*Scenario){
		"held":     func(*Scenario) {},
		"commands": func(s *Scenario) { s.Commands = true },
		"lockstep": func(s *Scenario) { s.Lockstep, s.Commands = true, true },
		"sparse":   func(s *Scenario) { s.Sparse = true },
		"in place": func(s *Scenario) { s.InPlace = true },
		"presses":  func(s *Scenario) { s.Presses = true },
		"funcs":    func(s *Scenario) { s.Funcs = true },
	} {
		s := s
		set(&s)
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

func TestOneBadPlayerHoldsNobodyUpAndIsBackWithinTwoSeconds(t *testing.T) {
	for _, kind := range []Kind{Dropouts, Slow, Outage, Deaf, Mute, Hidden, Freeze, BadLine, Crash, Flood} {
		t.Run(kind.String(), func(t *testing.T) {
			inEveryMode(t, match(4, Fault{kind, 3, 2 * second, 10200 * ms}), func(t *testing.T, s Scenario) {
				w := New(s)
				w.Run(s.Length + 2*second)
				bad := w.Seated[3]
				require.Less(t, w.Now-bad.presentAt, 400*ms, "its input stands again")
				filled, given := w.Arbiter.Stats().Filled, len(bad.given[3])
				w.Run(w.Now + 3*second)
				assert.Equal(t, filled, w.Arbiter.Stats().Filled)
				assert.Greater(t, len(bad.given[3]), given+15)
				for _, p := range w.Seated[:3] {
					assert.Zero(t, p.Idle, p)
				}
				require.NoError(t, w.Check())
			})
		})
	}
}

func TestLatencyIsPaidByWhoeverHasIt(t *testing.T) {
	s := match(3)
	s.Lines = []socket.Conditions{{Delay: 5 * ms}, {Delay: 5 * ms}, {Delay: 200 * ms}}
	w := play(t, s)
	near, far := w.Seated[0].Player, w.Seated[2].Player
	assert.Zero(t, w.Arbiter.Stats().Filled)
	assert.LessOrEqual(t, near.Stats().MaxRollbackDepth, 3)
	assert.Greater(t, far.Stats().MaxRollbackDepth, 20)
	assert.Greater(t, far.MaxPrediction(), 30)
	for handle, ping := range []time.Duration{10 * ms, 10 * ms, 400 * ms} {
		stats, err := near.NetworkStats(rollback.PlayerHandle(handle))
		require.NoError(t, err)
		assert.InDelta(t, ping, stats.Ping, float64(15*ms))
	}

	s.Window = 8
	far = play(t, s).Seated[2].Player
	delay, _ := far.InputDelay(2)
	assert.Equal(t, 8, far.MaxPrediction())
	assert.InDelta(t, 20, delay, 2, "the delay makes up for the window")
}

func TestAnOutageIsToldToEveryone(t *testing.T) {
	w := play(t, match(3, Fault{Mute, 2, 2 * second, 4 * second}))
	host, bad := w.Seated[0], w.Seated[2]
	assert.Len(t, EventsOf[rollback.NetworkInterruptedEvent](host), 1)
	lost, joined := EventsOf[rollback.DisconnectedEvent](host), EventsOf[rollback.JoinedEvent](host)
	require.Len(t, lost, 1)
	require.Len(t, joined, 1)
	assert.Equal(t, rollback.DisconnectTimedOut, lost[0].Reason)
	assert.EqualValues(t, "seat2", joined[0].Addr)
	assert.Equal(t, []rollback.JoinedEvent{{Handles: joined[0].Handles, Frame: joined[0].Frame}}, EventsOf[rollback.JoinedEvent](bad))
	for f, absent := range map[rollback.Frame]bool{lost[0].LastFrame: false, lost[0].LastFrame + 1: true, joined[0].Frame - 1: true, joined[0].Frame: false} {
		assert.Equal(t, absent, host.row(f)[2].absent, "frame %d", f)
	}
	assert.NotEmpty(t, EventsOf[rollback.InputReplacedEvent](bad))
	for _, p := range w.Seated {
		stats, err := p.Player.NetworkStats(2)
		require.NoError(t, err)
		assert.InDelta(t, 114, stats.FilledInputs, 4, "the disconnect timeout, less the tolerance")
	}
	assert.Empty(t, EventsOf[rollback.SnapshotLoadedEvent](bad), "the same session catches up")
}

func TestTheClockStandsStillWhileTheArbiterCannotHear(t *testing.T) {
	for _, kind := range []Kind{Pause, Isolate} {
		w := play(t, match(3, Fault{kind, 0, 2 * second, 4 * second}))
		assert.Zero(t, w.Arbiter.Stats().Filled, kind)
		for _, p := range w.Seated {
			assert.Empty(t, EventsOf[rollback.DisconnectedEvent](p), kind)
		}
	}
}

func TestADonorOnAHomeLineWithAnUploadPlaysOn(t *testing.T) {
	s := match(2, Fault{Crash, 1, 3 * second, second})
	s.Ballast, s.Length = 256<<10, 8*second
	s.Lines = []socket.Conditions{{Delay: 10 * ms, Bandwidth: 250_000, QueueBytes: 7500, Upload: true}}
	assert.Len(t, EventsOf[rollback.SnapshotLoadedEvent](play(t, s).Seated[1]), 1)
}

func TestAKickBeforeTheStartTakesAllOfASessionsPlayers(t *testing.T) {
	s := match(2, Fault{Outage, 1, 0, 2 * second}, Fault{Kick, 1, second, 0})
	s.Seats[1] = 2
	play(t, s)
}

func TestEveryFPSPlays(t *testing.T) {
	for _, fps := range []int{2, 5, 20, 240} {
		s := match(3, Fault{Crash, 2, 5 * second, second})
		s.FPS, s.SumInterval = fps, fps
		w := New(s)
		w.Run(30 * second)
		for _, p := range w.Seated {
			assert.Greater(t, p.Player.LastVerifiedFrame(), w.frame-rollback.Frame(2*fps+3), fps)
			assert.Empty(t, EventsOf[rollback.InputReplacedEvent](p), fps)
			assert.Zero(t, p.Player.Stats().Stalls, fps)
			assert.LessOrEqual(t, len(EventsOf[rollback.NetworkInterruptedEvent](p)), 1, "%d: %v", fps, p.Events)
		}
	}
}

func TestTheLongestToleranceFitsTheWindowAtTheHighestFPS(t *testing.T) {
	s := match(3, Fault{Outage, 2, 2 * second, second})
	s.FPS, s.Tolerance = 240, 500*ms
	s.Lines = []socket.Conditions{{Delay: 50 * ms}, {Delay: 50 * ms}, {Delay: 50 * ms}}
	assert.Zero(t, play(t, s).Seated[0].Player.Stats().Stalls)
}

func TestSixtyFourPlayers(t *testing.T) {
	s := match(60, Fault{Crash, 59, 2 * second, second}, Fault{Die, 0, 4 * second, 200 * ms}, Fault{Watch, 0, 3 * second, 0})
	s.Seats[7] = 5
	assert.Equal(t, 64, play(t, s).Arbiter.Stats().Players)
}

func TestTheLargestRoomOfSticksOutlivesItsArbiterOnMixedLines(t *testing.T) {
	s := match(8, Fault{Crash, 7, 2 * second, second}, Fault{Die, 0, 4 * second, 200 * ms}, Fault{Watch, 0, 3 * second, 0})
	s.Sticks, s.Named, s.Chat = true, true, true
	for seat := range s.Seats {
		s.Seats[seat] = 32
		s.Lines = append(s.Lines, socket.Conditions{Delay: time.Duration(10+16*seat) * ms, Loss: float64(seat) / 70})
	}
	w := New(s)
	w.Run(9 * second)
	before := w.Arbiter.Stats()
	w.Run(12 * second)
	require.NoError(t, w.Check())
	after := w.Arbiter.Stats()
	assert.Equal(t, 256, after.Players)
	assert.Less(t, 100*(after.Filled-before.Filled), after.Inputs-before.Inputs)
}

func TestAThousandSpectatorsCostThePlayersOneSnapshot(t *testing.T) {
	watched := func(spectators int) (w *World, up, down int) {
		s := match(2)
		s.Ballast = 2000
		for i := range spectators {
			s.Faults = append(s.Faults, Fault{Kind: Watch, At: 11*second + time.Duration(i/100)*100*ms})
		}
		s.Length = 8 * second
		w = play(t, s)
		for _, p := range w.Seated {
			sent, received := p.Traffic()
			up += sent
			down += received
		}
		return w, up, down
	}
	_, up, down := watched(0)
	w, upWatched, downWatched := watched(server.MaxSpectators)
	assert.Equal(t, server.MaxSpectators, w.Arbiter.Stats().Spectators)
	assert.EqualValues(t, 1, w.Arbiter.Stats().Snapshots)
	assert.InDelta(t, up+2000, upWatched, 1000)
	assert.InDelta(t, down, downWatched, 1000)

	w.startProcess(spectator)
	w.Run(w.Now + second)
	assert.ErrorIs(t, w.Processes[len(w.Processes)-1].Session.Err(), rollback.ErrRefused)
}

func TestALateSpectatorBehindALongDelayStartsAtOnce(t *testing.T) {
	s := match(2, Fault{Watch, 0, 400 * second, 0})
	s.FPS, s.BroadcastDelay = 30, time.Minute
	w := New(s)
	w.Run(403 * second)
	require.NoError(t, w.Check())
	assert.Len(t, EventsOf[rollback.SnapshotLoadedEvent](w.Processes[2]), 1)
	assert.Less(t, w.Arbiter.Stats().Snapshots, uint64(6))
}

func TestAPlayerWhoFallsOutOfTheLogGetsASnapshot(t *testing.T) {
	s := match(3, Fault{Freeze, 2, 2 * second, 140 * second})
	s.Commands = true
	w := New(s)
	w.Run(s.Length + Settle)
	w.checkEnds()
	w.checkState(w.Seated[2], w.checkLog())
	require.Empty(t, w.problems)
	assert.Len(t, EventsOf[rollback.SnapshotLoadedEvent](w.Seated[2]), 1)
	assert.Less(t, w.Arbiter.Stats().Bytes, 200<<10)
}

func TestAStateWithNoSnapshotIsJoinedByTheLogUpToItsLimit(t *testing.T) {
	s := match(2, Fault{Crash, 1, 600 * second, second})
	s.InPlace = true
	w := New(s)
	w.Run(s.Length + 4*second)
	require.NoError(t, w.Check(), "ten minutes are caught up with")
	assert.Empty(t, w.Seated[0].Violations.Violations())

	s = match(2, Fault{Crash, 1, 150 * second, second})
	s.InPlace, s.LogLimit = true, server.MinLogLimit
	w = New(s)
	w.Run(s.Length + second)
	assert.ErrorIs(t, w.Seated[1].Session.Err(), rollback.ErrSerialization)
	assert.ErrorContains(t, w.Seated[1].Session.Err(), "the first inputs are no longer kept")
	assert.Less(t, w.Arbiter.Stats().Bytes, server.MinLogLimit+1024)
}

func TestOnlyTheMinorityIsToldAndRepaired(t *testing.T) {
	s := match(4, Fault{Corrupt, 0, 2 * second, 0}, Fault{Withhold, 3, 0, 20 * second})
	s.Repair, s.Diagnose = true, true
	w := New(s)
	w.Run(10 * second)
	wrong := w.Seated[0]
	diagnosed := EventsOf[rollback.DesyncDiagnosedEvent](wrong)
	require.Len(t, diagnosed, 1)
	assert.Equal(t, "Digest", diagnosed[0].Differences[0].Path)
	assert.Len(t, EventsOf[rollback.DesyncResolvedEvent](wrong), 1)
	for _, p := range w.Seated[1:] {
		assert.Empty(t, EventsOf[rollback.DesyncDetectedEvent](p))
		assert.Greater(t, p.Player.LastVerifiedFrame(), w.frame-90, "one who withholds blocks nothing")
	}
	assert.Equal(t, w.Seated[1].frames[500].digest, wrong.frames[500].digest)
}

func TestOfTwoWhoDifferBothAreToldAndTheJuniorIsRepaired(t *testing.T) {
	s := match(2, Fault{Corrupt, 1, 2 * second, 0})
	s.Repair = true
	w := play(t, s)
	for seat, p := range w.Seated {
		assert.Len(t, EventsOf[rollback.DesyncDetectedEvent](p), 1)
		assert.Len(t, EventsOf[rollback.SnapshotLoadedEvent](p), seat)
	}
}

func TestTwoWhoBothWaitForARepairEndWithOneState(t *testing.T) {
	for mute := 2 * second; mute < 5*second; mute += 250 * ms {
		s := match(2, Fault{Mute, 0, 2 * second, mute}, Fault{Corrupt, 1, 3 * second, 0})
		s.FPS, s.Repair = 120, true
		s.Lines = []socket.Conditions{{Delay: 109 * ms}}
		play(t, s)
	}
}

func TestAForgedSnapshotIsReplacedByAnotherDonors(t *testing.T) {
	// The first donor is the host.
	w := New(match(3, Fault{Forge, 0, second, time.Hour}, Fault{Crash, 2, 3 * second, second}))
	w.Run(10 * second)
	back := w.Seated[2]
	assert.Len(t, EventsOf[rollback.SnapshotLoadedEvent](back), 2)
	assert.Nil(t, back.State.Closure)
	assert.Greater(t, back.Player.LastVerifiedFrame(), w.frame-90)
}

func TestASuccessorGoesOnFromTheLongestLog(t *testing.T) {
	s := match(3, Fault{Deaf, 0, 2 * second, 300 * ms}, Fault{Die, 0, 2250 * ms, second}, Fault{Watch, 0, 0, 0})
	inEveryMode(t, s, func(t *testing.T, s Scenario) {
		w := play(t, s)
		require.Len(t, w.takeovers, 1)
		for _, p := range w.Processes {
			assert.Empty(t, EventsOf[rollback.SnapshotLoadedEvent](p))
			assert.Empty(t, EventsOf[rollback.DisconnectedEvent](p))
		}
	})
}

func TestOneWhoMissesATakeoverWithMoreLogEndsAndMayRejoin(t *testing.T) {
	w := New(match(2, Fault{Deaf, 0, 2 * second, 300 * ms}, Fault{Die, 0, 2250 * ms, 100 * ms}, Fault{Outage, 1, 2300 * ms, 6 * second}))
	w.Run(10 * second)
	late := w.Seated[1]
	require.ErrorIs(t, late.Session.Err(), rollback.ErrHostLost)
	assert.ErrorContains(t, late.Session.Err(), "decided some of our last frames otherwise")
	w.startProcess(1)
	w.Run(w.Now + Settle)
	require.NoError(t, w.Check())
	assert.True(t, w.Seated[1].alive())
}

func TestAHandOverOutlastsAnOutageOfTheSuccessors(t *testing.T) {
	for at := 2400 * ms; at < 3*second; at += 20 * ms {
		play(t, match(2, Fault{Die, 0, 2 * second, 100 * ms}, Fault{Isolate, 0, at, 5 * second}))
	}
}

func TestTheMatchWaitsForOneWhoIsAwayWhenTheLastOtherLeaves(t *testing.T) {
	play(t, match(2, Fault{Freeze, 0, 2 * second, 20 * second}, Fault{Leave, 1, 10 * second, 0}))
}

func TestSessionsRefuseAnArbiterOfAnOlderEpoch(t *testing.T) {
	w := New(match(2, Fault{Die, 0, 2 * second, 100 * ms}))
	w.Run(second)
	deposed := w.Arbiter
	w.Run(5 * second)
	successor, reached := w.Arbiter, w.frame
	w.Arbiter = deposed
	w.Run(8 * second)
	for _, p := range w.Seated {
		assert.Less(t, p.Session.ConfirmedFrame(), reached+10)
	}
	w.Arbiter = successor
	w.Run(w.Now + Settle)
	require.NoError(t, w.Check())
}

func TestAGameThatFreezesInTheHandshakeKeepsItsDelay(t *testing.T) {
	for at := time.Duration(0); at < 200*ms; at += 10 * ms {
		w := play(t, match(2, Fault{Freeze, 1, at, 4 * second}))
		assert.Empty(t, EventsOf[rollback.InputDelayChangedEvent](w.Seated[1]), at)
	}
}

func TestAnArbiterThatPausesInTheHandshakeAddsNoDelay(t *testing.T) {
	for at := 100 * ms; at < 400*ms; at += 10 * ms {
		s := match(2, Fault{Pause, 0, at, 4 * second})
		s.Lockstep = true
		delay, _ := play(t, s).Seated[0].Player.InputDelay(0)
		assert.Less(t, delay, 16, at)
	}
}

func TestVotesThatHaveWaitedDoNotComeInABurst(t *testing.T) {
	s := match(2, Fault{Outage, 1, 2 * second, 3 * second})
	s.SumInterval = 1
	w := New(s)
	w.Run(2 * second)
	for w.Now < s.Length {
		_, before := w.Seated[0].Traffic()
		w.Run(w.Now + w.tick())
		_, after := w.Seated[0].Traffic()
		require.Less(t, after-before, 600, w.Now)
	}
}

func TestAFarPlayerJoinsAGameThatComparesEveryFrame(t *testing.T) {
	s := match(2, Fault{Join, 1, 3 * second, 0})
	s.FPS, s.SumInterval, s.Open = 120, 1, 1
	s.Lines = []socket.Conditions{{Delay: 10 * ms}, {Delay: 120 * ms}}
	play(t, s)
}

func TestWhenThePlayersLeaveSpectatorsSeeTheRestAndTheArbiterIsDone(t *testing.T) {
	for _, delay := range []time.Duration{0, 3 * second} {
		t.Run(fmt.Sprint(delay), func(t *testing.T) {
			s := match(2, Fault{Watch, 0, 0, 0}, Fault{Leave, 0, 5 * second, 0}, Fault{Leave, 1, 6 * second, 0})
			s.BroadcastDelay = delay
			w := New(s)
			w.Run(10 * second)
			for _, p := range w.Processes {
				assert.Equal(t, rollback.StateEnded, p.Session.CurrentState(), p)
				assert.NoError(t, p.Session.Err())
			}
			assert.GreaterOrEqual(t, w.Processes[2].confirmed, w.Seated[1].confirmed)
			assert.Equal(t, rollback.DisconnectLeft, EventsOf[rollback.DisconnectedEvent](w.Seated[1])[0].Reason)
			assert.True(t, w.Arbiter.Done())

			w.startProcess(1)
			w.Run(w.Now + second)
			assert.ErrorIs(t, w.Seated[1].Session.Err(), rollback.ErrMatchGone)
		})
	}
}

func TestAKickInAnOpenRoomHoldsForAPlayerWhoHasNotEnteredYet(t *testing.T) {
	s := match(2, Fault{Kind: Outage, Seat: 1, For: 3 * time.Second}, Fault{Kind: Kick, Seat: 1, At: time.Second})
	s.SeatHold = time.Second
	s.Vouched = true
	assert.ErrorIs(t, play(t, s).Seated[1].Session.Err(), rollback.ErrRefused)
}

// The seed has a session of 31 gamepads, whose line is bad for a second and then only reorders.
func TestABacklogOfLargeInputsClears(t *testing.T) { play(t, Generate(12151)) }

func TestASpectatorEndsWhenTheLastPlayerLeavesInAPause(t *testing.T) { play(t, GenerateEnd(12452)) }

func TestASnapshotOfFrameZeroIsFollowedByTheNamesOfThoseWhoStart(t *testing.T) {
	play(t, GenerateEnd(16339))
}

func TestAnEarlierVoteDoesNotUndoTheDesyncThatALeaverHasShown(t *testing.T) {
	assert.Empty(t, EventsOf[rollback.DesyncResolvedEvent](play(t, GenerateEnd(24815)).Seated[1]))
}
