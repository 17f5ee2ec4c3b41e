package blackbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/socket"
)

// A state that no snapshot can carry is joined by the log.

// abacus is a cheap game whose state holds a closure that was made in the match.
type abacus struct {
	Sum  uint64
	Rule func(uint64) uint64
}

var abacusGame = title[abacus]{
	inPlace: true,
	fresh:   func() *abacus { return new(abacus) },
	step: func(s *abacus, f rollback.Frame, in [2]uint8) {
		if f == 0 {
			s.Rule = func(n uint64) uint64 { return n*31 + 7 + uint64(f) }
		}
		s.Sum = s.Rule(s.Sum) + uint64(in[0]) + uint64(in[1])<<8
	},
}

// restart replaces a seat's process.
func restart[S any](v *venue[S], old *seat[S], addr socket.Addr, b *rollback.SessionBuilder[uint8, S]) *seat[S] {
	v.seats = slices.DeleteFunc(v.seats, func(s *seat[S]) bool { return s == old })
	require.NoError(v.t, old.sock.Close())
	return v.start(addr, old.game, b)
}

// agreeAt checks that seats have confirmed the same state, at a frame that all have reached.
func agreeAt[S any](t *testing.T, atLeast rollback.Frame, seats ...*seat[S]) {
	t.Helper()
	f := seats[0].ConfirmedFrame()
	for _, s := range seats {
		require.NoError(t, s.Err())
		assert.Empty(t, eventsAt[rollback.DesyncDetectedEvent](s))
		assert.Empty(t, s.messages())
		f = min(f, s.ConfirmedFrame())
	}
	require.GreaterOrEqual(t, f, atLeast)
	for _, s := range seats {
		assert.Equal(t, seats[0].sums[f], s.sums[f])
	}
}

func TestALateSpectatorGetsASnapshotWhileThereCanBeOneAndThenTheLog(t *testing.T) {
	g := fickleGame(func(f rollback.Frame) bool { return f > 200 })
	v := newVenue[fickle](t)
	host := v.start("0", g, g.builder().WithLateSpectators(2))
	guest := v.start("1", g, g.builder())
	v.run(second)
	early := v.start("early", g, g.builder())
	v.run(30 * second)
	late := v.start("late", g, g.builder())
	v.run(3 * second)

	for _, s := range []*seat[fickle]{host, guest, early, late} {
		s.isRight(t, 32*second)
	}
	assert.Len(t, eventsAt[rollback.SnapshotLoadedEvent](early), 1)
	assert.Empty(t, eventsAt[rollback.SnapshotLoadedEvent](late))
}

func TestPlayersRejoinByTheLogInTurn(t *testing.T) {
	v := newVenue[hive](t)
	build := func(i int) *hiveBuilder {
		return hiveGame.builder().WithSeatToken(tokenOf(i)).WithReconnectWindow(10 * time.Second).WithLateSpectators(1)
	}
	a, b := v.start("0", hiveGame, build(0)), v.start("1", hiveGame, build(1))
	watcher := v.start("watcher", hiveGame, hiveGame.builder())
	v.run(20 * second)
	b = restart(v, b, "1", build(1))
	v.run(4 * second)
	// The one that came by the log has kept it, and the spectator goes on where it was.
	a = restart(v, a, "0", build(0))
	v.run(6 * second)
	agreeAt(t, 25*second, a, b, watcher)
	assert.Len(t, eventsAt[rollback.JoinedEvent](a), 1)
}

func TestTenMinutesOfACheapGameAreCaughtUpInUnderThreeSeconds(t *testing.T) {
	long(t)
	v := newVenue[abacus](t)
	build := func(i int) *rollback.SessionBuilder[uint8, abacus] {
		return abacusGame.builder().WithSeatToken(tokenOf(i))
	}
	a, b := v.start("0", abacusGame, build(0)), v.start("1", abacusGame, build(1))
	v.run(600 * second)
	b = restart(v, b, "1", build(1))
	var shares []float64
	for range 3 * second {
		v.run(1)
		received, played := b.Session.(*rollback.P2PSession[uint8, abacus]).Progress()
		if len(eventsAt[rollback.JoinedEvent](b)) > 0 {
			assert.Equal(t, [2]float64{1, 1}, [2]float64{received, played})
			break
		}
		shares = append(shares, received+played)
	}
	t.Logf("joined after %v", ticks(len(shares)))
	require.Less(t, len(shares), 3*second)
	assert.Zero(t, shares[0])
	assert.Greater(t, len(slices.Compact(shares)), 20, "a bar would move")
	v.run(2 * second)
	agreeAt(t, 590*second, a, b)
}

func TestCatchingUpLeavesASlowGameTimeToDraw(t *testing.T) {
	const stepTakes = 200 * time.Microsecond
	v := newVenue[abacus](t)
	build := func(i int) *rollback.SessionBuilder[uint8, abacus] {
		return abacusGame.builder().WithSeatToken(tokenOf(i)).WithReconnectWindow(time.Second).WithSyncTimeout(3 * time.Second)
	}
	a, b := v.start("0", abacusGame, build(0)), v.start("1", abacusGame, build(1))
	v.run(120 * second)
	b = restart(v, b, "1", build(1))
	var longest time.Duration
	for range 4 * second {
		before := b.CurrentFrame()
		v.run(1)
		work := time.Duration(b.CurrentFrame()-before) * stepTakes
		longest = max(longest, work)
		v.now = v.now.Add(max(work-tickTime, 0))
	}
	assert.InDelta(t, 1.25*tickTime.Seconds(), longest.Seconds(), 0.3*tickTime.Seconds())
	agreeAt(t, 118*second, a, b)
}

func TestPastTheBoundOfTheLogAJoinerIsRefused(t *testing.T) {
	long(t)
	b := abacusGame.builder().WithNumPlayers(2).WithMaxPredictionWindow(0).WithDesyncDetection(0).WithLateSpectators(1)
	v := newVenue[abacus](t)
	sock, err := v.net.Listen("0")
	require.NoError(t, err)
	host := abacusGame.newSeat()
	host.Session, err = b.WithClock(v.clock).AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Local(), 1).StartP2PSession(sock)
	require.NoError(t, err)
	for range driver.MaxHistory + 10 {
		err = rollback.Tick(host.Session, host.state, func(rollback.PlayerHandle) uint8 { return 1 }, abacusGame.advance)
	}
	require.NoError(t, err)
	v.seats = append(v.seats, host)
	late := v.start("late", abacusGame, abacusGame.builder().WithDesyncDetection(0))
	v.run(2 * second)
	assert.ErrorIs(t, late.Err(), rollback.ErrSerialization)
	assert.Regexp(t, "inputs before frame .* are no longer kept.*abacus.Rule: this closure", late.Err())
}
