package peer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/testing/peertest"
)

const ms = time.Millisecond

func TestEachPhaseWithEachTransition(t *testing.T) {
	const starting, joining, playing, paused = peer.Starting, peer.Joining, peer.Playing, peer.Paused
	const leaving, parting, withdrawn, ended = peer.Leaving, peer.Parting, peer.Withdrawn, peer.Ended
	pause, resume := func(p *peer.Phase) { p.SetPaused(true) }, func(p *peer.Phase) { p.SetPaused(false) }
	transitions := []func(*peer.Phase){(*peer.Phase).Join, (*peer.Phase).Start, pause, resume, (*peer.Phase).Leave, (*peer.Phase).SayGoodbye, (*peer.Phase).End}
	for from, outcomes := range [][]peer.Phase{
		starting:  {joining, playing, starting, starting, withdrawn, starting, ended},
		joining:   {joining, playing, joining, joining, withdrawn, joining, ended},
		playing:   {joining, playing, paused, playing, leaving, playing, ended},
		paused:    {joining, paused, paused, playing, leaving, paused, ended},
		leaving:   {leaving, leaving, leaving, leaving, leaving, parting, ended},
		parting:   {parting, parting, parting, parting, parting, parting, ended},
		withdrawn: {withdrawn, withdrawn, withdrawn, withdrawn, withdrawn, withdrawn, ended},
		ended:     {ended, ended, ended, ended, ended, ended, ended},
	} {
		for i, transition := range transitions {
			phase := peer.Phase(from)
			transition(&phase)
			assert.Equal(t, outcomes[i], phase, "phase %d, transition %d", from, i)
		}
	}
}

func TestTheClockGivesGraceAfterAGapButNotForEver(t *testing.T) {
	b := peertest.New(peertest.Config())
	b.Clock.Begin(5 * time.Second)
	b.Pass(700 * ms)
	assert.False(t, b.Clock.Passed(0))
	b.Pass(50 * ms)
	assert.True(t, b.Clock.Passed(0))
	var judged []bool
	for range 4 {
		b.Clock.Begin(b.Clock.Now() + time.Second)
		judged = append(judged, b.Clock.MayJudge())
	}
	assert.Equal(t, []bool{false, false, false, true}, judged)
}

func TestACountdownTellsOfEachNewAbsenceAndEverySecond(t *testing.T) {
	c := peer.Countdown{Window: 5 * time.Second}
	none, one, both := base.Set{}, base.SetOf(1), base.SetOf(1).With(2)
	for _, step := range []struct {
		at            time.Duration
		awaited, tell base.Set
		over          bool
	}{{0, one, one, false}, {500 * ms, one, none, false}, {600 * ms, both, both, false}, {1600 * ms, one, one, false}, {1700 * ms, none, none, true}} {
		tell, over := c.Update(step.at, step.awaited)
		assert.Equal(t, step.tell, tell, step.at)
		assert.Equal(t, step.over, over, step.at)
	}
	c.Update(2*time.Second, one)
	c.Excuse(1, time.Hour)
	assert.Equal(t, 5*time.Second+peer.MaxExcuse, c.Remaining(2*time.Second, 1))
	assert.False(t, c.Excusable(1))
}

func TestSilenceIsReportedOnceAndSoIsItsEnd(t *testing.T) {
	b := peertest.New(peertest.Config())
	l := b.Link(peer.Member, 1)
	for range 3 {
		b.Pass(400 * ms)
		assert.Equal(t, b.Clock.Now(), b.Silence(l))
	}
	_, err := b.Deliver(l, func(*wire.Builder) {})
	require.NoError(t, err)
	assert.Zero(t, b.Silence(l))
	assert.Equal(t, []contract.EventKind{contract.Interrupted, contract.NetworkResumed}, b.Kinds())
}

func TestALinkTakesThePlaceOfTheOneAtItsAddress(t *testing.T) {
	b := peertest.New(peertest.Config())
	old, other := b.Link(peer.Member, 1), b.Link(peer.Member, 2)
	before := b.Links.All()
	assert.Equal(t, peer.Never, b.Links.Deadline(2))
	next := b.Link(peer.Candidate, 1)
	assert.True(t, old.Removed())
	assert.Equal(t, []*peer.Link{old, other}, before, "a loop over the links is not disturbed")
	assert.Equal(t, []*peer.Link{other, next}, b.Links.All())
	assert.Same(t, next, b.Links.From("p1"))
	assert.Equal(t, peer.AtOnce, b.Links.Deadline(1))
}
