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
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/testing/peertest"
)

type bench struct {
	*peertest.Bench
	v     *Verifier
	links [3]*peer.Link
	next  base.Frame
}

func newBench() *bench {
	cfg := peertest.Config()
	cfg.Repair = true
	b := &bench{Bench: peertest.New(cfg)}
	b.Phase.Start()
	b.v = New(b.Parts)
	for seat := 1; seat <= 2; seat++ {
		b.links[seat] = b.Link(peer.Member, seat)
		b.v.Add(b.links[seat], 0, 0)
	}
	return b
}

// vote compares the next frame, of which the three seats have these checksums.
func (b *bench) vote(t *testing.T, sums [3]uint64) error {
	b.Sum = sums[0]
	require.NoError(t, b.v.Collect(driver.Final{Frame: b.next, Compared: true}))
	for seat := 1; seat <= 2; seat++ {
		_, err := b.Deliver(b.links[seat], func(w *wire.Builder) { w.Sums(codec.Short(b.next), binary.LittleEndian.AppendUint64(nil, sums[seat])) })
		require.NoError(t, err)
	}
	b.next++
	return b.v.Compare()
}

func (b *bench) lose(seat int) {
	b.links[seat].Close(0, wire.Farewell{})
	b.v.Remove(b.links[seat])
}

func TestWhoIsRightInEachVote(t *testing.T) {
	for sums, donor := range map[[3]uint64]int{{1, 1, 1}: 0, {1, 1, 2}: 0, {1, 2, 3}: 0, {1, 2, 2}: 1} {
		b := newBench()
		require.NoError(t, b.vote(t, sums))
		assert.Equal(t, donor > 0, b.v.Expects(b.links[1]), sums)
		assert.Equal(t, sums[0] == sums[2], b.v.Health(2).Status == InSync, sums)
		assert.Equal(t, sums == [3]uint64{1, 1, 1}, b.v.Verified() == 0, sums)
	}
	assert.EqualValues(t, 2, winner([]ballot{{1, 50, 0}, {1, 60, 1}, {2, 0, 2}, {2, 70, 3}}).seat, "the longest-standing breaks a tie")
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
		return func(b *bench) { b.v.Take(b.links[seat], &wire.Parcel{Purpose: wire.ForRepair, Frame: f}) }
	}
	type outcome struct {
		stage  stage
		failed bool
	}
	// From idle, asking, asked and decoded.
	for name, c := range map[string]struct {
		input    func(*bench)
		outcomes [4]outcome
	}{
		"nothing":            {func(*bench) {}, [4]outcome{{idle, false}, {asking, false}, {asked, false}, {decoded, false}}},
		"the snapshot":       {snapshot(1, 0), [4]outcome{{idle, false}, {asking, false}, {decoded, false}, {decoded, false}}},
		"another's snapshot": {snapshot(2, 0), [4]outcome{{idle, false}, {asking, false}, {asked, false}, {decoded, false}}},
		"none will come":     {func(b *bench) { b.v.Miss(b.links[1], errors.New("no")) }, [4]outcome{{idle, true}, {asking, true}, {idle, true}, {decoded, true}}},
		"a load":             {func(b *bench) { b.v.Load() }, [4]outcome{{idle, false}, {asking, false}, {asked, false}, {idle, false}}},
		"the donor is lost":  {func(b *bench) { b.lose(1); b.v.Load() }, [4]outcome{{idle, false}, {asked, false}, {asked, false}, {asked, false}}},
		"all are lost":       {func(b *bench) { b.lose(1); b.lose(2); b.v.Load() }, [4]outcome{{idle, false}, {idle, true}, {idle, true}, {idle, true}}},
		"Leave":              {func(b *bench) { b.Phase.Leave() }, [4]outcome{{idle, false}, {asking, true}, {asked, true}, {decoded, true}}},
	} {
		for from, want := range c.outcomes {
			b := newBench()
			if stage(from) == asking {
				b.links[1].Offer(wire.ForRepair, 0, nil)
			}
			if stage(from) > idle {
				require.NoError(t, b.v.Resync())
			}
			if stage(from) == decoded {
				snapshot(1, 0)(b)
			}
			require.Equal(t, stage(from), b.v.repair.stage)
			c.input(b)
			require.NoError(t, b.v.Compare())
			assert.Equal(t, want, outcome{b.v.repair.stage, len(b.Violations) > 0}, "%s in stage %d", name, from)
		}
	}
}

func TestAStateThatIsAboutToBeReplacedGoesOnlyToAJuniorDonor(t *testing.T) {
	b := newBench()
	require.NoError(t, b.v.Resync())
	assert.Greater(t, b.v.Doubt(b.links[1]), base.MaxFrame)
	assert.Equal(t, base.NullFrame, b.v.Doubt(b.links[2]))
	b.Pass(circleAfter)
	assert.Greater(t, b.v.Doubt(b.links[2]), base.MaxFrame, "they may be waiting in a circle")
	b.v.since = 100
	assert.Equal(t, base.NullFrame, b.v.Doubt(b.links[1]))
}

func TestASpectatorAsksOnceForEachDesyncAndGivesUpOnTheFourth(t *testing.T) {
	b := newBench()
	audit := NewAudit(b.Parts)
	for range maxRepairs {
		for range 2 {
			require.NoError(t, audit.Check(b.links[1], driver.Final{}, 7))
		}
		audit.Answered()
	}
	assert.ErrorIs(t, audit.Check(b.links[1], driver.Final{}, 7), base.ErrMismatchedChecksum)
}
