package verifier

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session/desync"
	"github.com/rollback/rollback/internal/testing/sessiontest"
)

type bench struct {
	*sessiontest.Bench
	v     *Verifier
	links [3]*links.Link
	next  base.Frame
}

type threeVoters struct{}

func (threeVoters) Quorum(side base.Set) bool { return side.Len() >= 2 }

func newBench() *bench {
	cfg := sessiontest.Config()
	cfg.Repair = true
	b := &bench{Bench: sessiontest.New(cfg)}
	b.Phase.Start()
	b.v = New(b.Config, b.Host, b.Notes, b.Driver, desync.NewRepair(b.Config, b.Host, b.Notes, b.Driver, b.Clock, b.Phase), threeVoters{})
	for seat := 1; seat <= 2; seat++ {
		b.links[seat] = b.Link(links.Member, seat)
		b.v.Add(&b.links[seat].Link, 0, 0)
	}
	return b
}

// vote compares the next frame, of which the three seats have these checksums.
func (b *bench) vote(t *testing.T, sums [3]uint64) error {
	b.Sum = sums[0]
	require.NoError(t, b.v.Check(driver.Final{Frame: b.next, Compared: true}))
	for seat := 1; seat <= 2; seat++ {
		if b.links[seat].Closed() {
			continue
		}
		_, err := b.Deliver(b.links[seat], func(w *wire.Builder) { w.Sums(codec.Short(b.next), binary.LittleEndian.AppendUint64(nil, sums[seat])) })
		require.NoError(t, err)
	}
	b.next++
	return b.v.Compare()
}

func (b *bench) lose(seat int) {
	b.links[seat].Close(0, wire.Goodbye{})
	b.v.Remove(&b.links[seat].Link, b.next)
}

func TestWhoIsRightInEachVote(t *testing.T) {
	for sums, donor := range map[[3]uint64]int{{1, 1, 1}: 0, {1, 1, 2}: 0, {1, 2, 3}: 0, {1, 2, 2}: 1} {
		b := newBench()
		require.NoError(t, b.vote(t, [3]uint64{}))
		require.NoError(t, b.vote(t, sums))
		assert.Equal(t, donor > 0, b.v.Expects(&b.links[1].Link), sums)
		assert.Equal(t, sums[0] == sums[2], b.v.Health(2).Status == desync.InSync, sums)
		assert.Equal(t, sums == [3]uint64{1, 1, 1}, b.v.verified == 1, sums)
	}
	assert.EqualValues(t, 2, desync.Winner([]desync.Ballot{
		{Sum: 1, Since: 50, Seat: 0}, {Sum: 1, Since: 60, Seat: 1}, {Sum: 2, Since: 0, Seat: 2}, {Sum: 2, Since: 70, Seat: 3},
	}).Seat, "the longest-standing breaks a tie")
}

func TestAStateThatWasVotedDownWinsNoTieLater(t *testing.T) {
	b := newBench()
	b.v.since = 100 // so both are senior to us
	b.Config.Repair = false
	require.NoError(t, b.vote(t, [3]uint64{}))
	require.NoError(t, b.vote(t, [3]uint64{1, 2, 1}))
	assert.Equal(t, &b.links[2].Link, b.v.Senior())
	b.lose(2)
	require.NoError(t, b.vote(t, [3]uint64{1, 2, 1}))
	assert.False(t, b.v.Doubted())
}

func TestADesyncAndItsEndAreToldOnce(t *testing.T) {
	b := newBench()
	for _, third := range []uint64{1, 2, 3, 1, 1} {
		require.NoError(t, b.vote(t, [3]uint64{1, 1, third}))
	}
	assert.Equal(t, []contract.EventKind{contract.DesyncDetected, contract.DesyncResolved}, b.Kinds())
}

