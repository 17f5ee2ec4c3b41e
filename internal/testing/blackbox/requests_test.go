package blackbox_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

// byHand connects peers over a perfect network, for a test that ticks them itself.
func byHand(t *testing.T, n int, setups ...setup) (*rig, []*peer) {
	r := newRig(t, 0)
	ps := r.players(n, append([]setup{unpaced}, setups...)...)
	for _, p := range ps {
		p.polling = true
	}
	r.reach(rollback.StateRunning, second, ps...)
	for _, p := range ps {
		p.polling = false
	}
	return r, ps
}

// turns ticks p alone, and outlines the last requests.
func (p *peer) turns(n int) string {
	for range n {
		p.rig.now = p.rig.now.Add(tickTime)
		p.tick()
	}
	return outline(p.requests)
}

// pressingFrom has player h press a button from a frame on, and the others nothing.
func pressingFrom(from map[rollback.PlayerHandle]rollback.Frame) script {
	return func(h rollback.PlayerHandle, f rollback.Frame) pad {
		if first, ok := from[h]; ok && f >= first {
			return pad{Buttons: 1}
		}
		return pad{}
	}
}

type firstPresses = map[rollback.PlayerHandle]rollback.Frame

func TestRightGuessesNeedOnlyASaveAndAnAdvance(t *testing.T) {
	r, ps := byHand(t, 2)
	r.script = idling
	a := ps[0]
	assert.Equal(t, rollback.NullFrame, a.ConfirmedFrame())
	assert.Equal(t, "S0 A0", a.turns(1))
	assert.Equal(t, padRow{{Status: rollback.InputConfirmed}, {Status: rollback.InputPredicted}}, a.requests[1].Inputs)
	assert.Equal(t, "S2 A2", a.turns(2))
	assert.Equal(t, rollback.NullFrame, a.ConfirmedFrame())
	ps[1].turns(4)
	assert.Equal(t, "S3 A3", a.turns(1))
	assert.Equal(t, padRow{{}, {}}, a.requests[1].Inputs)
	assert.EqualValues(t, 3, a.ConfirmedFrame())
}

func TestWrongGuessLoadsItsFrame(t *testing.T) {
	for first, want := range []string{"L0 S0 A0 S1 A1 S2 A2 S3 A3", "L1 S1 A1 S2 A2 S3 A3", "L2 S2 A2 S3 A3"} {
		r, ps := byHand(t, 2)
		r.script = pressingFrom(firstPresses{1: rollback.Frame(first)})
		ps[0].turns(3)
		ps[1].turns(3)
		assert.Equal(t, want, ps[0].turns(1))
		stats := ps[0].p2p.Stats()
		assert.EqualValues(t, 1, stats.Rollbacks)
		assert.EqualValues(t, 3-first, stats.ResimulatedFrames)
		assert.Equal(t, 3-first, stats.MaxRollbackDepth)
		assert.EqualValues(t, 1, stats.RollbackDepths[3-first])
	}
}

func TestGuessOfTheRightValueIsCorrectedForADisconnect(t *testing.T) {
	r, ps := byHand(t, 2)
	r.script = idling
	ps[0].turns(4)
	ps[1].turns(2)
	require.NoError(t, ps[1].Close())
	assert.Equal(t, "L2 S2 A2 S3 A3 S4 A4", ps[0].turns(1))
	assert.False(t, ps[0].absent(1, 1))
	assert.True(t, ps[0].absent(1, 2))
}

func TestSessionStallsAtTheDefaultWindow(t *testing.T) {
	_, ps := byHand(t, 2)
	a := ps[0]
	assert.Equal(t, "S7 A7", a.turns(8))
	require.NoError(t, a.AddLocalInput(0, pad{}))
	requests, err := a.AdvanceFrame()
	assert.ErrorIs(t, err, rollback.ErrPredictionThreshold)
	assert.Empty(t, requests)
	assert.EqualValues(t, 1, a.p2p.Stats().Stalls)
}

func TestCorrectionIsMadeWhileAnotherPeerStallsUs(t *testing.T) {
	r, ps := byHand(t, 3)
	r.script = pressingFrom(firstPresses{1: 2})
	a := ps[0]
	require.Empty(t, a.turns(10))
	ps[1].turns(5)
	a.turns(1)
	ps[2].turns(5)
	a.turns(1)
	assert.Equal(t, pad{Buttons: 1}, a.played[2].inputs[1].Input)
	r.play(20, ps...)
}

func TestLateInputsAreComparedWithWhatWasReallySimulated(t *testing.T) {
	r, ps := byHand(t, 3)
	// Player 1's press ends at frame 1, which the guess that it goes on must not hide.
	r.script = func(h rollback.PlayerHandle, f rollback.Frame) pad {
		if h == 1 && f != 1 && f != 2 || h == 2 && f >= 3 {
			return pad{Buttons: 1}
		}
		return pad{}
	}
	a := ps[0]
	ps[1].turns(1)
	a.turns(5)
	ps[2].turns(5)
	require.True(t, strings.HasPrefix(a.turns(1), "L3 "))
	ps[1].turns(2)
	require.True(t, strings.HasPrefix(a.turns(1), "L1 "))
	r.play(20, ps...)
}

