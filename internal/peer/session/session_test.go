package session

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/feed"
	"github.com/rollback/rollback/internal/testing/peertest"
)

// still is a topology in which nothing happens but what a test says.
type still struct {
	peer.Topology
	paused bool
}

func (*still) Watch() []peer.Notice                              { return nil }
func (*still) Admit() []peer.Notice                              { return nil }
func (*still) Deadline() time.Duration                           { return peer.Never }
func (*still) Publish() (from, next base.Frame, _ []peer.Notice) { return 0, 0, nil }
func (*still) CatchUp()                                          {}
func (*still) HasState() bool                                    { return false }
func (s *still) Paused() bool                                    { return s.paused }

func playerIn(phase peer.Phase) (*Player, *still) {
	notes, topology := &peertest.Notes{}, &still{paused: phase == peer.Paused}
	s := NewPlayer(peertest.Config(), notes, notes, func(peer.Parts, *feed.Feed) *still { return topology })
	*s.Phase = phase
	return s, topology
}

func TestWhatTheGameSeesInEachPhase(t *testing.T) {
	for phase, want := range map[peer.Phase]struct {
		state          State
		input, advance error
	}{
		peer.Starting:  {StateSynchronizing, errShakingHands, errShakingHands},
		peer.Joining:   {StateSynchronizing, errCatchingUp, errCatchingUp},
		peer.Playing:   {StateRunning, nil, errJustResumed},
		peer.Paused:    {StatePaused, errPaused, errPaused},
		peer.Leaving:   {StateRunning, errLeaving, errLeaving},
		peer.Parting:   {StateRunning, errLeaving, errLeaving},
		peer.Withdrawn: {StateSynchronizing, errLeaving, errShakingHands},
		peer.Ended:     {StateEnded, errLeaving, nil},
	} {
		s, _ := playerIn(phase)
		assert.Equal(t, want.state, s.State(), phase)
		assert.Equal(t, want.input, s.WantsInput(0), phase)
		assert.Equal(t, want.advance, s.advance(), phase)
	}
}

func TestEachPhaseWithEachNotice(t *testing.T) {
	const joining, playing, paused, leaving, ended = peer.Joining, peer.Playing, peer.Paused, peer.Leaving, peer.Ended
	phases := []peer.Phase{peer.Starting, joining, playing, paused, leaving}
	for _, c := range []struct {
		notice   peer.NoticeKind
		waiting  bool
		outcomes []peer.Phase
	}{
		{peer.Begun, false, []peer.Phase{playing, playing, playing, playing, leaving}},
		{peer.Begun, true, []peer.Phase{paused, paused, paused, paused, leaving}},
		{peer.Seated, false, []peer.Phase{playing, playing, playing, playing, leaving}},
		{peer.Overtaken, false, []peer.Phase{joining, joining, joining, joining, leaving}},
		{peer.Awaiting, true, []peer.Phase{peer.Starting, joining, paused, paused, leaving}},
		{peer.Awaiting, false, []peer.Phase{peer.Starting, joining, playing, playing, leaving}},
		{peer.Failed, false, []peer.Phase{ended, ended, ended, ended, ended}},
	} {
		for i, from := range phases {
			s, topology := playerIn(from)
			topology.paused = c.waiting
			s.apply([]peer.Notice{{Kind: c.notice}})
			assert.Equal(t, c.outcomes[i], *s.Phase, "notice %d in phase %d", c.notice, from)
		}
	}
}

func TestASessionPlaysOverAnyTopology(t *testing.T) {
	s, _ := playerIn(peer.Playing)
	notes := s.Game.(*peertest.Notes)
	s.Timeline.Add(1, []byte{5})
	s.Timeline.Cut(base.SetOf(2), base.Left)
	s.Timeline.AddLocal(0, []byte{4})
	require.NoError(t, s.Advance())
	assert.Equal(t, "S0 A0[4 5 0-]", notes.Requests())

	cause := errors.New("first")
	s.End(cause)
	s.End(errors.New("second"))
	s.Leave()
	assert.Equal(t, cause, s.Err())
}
