package blackbox_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

// endsFrom finishes at about one frame in four from f on, by the inputs, so that a wrong guess may take it back.
func endsFrom(f rollback.Frame) func(*arena) bool {
	return func(a *arena) bool { return a.Frame > f && a.Digest>>20%4 == 0 }
}

func endsWith(f rollback.Frame) func(*arena) bool {
	return func(a *arena) bool { return a.Frame > f }
}

// result waits for the session's end, and checks that the game was left in the state that it names.
func (p *peer) result() rollback.Result {
	p.rig.t.Helper()
	p.rig.reach(rollback.StateEnded, 40*second, p)
	got, ok := p.Result()
	require.True(p.rig.t, ok)
	if got.Outcome != rollback.Abandoned && !got.Away {
		sum, err := rollback.Checksum(&p.world)
		require.NoError(p.rig.t, err)
		assert.Equal(p.rig.t, sum, got.Checksum)
		assert.Equal(p.rig.t, got.Frame+1, p.world.Frame)
		assert.Equal(p.rig.t, got.Frame, p.ConfirmedFrame())
	}
	return got
}

func outcomes(peers ...*peer) (all []rollback.Outcome) {
	for _, p := range peers {
		all = append(all, p.result().Outcome)
	}
	return all
}

func TestEveryoneEndsWithTheFrameThatFinished(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for end := rollback.Frame(55); end < 65; end++ {
			r, ps, watcher := watched(t, 3, mode)
			r.over = endsFrom(end)
			_, ok := ps[0].Result()
			require.False(t, ok)
			want := ps[0].result()
			require.Equal(t, rollback.Agreed, want.Outcome)
			for _, p := range append(ps, watcher) {
				assert.Equal(t, want, p.result())
				assert.NoError(t, p.Err())
				assert.Empty(t, p.lost(), "nobody has left a match that is over")
			}
		}
	})
}

func TestAFinishInAWrongGuessIsTakenBack(t *testing.T) {
	r, ps := underWay(t, 2)
	r.script = counting
	calls := 0
	r.over = func(*arena) bool { return false }
	ps[0].afterStep = func(*arena) {
		for _, request := range ps[0].requests {
			guessed := request.Kind == rollback.AdvanceFrame && request.Inputs[1].Status == rollback.InputPredicted
			if guessed && request.Frame == ps[0].world.Frame-1 {
				calls++
				request.Finish()
			}
		}
	}
	r.play(200, ps...)
	assert.Greater(t, calls, 100)
	r.sound(ps...)
}

func TestTickFailsNeitherBeforeNorWithTheResult(t *testing.T) {
	for _, runahead := range []int{0, 3} {
		s, err := newBuilder().WithNumPlayers(1).AddPlayer(rollback.Local(), 0).WithRunahead(runahead).StartP2PSession(nil)
		require.NoError(t, err)
		var world arena
		step := func(a *arena, r padRequest) {
			a.step(r)
			if r.Frame >= 20 {
				r.Finish()
			}
		}
		for ticks := 0; s.CurrentState() != rollback.StateEnded; ticks++ {
			require.Less(t, ticks, 30)
			require.NoError(t, rollback.Tick(s, &world, func(rollback.PlayerHandle) pad { return pad{} }, step))
		}
		got, _ := s.Result()
		assert.Equal(t, rollback.Agreed, got.Outcome, "a match of one player")
		assert.EqualValues(t, 20, got.Frame)
		assert.EqualValues(t, 21, world.Frame)
	}
}

func TestTwoWhoLoseEachOtherAreBothUnconfirmed(t *testing.T) {
	r, ps := underWay(t, 2)
	r.over = endsWith(400)
	r.cut(ps[0], ps[1])
	for i, p := range ps {
		got := p.result()
		assert.Equal(t, rollback.Unconfirmed, got.Outcome)
		assert.Equal(t, handles(rollback.PlayerHandle(1-i)), got.Absent)
		assert.Less(t, p.p2p.LastVerifiedFrame(), rollback.Frame(60))
	}
}

func TestAMajorityAgreesWithoutTheOneThatIsCutOff(t *testing.T) {
	r, ps := underWay(t, 3)
	r.over = endsWith(400)
	r.cut(ps[0], ps[1:]...)
	assert.Equal(t, []rollback.Outcome{rollback.Unconfirmed, rollback.Agreed, rollback.Agreed}, outcomes(ps...))
	assert.EqualValues(t, 360, ps[1].p2p.LastVerifiedFrame())
}

func TestAPlayerWhoLeavesForfeits(t *testing.T) {
	r, ps := underWay(t, 2)
	r.over = endsWith(200)
	ps[1].p2p.Leave()
	assert.Equal(t, rollback.Result{Frame: rollback.NullFrame}, ps[1].result())
	got := ps[0].result()
	assert.Equal(t, rollback.Forfeited, got.Outcome)
	assert.Equal(t, handles(1), got.Absent)
	assert.Equal(t, got.Frame, ps[0].p2p.LastVerifiedFrame())
}