func TestSparseSavesOnlyConfirmedFrames(t *testing.T) {
	r := newRig(t, 3)
	ps := r.players(2, sparse, sumEvery(7))
	a, saves, compared := ps[0], 0, map[rollback.Frame]bool{}
	a.afterSave = func(q padRequest) {
		saves++
		require.LessOrEqual(t, q.Frame, a.ConfirmedFrame()+1)
		require.Equal(t, q.Frame%7 == 0 && q.Frame > 0, q.NeedsChecksum && q.Frame > 0, "frame %d", q.Frame)
		compared[q.Frame] = q.NeedsChecksum
	}
	r.play(200, ps...)
	assert.Less(t, saves, 140)
	for f := rollback.Frame(7); f < 190; f += 7 {
		assert.True(t, compared[f], f)
	}
}

func TestLockstepAndSpectatorsSaveOnlyForChecksums(t *testing.T) {
	for interval, want := range map[int][]rollback.Frame{0: nil, 20: {20, 40}} {
		r := newRig(t, 1)
		ps := r.players(2, lockstep, sparse, sumEvery(interval), watchedBy(2))
		r.spectator("watcher", ps[0], sumEvery(interval))
		saved := map[*peer][]rollback.Frame{}
		for _, p := range r.peers {
			p.afterSave = func(q padRequest) {
				if assert.True(t, q.NeedsChecksum); q.Frame > 0 {
					saved[p] = append(saved[p], q.Frame)
				}
			}
		}
		r.play(45, r.peers...)
		for _, p := range r.peers {
			assert.Equal(t, want, saved[p], p.addr)
		}
	}
}

func TestSkippedSaveIsReportedByTheNextCall(t *testing.T) {
	_, ps := byHand(t, 2)
	a := ps[0]
	a.turns(2)
	require.NoError(t, a.AddLocalInput(0, pad{}))
	_, err := a.AdvanceFrame()
	require.NoError(t, err)
	require.NoError(t, a.AddLocalInput(0, pad{}))
	requests, err := a.AdvanceFrame()
	assert.ErrorIs(t, err, rollback.ErrInvalidRequest)
	assert.ErrorContains(t, err, "frame 2")
	assert.Empty(t, requests)
}

func TestCellKeepsADeepCopy(t *testing.T) {
	_, ps := byHand(t, 2)
	require.NoError(t, ps[0].AddLocalInput(0, pad{}))
	requests, err := ps[0].AdvanceFrame()
	require.NoError(t, err)
	cell, art := requests[0].Cell, &artwork{}
	live := arena{Trail: []uint64{1}, Art: art}
	assert.Nil(t, cell.Data())
	assert.False(t, cell.Load(&live))

	cell.Save(&live)
	live.Trail[0] = 2
	assert.Equal(t, []uint64{1}, cell.Data().Trail)
	require.True(t, cell.Load(&live))
	assert.Equal(t, []uint64{1}, live.Trail)
	assert.Same(t, art, live.Art)
	live.Trail[0] = 3
	assert.Equal(t, []uint64{1}, cell.Data().Trail)

	cell.SaveFunc(func(dst *arena) { dst.Gold = 9 })
	assert.Equal(t, 9, cell.Data().Gold)
}

func TestGamesOwnChecksumReplacesOurs(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2, sumEvery(10))
	ps[1].world.Gold = 5
	for i, p := range ps {
		p.afterSave = func(q padRequest) { q.Cell.SetChecksum(uint64(1 + i*int(q.Frame/50))) }
	}
	e := await[rollback.DesyncDetectedEvent](ps[0], 3*second)
	assert.Equal(t, rollback.DesyncDetectedEvent{Addr: ps[1].addr, Handles: handles(1), Frame: 50, LocalChecksum: 1, RemoteChecksum: 2}, e)
}

func TestTickAsksForInputOnlyWhenItIsTaken(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 12)
		ps := r.players(2, mode)
		a, asked := ps[0], 0
		a.frozen = true
		read := func(rollback.PlayerHandle) pad { asked++; return pad{Buttons: uint16(asked)} }
		for range 4 * second {
			require.NoError(t, rollback.Tick(a.Session, &a.world, read, (*arena).step))
			r.run(1)
		}
		require.Greater(t, ps[1].confirmed, rollback.Frame(5))
		require.Less(t, asked, 3*second, "the session waited")
		for f := range ps[1].confirmed + 1 {
			require.EqualValues(t, f+1, ps[1].played[f].inputs[0].Input.Buttons)
		}
		assert.Equal(t, a.CurrentFrame(), a.world.Frame)
	})
}

func TestNoRemotePlayerRunsAMillionFramesInConstantMemory(t *testing.T) {
	long(t)
	s, err := rollback.NewSessionBuilder[uint8, int]().WithNumPlayers(1).AddPlayer(rollback.Local(), 0).StartP2PSession(nil)
	require.NoError(t, err)
	require.Equal(t, rollback.StateRunning, s.CurrentState())
	frames := 0
	heapAt := func(goal int) int64 {
		for frames < goal && err == nil {
			err = rollback.Tick(s, &frames, func(rollback.PlayerHandle) uint8 { return uint8(frames) },
				func(n *int, _ rollback.Request[uint8, int]) { *n++ })
		}
		require.NoError(t, err)
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	early := heapAt(10_000)
	assert.Less(t, heapAt(1_000_000)-early, int64(200_000))
	assert.EqualValues(t, 999_999, s.ConfirmedFrame())
	assert.Equal(t, s.ConfirmedFrame(), s.LastVerifiedFrame())
}
