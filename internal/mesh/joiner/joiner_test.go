package joiner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/wire"
)

// We are seat 3 of four.
var seats, others = base.SetBelow(4), base.SetBelow(3)

var patience = Patience{Sync: time.Minute, Timeout: 2 * time.Second, Window: 10 * time.Second}

// list is of a side that has lost every other seat for a reason, and ours after frame held.
func list(version int, members base.Set, reason base.Reason, held base.Frame) *wire.MemberList {
	l := &wire.MemberList{Version: version, Target: 50, View: wire.News{Settled: true}}
	for seat := range seats.Minus(members).All() {
		l.View.Seats[seat] = wire.Entry{Lost: reason, Held: held}
	}
	return l
}

func take(t *testing.T, j *Joiner, from base.Handle, l *wire.MemberList) bool {
	use, err := j.TakeList(from, l, seats)
	require.NoError(t, err)
	return use
}

// at returns an attempt in a stage, whose members are seats 0 and 1.
func at(t *testing.T, stage Stage) *Joiner {
	j, members := NewSearch(0, patience).Attempt(0, 3), base.SetBelow(2)
	if stage >= Weighing {
		j.Follow(0)
	}
	if stage >= Following {
		take(t, j, 0, list(1, members, base.Left, 9))
		j.Next(Progress{})
	}
	if stage == Named {
		named := list(2, members.With(3), base.Left, 9)
		named.Note, named.Seats[3].From = []byte{1}, named.Target
		take(t, j, 0, named)
		j.Hear(0, &named.View)
		j.Hear(1, &named.View)
	}
	require.Equal(t, stage, j.Stage())
	return j
}

func TestEachStageWithEachProgress(t *testing.T) {
	linked := base.SetBelow(2)
	// From Seeking, Weighing, Following and Named.
	for name, c := range map[string]struct {
		progress Progress
		steps    [4]Step
	}{
		"no state yet":            {Progress{Linked: linked}, [4]Step{Wait, Wait, Wait, Wait}},
		"catching up":             {Progress{Linked: linked, Loaded: true, Frame: 49}, [4]Step{Wait, Wait, Wait, Wait}},
		"caught up":               {Progress{Linked: linked, Loaded: true, Frame: 50}, [4]Step{Wait, Wait, SayReady, Play}},
		"past the target":         {Progress{Linked: linked, Loaded: true, Frame: 51}, [4]Step{Wait, Wait, SayReady, Retry}},
		"far behind the present":  {Progress{Linked: linked, Loaded: true, Frame: 50, InHand: 99}, [4]Step{Wait, Wait, Wait, Play}},
		"a member is not linked":  {Progress{Linked: base.SetOf(0), Loaded: true, Frame: 50}, [4]Step{Wait, Wait, Wait, Retry}},
		"a member's link broke":   {Progress{Linked: base.SetOf(0), Broken: base.SetOf(1)}, [4]Step{Retry, Retry, Retry, Retry}},
		"a stranger's link broke": {Progress{Linked: linked, Broken: base.SetOf(2)}, [4]Step{Retry, Retry, Wait, Wait}},
	} {
		for from, want := range c.steps {
			assert.Equal(t, want, at(t, Stage(from)).Next(c.progress), "%s in stage %d", name, from)
		}
	}
}

func TestANamedJoinerPlaysOnlyInTheViewThatNamedIt(t *testing.T) {
	j, ready := at(t, Named), Progress{Linked: base.SetBelow(2), Loaded: true, Frame: 50}
	news := j.List().View
	news.Settled = false
	j.Hear(1, &news)
	assert.Equal(t, Wait, j.Next(ready))
	news.Seats[0].Lost = base.TimedOut
	j.Hear(1, &news)
	assert.Equal(t, Retry, j.Next(ready))
}

func TestAListThatCannotBeTrueIsRefused(t *testing.T) {
	for name, members := range map[string]base.Set{"we play without a note": seats, "its sender is lost": base.SetOf(1)} {
		_, err := at(t, Seeking).TakeList(0, list(1, members, base.Left, 9), seats)
		assert.ErrorIs(t, err, codec.ErrMalformed, name)
	}
}

func TestWhichSideIsTheMatch(t *testing.T) {
	alone := base.SetOf(1)
	for name, c := range map[string]struct {
		ours, rival *wire.MemberList
		better      bool
	}{
		"a larger one":                  {list(1, base.SetOf(0), base.TimedOut, 900), list(0, alone.With(2), base.TimedOut, 9), true},
		"one that we played with later": {list(1, base.SetOf(0), base.TimedOut, 9), list(1, alone, base.DroppedUs, 900), true},
		"one that dropped ours":         {list(1, base.SetOf(0), base.DroppedUs, 12), list(1, alone, base.TimedOut, 9), true},
		"one just like ours":            {list(1, base.SetOf(0), base.TimedOut, 9), list(1, alone, base.TimedOut, 9), false},
	} {
		j, p := at(t, Seeking), Progress{Linked: others, Loaded: true, Frame: 50}
		take(t, j, 0, c.ours)
		assert.Contains(t, []Step{Wait, SayBusy}, j.Next(p), "%s may yet answer", name)
		assert.False(t, take(t, j, 1, c.rival), name)
		p.Now = 2 * rivalsWithin
		assert.Equal(t, c.better, j.Next(p) == Retry, name)
		assert.Equal(t, !c.better, j.search.Attempt(p.Now, 3).Follow(0), name)
	}
}

func TestASideThatDroppedOursIsAwaitedLikeAMember(t *testing.T) {
	j, p := at(t, Seeking), Progress{Linked: base.SetOf(0), Loaded: true, Frame: 50}
	take(t, j, 0, list(1, base.SetOf(0), base.DroppedUs, 9))
	p.Now = patience.Timeout + patience.Window - 1
	j.Next(Progress{})
	assert.Equal(t, SayBusy, j.Next(p))
	p.Now++
	assert.Equal(t, SayReady, j.Next(p))
}

func TestTheOutlookOfASearch(t *testing.T) {
	for name, c := range map[string]struct {
		left            base.Set
		heard, progress time.Duration
		now             time.Duration
		blocked         bool
		want            Outlook
	}{
		"at first":                        {want: Hopeful},
		"everyone has left":               {left: others, want: Deserted},
		"the members have just left":      {left: base.SetBelow(2), want: Hopeful},
		"and no other has answered":       {left: base.SetBelow(2), now: lastWord, want: Deserted},
		"silent for less than is allowed": {now: 13 * time.Second, want: Hopeful},
		"silent for longer":               {now: 14 * time.Second, want: Silent},
		"no progress":                     {heard: time.Minute, now: time.Minute, want: TooSlow},
		"because a member is awaited":     {heard: time.Minute, now: time.Minute, blocked: true, want: Hopeful},
		"a long download":                 {heard: 5 * time.Minute, progress: 5 * time.Minute, now: 5 * time.Minute, want: Hopeful},
		"an endless one":                  {heard: time.Hour, progress: time.Hour, now: time.Hour, want: TooSlow},
	} {
		s := at(t, Following).search
		s.Heard(0, c.heard)
		s.Receive(c.progress, 1)
		for seat := range c.left.All() {
			s.Left(seat)
		}
		assert.Equal(t, c.want, s.Outlook(c.now, others, c.blocked), name)
	}
}