func TestADesyncAtTheVeryEndIsDisputedByThoseOutsideAMajority(t *testing.T) {
	const agreed, disputed = rollback.Agreed, rollback.Disputed
	for name, over := range map[string]func(*arena) bool{
		"at the same frame": endsWith(100),
		"early":             func(a *arena) bool { return a.Frame > 100 || a.Gold > 0 },
		"never":             func(a *arena) bool { return a.Frame > 100 && a.Gold == 0 },
	} {
		for players, want := range map[int][]rollback.Outcome{2: {disputed, disputed}, 3: {disputed, agreed, agreed}} {
			r, ps := underWay(t, players)
			r.over = over
			ps[0].corruptAt(95)
			assert.Equal(t, want, outcomes(ps...), name)
		}
	}
}

func TestADesyncThatTheOpponentLeavesIsNeverVerified(t *testing.T) {
	for _, leavesAt := range []int{80, 100, 121, 124} { // before the next checksum, and after it
		for wrong := range 2 {
			r, ps := underWay(t, 2)
			r.over = endsWith(300)
			ps[wrong].corruptAt(70)
			r.until("the time to leave", 5*second, func() bool { return int(ps[1].CurrentFrame()) >= leavesAt })
			ps[1].p2p.Leave()
			assert.Equal(t, rollback.Abandoned, ps[0].result().Outcome)
			assert.ErrorIs(t, ps[0].Err(), rollback.ErrMismatchedChecksum)
			assert.EqualValues(t, 60, ps[0].p2p.LastVerifiedFrame())
			assert.NotEmpty(t, eventsOf[rollback.DesyncDetectedEvent](ps[0]))
		}
	}
}

func TestALeaversLastChecksumIsComparedHoweverTheGameSavesAndHoweverFarItIs(t *testing.T) {
	ownSums := func(p *peer) {
		p.afterSave = func(r padRequest) {
			if r.NeedsChecksum {
				r.Cell.SetChecksum(p.world.Digest + uint64(p.world.Gold))
			}
		}
	}
	for name, c := range map[string]struct {
		latency int
		mode    setup
		game    func(*peer)
	}{
		"sparse":                       {2, sparse, nil},
		"own checksums":                {2, window(8), ownSums},
		"a round trip past the window": {12, window(8), nil},
		"all of them":                  {12, sparse, ownSums},
		"a survivor in lockstep":       {2, only(0, lockstep), nil},
		"a leaver with a long delay":   {6, only(1, delay(30)), nil},
	} {
		for leavesAt := 105; leavesAt < 120; leavesAt += 2 {
			for _, differs := range []bool{true, false} {
				r := newRig(t, c.latency)
				ps := r.players(2, c.mode)
				for _, p := range ps {
					if c.game != nil {
						c.game(p)
					}
				}
				if differs {
					ps[1].corruptAt(70)
				}
				r.until("the time to leave", 20*second, func() bool { return int(ps[1].CurrentFrame()) >= leavesAt })
				ps[1].p2p.Leave()
				r.run(3 * second)
				if differs {
					assert.ErrorIs(t, ps[0].Err(), rollback.ErrMismatchedChecksum, "%s at %d", name, leavesAt)
					assert.EqualValues(t, 60, ps[0].p2p.LastVerifiedFrame(), name)
				} else {
					assert.Equal(t, ps[0].ConfirmedFrame(), ps[0].p2p.LastVerifiedFrame(), name)
					assert.Empty(t, ps[0].violations.Violations(), name)
				}
			}
		}
	}
}

func TestADesyncIsRepairedByDefault(t *testing.T) {
	r, ps := underWay(t, 2)
	r.over = endsWith(300)
	ps[1].corruptAt(70)
	assert.Equal(t, []rollback.Outcome{rollback.Agreed, rollback.Agreed}, outcomes(ps...))
}

func TestPeersThatStartFromDifferentStatesAreToldSo(t *testing.T) {
	for _, players := range []int{2, 3} {
		r := newRig(t, 2)
		ps := r.players(players)
		ps[1].world.Gold = 5
		ps[1].corruptAt(-1)
		r.reach(rollback.StateEnded, second, ps[1])
		r.run(second)
		for i, p := range ps {
			if i == 1 || players == 2 {
				assert.ErrorIs(t, p.Err(), rollback.ErrMismatchedChecksum)
				assert.ErrorContains(t, p.Err(), "started from different states")
			} else {
				assert.Equal(t, rollback.StateRunning, p.CurrentState())
			}
		}
	}
}

func TestBothTrustTheResultAfterACrashAndARejoin(t *testing.T) {
	r, ps := underWay(t, 2, tokens, waitsTenSeconds)
	r.over = endsWith(600)
	for _, i := range []int{1, 0} {
		ps[i].crash()
		r.run(second)
		ps[i] = r.comeback(i, 2, addrOf(i), tokens, waitsTenSeconds)
		await[rollback.JoinedEvent](ps[i], 3*second)
		r.run(second)
	}
	assert.Equal(t, rollback.Agreed, ps[0].result().Outcome)
	assert.Equal(t, ps[0].result(), ps[1].result())
}

