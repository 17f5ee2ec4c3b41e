package blackbox_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

func tokenOf(i int) rollback.SeatToken { return rollback.SeatToken{1, byte(i)} }

func tokens(i int, b *padBuilder) { b.WithSeatToken(tokenOf(i)) }

// comeback starts peer i of n again at addr, with no state.
func (r *rig) comeback(i, n int, addr socket.Addr, setups ...setup) *peer {
	return r.startOn(r.listen(addr), r.builder(i, oneEach(n), append([]setup{tokens}, setups...)...))
}

// joins waits for the newcomer to play, and checks that members agree on when it began.
func (r *rig) joins(newcomer *peer, members ...*peer) {
	r.t.Helper()
	own := await[rollback.JoinedEvent](newcomer, 20*second)
	assert.Equal(r.t, rollback.JoinedEvent{Handles: newcomer.LocalPlayerHandles(), Frame: own.Frame}, own)
	everyone := append(slices.Clone(members), newcomer)
	r.until("the first frame is confirmed", 10*second, each(everyone, func(p *peer) bool { return p.confirmed >= own.Frame }))
	sponsoring(members...)
	r.play(40, everyone...)
	h, last := own.Handles[0], newcomer.confirmed
	require.Equal(r.t, r.script(h, last), newcomer.played[last].inputs[h].Input)
	own.Addr = newcomer.addr
	for _, p := range members {
		assert.Contains(r.t, eventsOf[rollback.JoinedEvent](p), own)
		assert.True(r.t, p.absent(h, own.Frame-1) || own.Frame-1 == cutBefore(p))
		assert.False(r.t, p.absent(h, own.Frame))
		p.lostNoPress()
	}
}

// sponsoring allows for the input frame that a stalled sponsor adds to admit a newcomer.
func sponsoring(members ...*peer) {
	for _, p := range members {
		p.drifting = true
	}
}

// lostNoPress checks that a lone local player's inputs were played in order, however long each was held.
func (p *peer) lostNoPress() {
	played := []pad{{}}
	for f := range p.confirmed + 1 {
		played = append(played, p.played[f].inputs[p.LocalPlayerHandles()[0]].Input)
	}
	played = slices.Compact(played)[1:]
	require.Equal(p.rig.t, slices.Compact(slices.Clone(p.taken))[:len(played)], played)
}

func cutBefore(p *peer) rollback.Frame {
	losses := eventsOf[rollback.DisconnectedEvent](p)
	return losses[len(losses)-1].LastFrame
}

func TestRestartedProcessTakesItsSeatBack(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for variant := range 16 {
			paused, moved, gap, n := variant&1 != 0, variant&2 != 0, variant>>2&1*3*second, 2+variant>>3
			t.Run(fmt.Sprintf("%d players, paused %v, moved %v, after %d ticks", n, paused, moved, gap), func(t *testing.T) {
				setups := []setup{mode, tokens, unequalDelays, sumEvery(10)}
				if paused {
					setups = append(setups, waitsTenSeconds)
				}
				r, ps := underWay(t, n, setups...)
				r.conditions(socket.Conditions{Delay: ticks(2), Jitter: ticks(2), Loss: 0.1})
				who := variant % 3 % n
				ps[who].crash()
				r.run(gap)
				addr := addrOf(who)
				if moved {
					addr = "elsewhere"
				}
				members := slices.Delete(slices.Clone(ps), who, who+1)
				back := r.comeback(who, n, addr, setups...)
				r.joins(back, members...)
				assert.Equal(t, 1, back.snapshots)
				assert.Greater(t, back.p2p.LastVerifiedFrame(), await[rollback.JoinedEvent](back, 0).Frame)
				assert.Equal(t, back.LocalPlayerHandles(), members[0].p2p.HandlesByAddress(addr))
			})
		}
	})
}

// reserving is the builder of peer i in a match whose last two handles are kept for peer 2.
func (r *rig) reserving(i int, setups ...setup) *padBuilder {
	if i == 2 {
		return r.builder(i, []int{0, 1, 2, 2}, append(setups, tokens)...)
	}
	seat := rollback.Reserved(tokenOf(2).Key())
	return r.builder(i, []int{0, 1, -1, -1}, setups...).AddPlayer(seat, 2).AddPlayer(seat, 3)
}

