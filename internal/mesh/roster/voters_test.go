package roster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/wire"
)

// agreeOnView has every survivor name r's view, with the voters that r has now, and a ballot.
func agreeOnView(t *testing.T, r *Roster, ballot result.Ballot) {
	news := r.Ours()
	news.Ballot = ballot
	for seat := range r.Survivors().All() {
		require.NoError(t, r.Hear(seat, &news))
	}
	r.Decide()
	r.Settle(100)
}

func TestVotersShrinkOnlyByAMajorityThatHasNotVoted(t *testing.T) {
	voted := result.Ballot{Stage: result.Finished}
	for name, c := range map[string]struct {
		players, lost int
		ballot        result.Ballot
		voters        int
	}{
		"two of three":    {players: 3, lost: 1, voters: 2},
		"one of two":      {players: 2, lost: 1, voters: 2},
		"two of four":     {players: 4, lost: 2, voters: 4},
		"one has voted":   {players: 3, lost: 1, ballot: voted, voters: 3},
		"three of five":   {players: 5, lost: 2, voters: 3},
		"nobody was lost": {players: 3, voters: 3},
	} {
		r := New(0, base.SetBelow(c.players), base.Set{})
		for i := range c.lost {
			r.Lose(base.Handle(c.players-1-i), base.TimedOut)
		}
		agreeOnView(t, r, c.ballot)
		assert.Equal(t, base.SetBelow(c.voters), r.Ours().Voters, name)
	}
}

func TestAPlayerWhoComesBackTipsOnlyAnEvenSplit(t *testing.T) {
	// Of three, the two that were lost may have agreed a result before one of them restarted.
	for players, quorum := range map[int]bool{2: true, 3: false} {
		r := New(0, base.SetBelow(players), base.Set{})
		for seat := range r.Survivors().All() {
			r.Lose(seat, base.TimedOut)
		}
		agreeOnView(t, r, result.Ballot{})
		r.Join(wire.JoinNote{Seat: 1, From: 50, Votes: r.NewcomerVotes()})
		agreeOnView(t, r, result.Ballot{})
		assert.Equal(t, quorum, r.Quorum(r.Live()), "%d players", players)
	}
}

func TestANewcomerGivesNoSplinterAMajority(t *testing.T) {
	r := New(0, base.SetBelow(3), base.SetOf(2))
	r.Lose(1, base.TimedOut)
	agreeOnView(t, r, result.Ballot{})
	r.Join(wire.JoinNote{Seat: 2, From: 50, Votes: r.NewcomerVotes()})
	agreeOnView(t, r, result.Ballot{})
	assert.False(t, r.Quorum(r.Live()))
}

func TestOnlyAGoodbyeWithoutABallotShrinksTheVoters(t *testing.T) {
	for outcome := range result.Agreed + 1 {
		r := New(0, base.SetBelow(2), base.Set{})
		r.Lose(1, base.Left)
		r.HearResult(1, result.Result{Outcome: outcome})
		assert.Equal(t, outcome == result.Abandoned, r.Quorum(r.Live()), outcome)
	}
}