func TestAPlayerWhoCrashesOnTheLastFrameLearnsTheResult(t *testing.T) {
	setups := []setup{tokens, waitsTenSeconds}
	for players, want := range map[int]rollback.Outcome{2: rollback.Unconfirmed, 3: rollback.Agreed} {
		r, ps := underWay(t, players, setups...)
		r.over = endsWith(100)
		r.until("its last input", 5*second, func() bool { return ps[1].CurrentFrame() > 100 })
		ps[1].crash()
		r.run(5 * second)
		back := r.comeback(1, players, addrOf(1), setups...)
		theirs := ps[0].result()
		assert.Equal(t, want, theirs.Outcome)
		theirs.Away = true
		assert.Equal(t, theirs, back.result())
		assert.NoError(t, back.Err())
	}
}

func TestANewcomerNeverGetsTheStateOfAnOutvotedPlayer(t *testing.T) {
	setups := []setup{tokens, waitsTenSeconds, playingOn, sumEvery(10), lateSpectators(1)}
	r, ps := underWay(t, 4, setups...)
	ps[0].corruptAt(45)
	r.play(100, ps...)
	ps[3].crash()
	back := r.comeback(3, 4, addrOf(3), setups...)
	back.corrupted = true
	assert.Equal(t, ps[1].addr, await[rollback.SnapshotLoadedEvent](back, 3*second).Addr)
	await[rollback.JoinedEvent](back, 3*second)
	r.run(second)
	assert.Zero(t, back.world.Gold)
	assert.Equal(t, 7, ps[0].world.Gold, "it has asked to play on")

	watcher := r.spectator("late", ps[0], sumEvery(10))
	r.reach(rollback.StateEnded, 3*second, watcher)
	assert.ErrorContains(t, watcher.Err(), "not the majority's")
}

func TestAnAbandonedMatchSaysWhoWasAbsent(t *testing.T) {
	_, ps := underWay(t, 3, tokens, all((*padBuilder).WithReconnectWindow, time.Second))
	ps[2].crash()
	assert.Equal(t, rollback.Result{Frame: rollback.NullFrame, Absent: handles(2)}, ps[0].result())
}

// playOut ticks a session without peers to its end, and returns the state and the first error.
func playOut(s rollback.Session[pad, arena], finishes func(*arena, padRequest) bool) (world arena, err error) {
	input := func(h rollback.PlayerHandle) pad { return mashing(h, s.CurrentFrame()) }
	for ticks := 0; ticks < 1000 && err == nil && s.CurrentState() != rollback.StateEnded; ticks++ {
		err = rollback.Tick(s, &world, input, func(a *arena, r padRequest) {
			a.step(r)
			if finishes(a, r) {
				r.Finish()
			}
		})
	}
	return world, err
}

func TestASyncTestAndAReplayEndAtTheSameFrame(t *testing.T) {
	at := func(f rollback.Frame) func(*arena, padRequest) bool {
		return func(_ *arena, r padRequest) bool { return r.Frame >= f }
	}
	for distance := range 4 {
		var file bytes.Buffer
		recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{})
		long, err := newBuilder().WithCheckDistance(distance).WithRecorder(recorder).StartSyncTestSession()
		require.NoError(t, err)
		_, err = playOut(long, at(200))
		require.NoError(t, err)
		require.NoError(t, recorder.Close())

		for _, end := range []rollback.Frame{0, 1, 59, 60, 200} {
			test, err := newBuilder().WithCheckDistance(distance).StartSyncTestSession()
			require.NoError(t, err)
			world, err := playOut(test, at(end))
			require.NoError(t, err)
			sum, _ := rollback.Checksum(&world)
			got, _ := test.Result()
			assert.Equal(t, rollback.Result{Outcome: rollback.Agreed, Frame: end, Checksum: sum}, got)
			assert.Equal(t, end+1, test.CurrentFrame())

			replay, err := newBuilder().StartReplaySession(bytes.NewReader(file.Bytes()))
			require.NoError(t, err)
			require.NoError(t, replay.Seek(150)) // so that a call has many frames
			world, err = playOut(replay, at(end))
			require.NoError(t, err)
			got, _ = replay.Result()
			assert.Equal(t, rollback.Result{Outcome: rollback.Unconfirmed, Frame: end, Checksum: sum}, got)
			assert.Equal(t, end+1, world.Frame)
			assert.Equal(t, end+1, replay.CurrentFrame())
		}
	}
}

func TestASyncTestFindsAFinishThatDoesNotRepeat(t *testing.T) {
	for _, again := range []bool{false, true} {
		test, err := newBuilder().StartSyncTestSession()
		require.NoError(t, err)
		_, err = playOut(test, func(_ *arena, r padRequest) bool { return r.Frame == 30 && r.Resimulated == again })
		assert.ErrorIs(t, err, rollback.ErrMismatchedChecksum)
		assert.ErrorContains(t, err, "frame 30 called Finish")
	}
}
