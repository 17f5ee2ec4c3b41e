package admission

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/testing/sessiontest"
)

func TestEachStageOfACandidateWithEachInput(t *testing.T) {
	type outcome struct {
		stage Stage
		// list is the version of the one that is due, or -1.
		list  int
		ready bool
	}
	// From Arrived, Referred and Sponsored, all in view 1, the last ready for its list.
	for name, c := range map[string]struct {
		input    func(*Candidate) (List, bool)
		outcomes [3]outcome
	}{
		"refer":               {func(c *Candidate) (List, bool) { return c.Refer(1) }, [3]outcome{{Referred, 0, false}, {Referred, -1, false}, {Sponsored, -1, true}}},
		"refer in a new view": {func(c *Candidate) (List, bool) { return c.Refer(2) }, [3]outcome{{Referred, 0, false}, {Referred, 0, false}, {Sponsored, -1, true}}},
		"sponsor":             {func(c *Candidate) (List, bool) { return c.Sponsor(1) }, [3]outcome{{Sponsored, 1, false}, {Sponsored, 1, false}, {Sponsored, -1, true}}},
	} {
		for from, want := range c.outcomes {
			var candidate Candidate
			switch Stage(from) {
			case Referred:
				candidate.Refer(1)
			case Sponsored:
				candidate.Sponsor(1)
				candidate.Hear(1)
			}
			list, due := c.input(&candidate)
			if !due {
				list.Version = -1
			}
			assert.Equal(t, want, outcome{candidate.Stage(), list.Version, candidate.Ready(1)}, "%s in stage %d", name, from)
		}
	}
}

func TestASponsorSendsAListForEachChangeAndOnlyThen(t *testing.T) {
	var c Candidate
	c.Sponsor(1)
	for i, step := range []struct {
		view   int
		fed    bool
		due    bool
		target base.Frame
	}{{1, false, false, 0}, {1, true, true, 101}, {1, true, false, 0}, {2, true, true, 101}, {2, false, true, base.MaxFrame}} {
		c.Hear(c.told.Version)
		list, due := c.Update(step.view, step.fed, base.Frame(100+i))
		assert.Equal(t, step.due, due, i)
		assert.Equal(t, step.target, list.Target, i)
		assert.Equal(t, !due, c.Ready(step.view), i)
	}
}

func TestOnlyASponsorCanSayThatACandidateIsStuck(t *testing.T) {
	var c Candidate
	assert.True(t, c.Progressing(time.Minute, 0, false))
	c.Sponsor(1)
	assert.False(t, c.Progressing(time.Minute+stuckAfter, 0, false))
	assert.True(t, c.Progressing(2*time.Minute, 1, false))
	assert.True(t, c.Progressing(3*time.Minute, 1, true), "it is held up by another")
}

func TestTheChallengerWithEachStranger(t *testing.T) {
	theirs := sessiontest.Config()
	theirs.Local, theirs.Remotes[0].Handles, theirs.Token = base.SetOf(1), base.SetOf(0), &[32]byte{1}
	stranger, host := &sessiontest.New(theirs).Links.Local, sessiontest.New(sessiontest.Config())
	challenger, place := NewChallenger(host.Config, host.Links.Port), Place{Handles: base.SetOf(1)}
	hello := wire.Hello{Request: true, Version: wire.Version, Nonce: 5, Settings: stranger.Settings}
	hello.Settings.Expects = base.SetOf(0)
	hello.Echo, _, _ = challenger.Examine(0, &hello, "here", place)

	status := func(now time.Duration, h wire.Hello, place Place) wire.Status {
		_, status, _ := challenger.Examine(now, &h, "here", place)
		return status
	}
	other := hello
	other.Settings.FPS++
	_, elsewhere, _ := challenger.Examine(0, &hello, "there", place)
	_, _, passed := challenger.Examine(0, &hello, "here", place)
	assert.True(t, passed)
	assert.Equal(t, wire.StatusChallenge, elsewhere)
	assert.Equal(t, wire.StatusChallenge, status(challengeLife, hello, place), "too late")
	assert.Equal(t, wire.StatusChallenge, status(0, hello, Place{Handles: place.Handles, Last: 9}), "after another session")
	assert.Equal(t, wire.StatusJoining, status(0, other, place), "other settings")

	key := session.KeyOf(theirs.Token)
	hello.Proof = stranger.Prove(protocol.ForSeat, hello.Nonce, hello.Echo)
	assert.True(t, challenger.Verify(&hello, key, protocol.ForSeat))
	assert.False(t, challenger.Verify(&hello, key, protocol.ForRecall))
	assert.False(t, challenger.Verify(&hello, session.KeyOf(&[32]byte{2}), protocol.ForSeat))
	assert.True(t, challenger.Verify(&hello, base.SeatKey{}, protocol.ForSeat))
	assert.False(t, challenger.Charge(&hello), "four signatures are a poll's work")
	challenger.Refill()
	assert.True(t, challenger.Charge(&hello))
}