func TestReservedSeatIsTakenMidMatch(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, wait := range []int{0, 100} {
			r := newRig(t, 0)
			r.conditions(badNetwork)
			a := r.startOn(r.listen(addrOf(0)), r.reserving(0, mode, unequalDelays, waitsTenSeconds, watchedBy(4)))
			b := r.startOn(r.listen(addrOf(1)), r.reserving(1, mode, unequalDelays, waitsTenSeconds))
			watcher := r.spectator("watcher", a, waitsTenSeconds)
			r.run(wait)
			late := r.startOn(r.listen("anywhere"), r.reserving(2, mode, unequalDelays, waitsTenSeconds))
			r.joins(late, a, b)
			r.play(10, a, watcher)
			assert.True(t, watcher.absent(3, 0))
			assert.Equal(t, await[rollback.JoinedEvent](late, 0).Frame, await[rollback.JoinedEvent](watcher, 0).Frame)
			assert.Empty(t, eventsOf[rollback.PausedEvent](a), "an empty seat is not waited for")
			r.sound(a, b, late)
		}
	})
}

func TestNobodyTakesASeatWithoutItsToken(t *testing.T) {
	for name, token := range map[string]setup{
		"missing": delay(0), "wrong": all((*padBuilder).WithSeatToken, tokenOf(9)), "another seat's": all((*padBuilder).WithSeatToken, tokenOf(0)),
		"the public half": all((*padBuilder).WithSeatToken, rollback.SeatToken(tokenOf(2).Key())),
	} {
		t.Run(name, func(t *testing.T) {
			r, ps := underWay(t, 3, tokens)
			for _, addr := range []socket.Addr{"elsewhere", addrOf(2)} {
				if addr == ps[2].addr {
					r.sound(ps...)
					ps[2].crash()
				}
				impostor := r.startOn(r.listen(addr), r.builder(2, oneEach(3), token))
				r.reach(rollback.StateEnded, 5*second, impostor)
				impostor.endedWith(rollback.ErrRefused)
				assert.ErrorContains(t, impostor.Err(), "token")
				assert.Zero(t, impostor.snapshots)
			}
			r.play(10, ps[:2]...)
			assert.Empty(t, eventsOf[rollback.JoinedEvent](ps[0]))
		})
	}
}

func TestKickedPlayerCannotComeBack(t *testing.T) {
	r, ps := underWay(t, 3, tokens)
	require.NoError(t, ps[1].p2p.DisconnectPlayer(2))
	ps[2].crash()
	back := r.comeback(2, 3, "elsewhere")
	r.reach(rollback.StateEnded, 5*second, back)
	back.endedWith(rollback.ErrRefused)
	r.play(10, ps[:2]...)
}

func TestNewcomerWithOtherSettingsCostsOnlyItself(t *testing.T) {
	r, ps := underWay(t, 3, tokens)
	ps[2].crash()
	back := r.comeback(2, 3, addrOf(2), all((*padBuilder).WithGameVersion, "patched"))
	r.reach(rollback.StateEnded, 5*second, back)
	back.endedWith(rollback.ErrIncompatiblePeer)
	r.joins(r.comeback(2, 3, "elsewhere"), ps[:2]...)
}

func TestEarlierIncarnationRevivesNothing(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 2)
		ps := r.players(3, mode, tokens)
		lives := []*peer{ps[2]}
		ps[2].sock.recording = true
		r.play(20, ps...)
		haunt := func() {
			for _, life := range lives {
				life.sock.replayTo(ps[0])
				life.sock.replayTo(ps[1])
			}
		}
		for range 2 {
			lives[len(lives)-1].crash()
			r.play(20, ps[:2]...)
			haunt()
			r.play(20, ps[:2]...)
			require.True(t, ps[0].absent(2, ps[0].confirmed))
			back := r.comeback(2, 3, addrOf(2), mode)
			back.sock.recording, lives = true, append(lives, back)
			r.joins(back, ps[:2]...)
			haunt()
			r.play(20, ps[0], ps[1], back)
			require.False(t, ps[0].absent(2, ps[0].confirmed))
		}
		assert.Equal(t, handles(2, 2), ps[0].lost())
		assert.Len(t, eventsOf[rollback.JoinedEvent](ps[1]), 2)
	})
}

// heavy is a match of three whose state takes a while to send, and whose peer 2 has crashed.
func heavy(t *testing.T, setups ...setup) (*rig, []*peer) {
	r := newRig(t, 2)
	ps := r.players(3, append(setups, tokens)...)
	for _, p := range ps {
		p.world.Blob = noise(20_000)
	}
	r.play(10, ps...)
	require.NoError(t, ps[2].Close())
	ps[2].crash()
	r.play(10, ps[:2]...)
	return r, ps[:2]
}

func TestSeatIsFreedWhenAJoinerDiesHalfWay(t *testing.T) {
	long(t)
	inEveryMode(t, func(t *testing.T, mode setup) {
		for lived, joined := 3, false; !joined; lived += 6 {
			r, ps := heavy(t, mode)
			doomed := r.comeback(2, 3, "first", mode)
			r.run(lived)
			joined = len(eventsOf[rollback.JoinedEvent](doomed)) > 0
			doomed.crash()
			sponsoring(ps...)
			r.play(30, ps...)
			r.joins(r.comeback(2, 3, "second", mode), ps...)
		}
	})
}

