package result

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

func finished(f base.Frame, sum uint64) Ballot {
	return Ballot{Stage: Finished, Final: Final{Frame: f, Sum: sum}}
}

func TestWhatAWitnessDecides(t *testing.T) {
	right, wrong, passed, left := finished(100, 1), finished(100, 2), Ballot{Passed: 101}, Ballot{Stage: Withdrew}
	doubted := right
	doubted.Doubted = true
	for name, c := range map[string]struct {
		ballots []Ballot
		gone    base.Set
		want    []Outcome
		decided bool
	}{
		"one player":              {ballots: []Ballot{right}, want: []Outcome{Agreed}, decided: true},
		"two agree":               {ballots: []Ballot{right, right}, want: []Outcome{Agreed, Agreed}, decided: true},
		"two differ":              {ballots: []Ballot{right, wrong}, want: []Outcome{Disputed, Disputed}, decided: true},
		"one is still playing":    {ballots: []Ballot{right, {Passed: 100}}, want: []Outcome{Unconfirmed, Abandoned}},
		"one of two played on":    {ballots: []Ballot{right, passed}, want: []Outcome{Disputed, Disputed}, decided: true},
		"the opponent left":       {ballots: []Ballot{right, left}, want: []Outcome{Forfeited, Abandoned}, decided: true},
		"the opponent is lost":    {ballots: []Ballot{right, {}}, gone: base.SetOf(1), want: []Outcome{Forfeited, Forfeited}, decided: true},
		"it voted before it went": {ballots: []Ballot{right, wrong}, gone: base.SetOf(1), want: []Outcome{Disputed, Disputed}, decided: true},
		"it left in a dispute":    {ballots: []Ballot{doubted, left}, want: []Outcome{Disputed, Abandoned}, decided: true},
		"two against one":         {ballots: []Ballot{wrong, right, right}, want: []Outcome{Disputed, Agreed, Agreed}, decided: true},
		"two finish, one goes on": {ballots: []Ballot{passed, right, right}, want: []Outcome{Disputed, Agreed, Agreed}, decided: true},
		"one finishes, two go on": {ballots: []Ballot{right, passed, passed}, want: []Outcome{Disputed, Abandoned, Abandoned}},
		"the last vote decides":   {ballots: []Ballot{right, wrong, {}}, want: []Outcome{Unconfirmed, Unconfirmed, Abandoned}},
		"two against two":         {ballots: []Ballot{right, right, wrong, wrong}, want: []Outcome{Disputed, Disputed, Disputed, Disputed}, decided: true},
	} {
		t.Run(name, func(t *testing.T) {
			seats := base.SetBelow(len(c.ballots))
			w := NewWitness(seats)
			for seat := range seats.All() {
				w.Cast(seat, c.ballots[seat])
			}
			w.Decide(seats.Minus(c.gone))
			var got []Outcome
			for seat := range seats.All() {
				got = append(got, w.Of(seat).Outcome)
			}
			assert.Equal(t, c.want, got)
			_, decided := w.Match()
			assert.Equal(t, c.decided, decided)
		})
	}
}

func TestADismissedSeatCountsAgainOnlyWithANewSession(t *testing.T) {
	all := base.SetBelow(3)
	w := NewWitness(all)
	w.Cast(0, finished(50, 9))
	w.Cast(1, Ballot{Passed: 51})
	w.Cast(2, Ballot{Passed: 51})
	require.True(t, w.Decide(all))
	assert.Equal(t, base.NullFrame, w.Claimed())

	w.Cast(0, finished(50, 9))
	assert.False(t, w.Decide(all))
	w.Cast(0, Ballot{})
	_, told := w.Told(0)
	assert.False(t, told)

	w.Cast(0, finished(90, 1))
	w.Cast(1, finished(90, 1))
	require.True(t, w.Decide(all))
	assert.Equal(t, Result{Outcome: Agreed, Final: Final{Frame: 90, Sum: 1}}, w.Of(0))
	assert.True(t, w.Of(2).Away)
}

func TestAWitnessTrustsOneEndWhateverItHears(t *testing.T) {
	trusted := 0
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		players := 1 + random.IntN(6)
		w, ends := NewWitness(base.SetBelow(players)), map[Final]bool{}
		for range 20 {
			f := base.Frame(100 + random.IntN(2))
			ballots := []Ballot{{}, {Passed: f + 1}, {Stage: Withdrew}, finished(f, random.Uint64N(2))}
			w.Cast(base.Handle(random.IntN(players)), ballots[random.IntN(len(ballots))])
			w.Decide(base.Words{random.Uint64N(1 << players)}.Set())
			for seat := range base.SetBelow(players).All() {
				if r := w.Of(seat); r.Outcome.Trusted() {
					ends[r.Final] = true
				}
			}
		}
		require.LessOrEqual(t, len(ends), 1, "seed %d", seed)
		trusted += len(ends)
	}
	assert.Greater(t, trusted, 1000)
}

func TestBallotsAndResultsTravel(t *testing.T) {
	end := Final{Frame: 300, Sum: 1 << 60, Absent: base.SetOf(63)}
	for _, b := range []Ballot{{}, {Passed: 7}, {Stage: Withdrew}, {Stage: Finished, Final: end, Doubted: true}} {
		r := codec.NewReader(b.Append(nil))
		assert.Equal(t, b, ReadBallot(&r))
		assert.NoError(t, r.Err())
		assert.Zero(t, r.Len())
	}
	want := Result{Outcome: Forfeited, Final: end}
	r := codec.NewReader(want.Append(nil))
	assert.Equal(t, want, ReadResult(&r))

	var o Outcome
	require.NoError(t, o.UnmarshalText([]byte("disputed")))
	assert.Equal(t, Disputed, o)
	assert.Error(t, o.UnmarshalText([]byte("won")))
}