func TestEachStageOfAResyncWithEachInput(t *testing.T) {
	snapshot := func(seat int, f base.Frame) func(*bench) {
		return func(b *bench) {
			b.v.TakeSnapshot(&b.links[seat].Link, &wire.Snapshot{Purpose: wire.ForRepair, Frame: f})
		}
	}
	type outcome struct {
		stage  desync.Stage
		failed bool
	}
	// From idle, asking, asked and decoded.
	for name, c := range map[string]struct {
		input    func(*bench)
		outcomes [4]outcome
	}{
		"nothing":            {func(*bench) {}, [4]outcome{{desync.Idle, false}, {desync.Asking, false}, {desync.Asked, false}, {desync.Decoded, false}}},
		"the snapshot":       {snapshot(1, 0), [4]outcome{{desync.Idle, false}, {desync.Asking, false}, {desync.Decoded, false}, {desync.Decoded, false}}},
		"another's snapshot": {snapshot(2, 0), [4]outcome{{desync.Idle, false}, {desync.Asking, false}, {desync.Asked, false}, {desync.Decoded, false}}},
		"none will come":     {func(b *bench) { b.v.repair.Miss(&b.links[1].Link, errors.New("no")) }, [4]outcome{{desync.Idle, true}, {desync.Asking, true}, {desync.Idle, true}, {desync.Decoded, true}}},
		"a load":             {func(b *bench) { b.v.repair.Load() }, [4]outcome{{desync.Idle, false}, {desync.Asking, false}, {desync.Asked, false}, {desync.Idle, false}}},
		"the donor is lost":  {func(b *bench) { b.lose(1); b.v.repair.Load() }, [4]outcome{{desync.Idle, false}, {desync.Asked, false}, {desync.Asked, false}, {desync.Asked, false}}},
		"all are lost":       {func(b *bench) { b.lose(1); b.lose(2); b.v.repair.Load() }, [4]outcome{{desync.Idle, false}, {desync.Idle, true}, {desync.Idle, true}, {desync.Idle, true}}},
		"Leave":              {func(b *bench) { b.Phase.Leave() }, [4]outcome{{desync.Idle, false}, {desync.Asking, true}, {desync.Asked, true}, {desync.Decoded, true}}},
	} {
		for from, want := range c.outcomes {
			b := newBench()
			if desync.Stage(from) == desync.Asking {
				b.links[1].Offer(wire.ForRepair, 0, nil)
			}
			if desync.Stage(from) > desync.Idle {
				require.NoError(t, b.v.repair.Resync(b.v.Senior()))
			}
			if desync.Stage(from) == desync.Decoded {
				snapshot(1, 0)(b)
			}
			require.Equal(t, desync.Stage(from), b.v.repair.Stage())
			c.input(b)
			require.NoError(t, b.v.Compare())
			assert.Equal(t, want, outcome{b.v.repair.Stage(), len(b.Violations) > 0}, "%s in stage %d", name, from)
		}
	}
}

func TestAStateThatIsAboutToBeReplacedGoesOnlyToAJuniorDonor(t *testing.T) {
	b := newBench()
	require.NoError(t, b.v.repair.Resync(b.v.Senior()))
	assert.Greater(t, b.v.Doubt(b.links[1]), base.MaxFrame)
	assert.Equal(t, base.NullFrame, b.v.Doubt(b.links[2]))
	b.Pass(circleAfter)
	assert.Greater(t, b.v.Doubt(b.links[2]), base.MaxFrame, "they may be waiting in a circle")
	b.v.since = 100
	assert.Equal(t, base.NullFrame, b.v.Doubt(b.links[1]))
}

func TestASpectatorAsksOnceForEachDesyncAndGivesUpOnTheFourth(t *testing.T) {
	b := newBench()
	audit := NewAudit(b.Config, b.Host, b.Notes)
	for range desync.MaxRepairs {
		for range 2 {
			require.NoError(t, audit.Check(&b.links[1].Link, driver.Final{Frame: 60}, 7))
		}
		audit.Answered()
	}
	assert.ErrorIs(t, audit.Check(&b.links[1].Link, driver.Final{Frame: 60}, 7), base.ErrMismatchedChecksum)
}