func TestMatchGoesOnWhenTheSnapshotIsLost(t *testing.T) {
	r, ps := heavy(t)
	for _, p := range ps {
		p.sock.lose = func(packet []byte, _ socket.Addr) bool { return !wire.IsHello(packet) && len(packet) > 250 }
	}
	stalls := ps[0].p2p.Stats().Stalls
	starved := r.comeback(2, 3, "first", all((*padBuilder).WithSyncTimeout, 3*time.Second))
	r.reach(rollback.StateEnded, 4*second, starved)
	starved.endedWith(rollback.ErrSyncTimeout)
	assert.Equal(t, stalls, ps[0].p2p.Stats().Stalls)
	ps[0].sock.lose, ps[1].sock.lose = nil, nil
	r.joins(r.comeback(2, 3, "second"), ps...)
}

func TestJoinSurvivesASponsorThatDies(t *testing.T) {
	for lived, joined := 0, false; !joined; lived += 5 {
		r, ps := heavy(t)
		back := r.comeback(2, 3, "elsewhere")
		r.run(lived)
		joined = len(eventsOf[rollback.JoinedEvent](back)) > 0
		ps[0].crash()
		r.until(fmt.Sprint("it plays, after a sponsor that lived ", lived), 15*second, func() bool {
			return ps[1].absent(0, ps[1].confirmed) && !ps[1].absent(2, ps[1].confirmed)
		})
		sponsoring(ps[1])
		r.play(30, ps[1], back)
	}
}

func TestTwoPlayersComeBackAtOnceFromNewAddresses(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		for _, wait := range []setup{delay(0), waitsTenSeconds} {
			r, ps := underWay(t, 4, mode, wait, tokens)
			ps[0].crash()
			ps[3].crash()
			a, b := r.comeback(0, 4, "here", mode, wait), r.comeback(3, 4, "there", mode, wait)
			sponsoring(r.peers...)
			await[rollback.JoinedEvent](a, 10*second)
			r.play(2*second, ps[1], ps[2], a, b)
			assert.False(t, a.absent(3, a.confirmed) || b.absent(0, b.confirmed))
		}
	})
}

func TestSharedFieldsAreKeptThroughASnapshotAndTheGameIsTold(t *testing.T) {
	r, ps := heavy(t)
	ps[0].world.Art = &artwork{"the sponsor's"}
	back := r.comeback(2, 3, "elsewhere")
	own := &artwork{"its own"}
	back.world.Art = own
	e := await[rollback.SnapshotLoadedEvent](back, 5*second)
	require.Len(t, back.requests, 1)
	assert.True(t, back.requests[0].FromSnapshot)
	assert.Equal(t, e.Frame, back.requests[0].Frame)
	assert.Same(t, own, back.world.Art)
	assert.Equal(t, ps[0].world.Blob, back.world.Blob)

	own = &artwork{"attached anew"}
	back.world.Art = own
	back.afterStep = func(a *arena) { require.Same(t, own, a.Art, "no later load takes it away") }
	r.joins(back, ps...)
	assert.Positive(t, back.p2p.Stats().Rollbacks)
}

func TestSnapshotAboveTheLimitIsRefused(t *testing.T) {
	limit := all((*padBuilder).WithSnapshotLimit, 10_000)
	r, ps := heavy(t, lateSpectators(1), only(1, limit))
	for _, p := range []*peer{r.comeback(2, 3, "elsewhere", limit), r.spectator("late", ps[0], limit)} {
		p.world.Gold = 5
		r.reach(rollback.StateEnded, 3*second, p)
		p.endedWith(rollback.ErrSerialization)
		assert.ErrorContains(t, p.Err(), "10000")
		assert.Equal(t, arena{Gold: 5}, p.world)
	}
	require.NoError(t, ps[1].p2p.RequestResync())
	r.play(2*second, ps...)
	assert.Zero(t, ps[1].snapshots)
	assert.True(t, ps[1].violations.HasViolation(rollback.ViolationStateManagement))
	assert.Equal(t, rollback.SyncInSync, ps[1].health(0).Status)
}

func TestANewcomerWhoseSponsorLeavesKeepsItsState(t *testing.T) {
	for wait := range 12 {
		r, ps := underWay(t, 4, tokens)
		ps[3].crash()
		r.play(4*second, ps[:3]...)
		back := r.comeback(3, 4, ps[3].addr)
		await[rollback.SnapshotLoadedEvent](back, 2*second)
		r.run(wait)
		ps[0].p2p.Leave()
		sponsoring(ps...)
		await[rollback.JoinedEvent](back, 3*second)
		r.play(2*second, ps[1], ps[2], back)
		assert.Equal(t, 1, back.snapshots, "%d ticks later", wait)
	}
}
