package session_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/testing/sessiontest"
)

const ms = time.Millisecond

func TestEachPhaseWithEachTransition(t *testing.T) {
	const starting, joining, playing, paused = session.Starting, session.Joining, session.Playing, session.Paused
	const leaving, parting, withdrawn, ended = session.Leaving, session.Parting, session.Withdrawn, session.Ended
	const finishing = session.Finishing
	pause, resume := func(p *session.Phase) { p.SetPaused(true) }, func(p *session.Phase) { p.SetPaused(false) }
	transitions := []func(*session.Phase){(*session.Phase).Join, (*session.Phase).Start, pause, resume, (*session.Phase).Leave, (*session.Phase).SayGoodbye, (*session.Phase).End, (*session.Phase).Finish}
	for from, outcomes := range [][]session.Phase{
		starting:  {joining, playing, starting, starting, withdrawn, starting, ended, starting},
		joining:   {joining, playing, joining, joining, withdrawn, joining, ended, joining},
		playing:   {joining, playing, paused, playing, leaving, playing, ended, finishing},
		paused:    {joining, paused, paused, playing, leaving, paused, ended, finishing},
		finishing: {finishing, finishing, finishing, finishing, leaving, finishing, ended, finishing},
		leaving:   {leaving, leaving, leaving, leaving, leaving, parting, ended, leaving},
		parting:   {parting, parting, parting, parting, parting, parting, ended, parting},
		withdrawn: {withdrawn, withdrawn, withdrawn, withdrawn, withdrawn, withdrawn, ended, withdrawn},
		ended:     {ended, ended, ended, ended, ended, ended, ended, ended},
	} {
		for i, transition := range transitions {
			phase := session.Phase(from)
			transition(&phase)
			assert.Equal(t, outcomes[i], phase, "phase %d, transition %d", from, i)
		}
	}
}

func TestTheClockGivesGraceAfterAGapButNotForEver(t *testing.T) {
	b := sessiontest.New(sessiontest.Config())
	b.Clock.Begin(5 * time.Second)
	b.Pass(700 * ms)
	assert.False(t, b.Clock.Passed(0))
	b.Pass(50 * ms)
	assert.True(t, b.Clock.Passed(0))
	var judged []bool
	for range 4 {
		b.Clock.Begin(b.Clock.Now() + time.Second)
		judged = append(judged, b.Clock.MayTimeOut())
	}
	assert.Equal(t, []bool{false, false, false, true}, judged)
}

func TestSilenceIsReportedOnceAndSoIsItsEnd(t *testing.T) {
	b := sessiontest.New(sessiontest.Config())
	l := b.Link(links.Member, 1)
	for range 3 {
		b.Pass(400 * ms)
		assert.Equal(t, b.Clock.Now(), l.WatchSilence())
	}
	_, err := b.Deliver(l, func(*wire.Builder) {})
	require.NoError(t, err)
	assert.Zero(t, l.WatchSilence())
	assert.Equal(t, []contract.EventKind{contract.Interrupted, contract.NetworkResumed}, b.Kinds())
}
