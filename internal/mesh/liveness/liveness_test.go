package liveness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/roster"
	"github.com/rollback/rollback/internal/session"
)

const ms = time.Millisecond

var nobody, everyone = base.Set{}, base.SetBelow(4).Without(1)

// view is the roster of seat 1 of four, which misses some seats, as its others do some.
func view(t *testing.T, silent base.Set, theirs wire.News) *roster.Roster {
	r := roster.New(1, base.SetBelow(4), nobody)
	r.Suspect(silent)
	for seat := range everyone.Minus(silent).All() {
		require.NoError(t, r.Hear(seat, &theirs))
	}
	return r
}

func TestEachStageWithEachCase(t *testing.T) {
	lower, higher := base.SetOf(0), base.SetOf(2)
	type outcome struct {
		stage Stage
		lose  base.Set
	}
	calm := func(lose base.Set) [4]outcome {
		return [4]outcome{{Calm, lose}, {Calm, lose}, {Calm, lose}, {Calm, lose}}
	}
	contested, yielding := outcome{Contested, nobody}, outcome{Yielding, nobody}
	// From Calm, Gathering, Contested and Yielding.
	for name, c := range map[string]struct {
		due, silent, theirs base.Set
		after               time.Duration
		outcomes            [4]outcome
	}{
		"it is heard again":        {nobody, nobody, nobody, 0, calm(nobody)},
		"nobody hears it":          {lower, lower, lower, 0, calm(lower)},
		"we hear nobody":           {everyone, everyone, nobody, 0, calm(everyone)},
		"another is silent too":    {lower, lower.With(3), lower, 0, [4]outcome{{Gathering, nobody}, {Gathering, nobody}, contested, yielding}},
		"others hear it":           {higher, higher, nobody, 0, [4]outcome{contested, contested, contested, yielding}},
		"and time passes":          {higher, higher, nobody, time.Second, [4]outcome{contested, contested, {Calm, higher}, {Calm, higher}}},
		"and we are the one to go": {lower, lower, nobody, time.Second, [4]outcome{contested, contested, yielding, {Calm, everyone}}},
	} {
		for from, want := range c.outcomes {
			j := NewDetector(500 * ms)
			j.stage = Stage(from)
			lose := j.Decide(c.after, view(t, c.silent, wire.News{Silent: c.theirs}), Silence{Due: c.due, Met: everyone, Pending: c.silent != c.due})
			assert.Equal(t, want, outcome{j.Stage(), lose}, "%s in stage %d", name, from)
		}
	}
}

func TestOneWhoFallsSilentLaterDoesNotPutTheRulingOff(t *testing.T) {
	j, r := NewDetector(500*ms), view(t, base.SetOf(0).With(3), wire.News{Silent: base.SetOf(0)})
	c := Silence{Due: base.SetOf(0), Met: everyone, Pending: true}
	assert.Zero(t, j.Decide(2*time.Second, r, c))
	c.PendingSince = 2100 * ms
	assert.Equal(t, c.Due, j.Decide(2700*ms, r, c))
}

func TestWhomTheWindowWaitsFor(t *testing.T) {
	third := base.SetOf(3)
	for name, c := range map[string]struct {
		absence          Absence
		theirs           wire.News
		restarted        bool
		awaited, expired base.Set
		paused           bool
	}{
		"nobody":                        {},
		"one that we miss":              {Absence{Overdue: third}, wire.News{}, false, third, third, true},
		"in an outage of our own":       {Absence{Overdue: third, Ours: true}, wire.News{}, false, third, nobody, true},
		"one that others miss":          {Absence{}, wire.News{Awaited: third}, false, third, nobody, true},
		"those who miss us too":         {Absence{}, wire.News{Awaited: third, Silent: base.SetOf(1)}, false, everyone, nobody, true},
		"one that has restarted":        {Absence{}, wire.News{}, true, third, third, true},
		"while a newcomer needs frames": {Absence{Behind: true}, wire.News{}, true, third, third, false},
	} {
		w, r := NewWindow(time.Second), view(t, nobody, c.theirs)
		if c.restarted {
			r.Lose(3, base.Restarted)
		}
		assert.Equal(t, Wait{Tell: c.awaited}, w.Await(0, r, c.absence), name)
		assert.Equal(t, c.expired, w.Await(time.Second, r, c.absence).Expired, name)
		assert.Equal(t, c.paused, w.Paused(), name)
		assert.Equal(t, c.awaited.Empty(), w.Deadline() == session.Never, name)
	}
}

func TestVisitsHoldTheWindowOpenWithinABound(t *testing.T) {
	for name, c := range map[string]struct {
		every   time.Duration
		renewed bool
		want    time.Duration
	}{
		"a session that stays":         {200 * ms, false, time.Second + MaxExtension},
		"one that is seldom heard":     {900 * ms, false, 1400 * ms},
		"one that keeps on restarting": {900 * ms, true, 1400 * ms},
	} {
		w, r := NewWindow(time.Second), view(t, nobody, wire.News{})
		r.Lose(3, base.Restarted)
		now, session := time.Duration(0), wire.Nonce(1)
		for ; w.Await(now, r, Absence{}).Expired.Empty(); now += 100 * ms {
			if now%c.every == 0 {
				w.Visit(3, session, now, 500*ms)
			}
			if c.renewed {
				session++
			}
		}
		assert.Equal(t, c.want, now, name)
	}
}
