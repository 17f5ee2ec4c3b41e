package mesh

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/membership"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/testing/sessiontest"
)

func newPlayer() (*Player, *sessiontest.Notes) {
	cfg, notes := sessiontest.Config(), &sessiontest.Notes{}
	return NewPlayer(&cfg, notes, notes), notes
}

// playerIn returns one that has been in the handshake until now.
func playerIn(phase session.Phase) *Player {
	p, _ := newPlayer()
	p.Begin(0)
	p.phase = phase
	return p
}

func TestWhatTheGameSeesInEachPhase(t *testing.T) {
	for phase, want := range map[session.Phase]struct {
		state       session.State
		input, tick error
	}{
		session.Starting:  {session.StateSynchronizing, session.ErrShakingHands, session.ErrShakingHands},
		session.Joining:   {session.StateSynchronizing, session.ErrCatchingUp, session.ErrCatchingUp},
		session.Playing:   {session.StateRunning, nil, session.ErrJustResumed},
		session.Paused:    {session.StatePaused, session.ErrPaused, session.ErrPaused},
		session.Leaving:   {session.StateRunning, session.ErrLeaving, session.ErrLeaving},
		session.Parting:   {session.StateRunning, session.ErrLeaving, session.ErrLeaving},
		session.Withdrawn: {session.StateSynchronizing, session.ErrLeaving, session.ErrShakingHands},
		session.Ended:     {session.StateEnded, session.ErrLeaving, nil},
	} {
		p := playerIn(phase)
		if phase == session.Joining {
			p.phase = session.Starting
			l := p.members.Link(1)
			l.PeerStatus = wire.StatusJoining
			p.apply(p.members.HandleHello(l, &wire.Hello{}, protocol.Progressed))
		}
		assert.Equal(t, want.state, p.State(), phase)
		assert.Equal(t, want.input, session.WantsInput(p.phase, p.driver, 0), phase)
		assert.Equal(t, want.tick, p.tick(), phase)
	}
}

func TestEachPhaseWithEachNotice(t *testing.T) {
	const joining, playing, paused, leaving, ended = session.Joining, session.Playing, session.Paused, session.Leaving, session.Ended
	phases := []session.Phase{session.Starting, joining, playing, paused, leaving}
	for _, c := range []struct {
		notice   membership.NoticeKind
		waiting  bool
		outcomes []session.Phase
	}{
		{membership.Started, false, []session.Phase{playing, playing, playing, playing, leaving}},
		{membership.Started, true, []session.Phase{paused, paused, paused, paused, leaving}},
		{membership.Joined, false, []session.Phase{playing, playing, playing, playing, leaving}},
		{membership.MustJoin, false, []session.Phase{joining, joining, joining, joining, leaving}},
		{membership.Awaiting, true, []session.Phase{session.Starting, joining, paused, paused, leaving}},
		{membership.Awaiting, false, []session.Phase{session.Starting, joining, playing, playing, leaving}},
		{membership.Failed, false, []session.Phase{ended, ended, ended, ended, ended}},
	} {
		for i, from := range phases {
			p := playerIn(from)
			p.apply([]membership.Notice{{Kind: c.notice, Paused: c.waiting}})
			assert.Equal(t, c.outcomes[i], p.phase, "notice %d in phase %d", c.notice, from)
		}
	}
}

func TestATickPlaysWhatTheDriverHoldsAndTheFirstEndStands(t *testing.T) {
	p, notes := newPlayer()
	p.phase = session.Playing
	p.driver.Add(1, []byte{5})
	p.driver.Cut(base.SetOf(2), base.Left)
	p.AddInput(0, []byte{4})
	require.NoError(t, p.Advance())
	assert.Equal(t, "S0 A0[4 5 0-]", notes.Requests())

	cause := errors.New("first")
	p.End(cause)
	p.End(errors.New("second"))
	p.Leave()
	assert.Equal(t, cause, p.Err())
}
