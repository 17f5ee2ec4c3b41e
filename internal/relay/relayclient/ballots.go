package relayclient

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

const (
	// ballotInterval is the least time between two ballots that say only how far a session has played.
	ballotInterval = 500 * time.Millisecond
	// maxBallots bounds those of one match that wait for the relay. A session casts three kinds at most.
	maxBallots = 8
	// leaveWait is how long Leave waits for the answer to a vote for an end.
	leaveWait = 10 * time.Second
)

// vote is our dealings with the witness of one match.
type vote struct {
	// ballots are those that the relay has not acknowledged, and always the newest.
	ballots []relaywire.Ballot
	sent    uint32 // the Count of the last that was sent on this link
	dueAt   time.Duration
	played  bool // a session of this process has
	verdict relaywire.Verdict
}

func (v *vote) newest() relaywire.Ballot {
	if len(v.ballots) == 0 {
		return relaywire.Ballot{}
	}
	return v.ballots[len(v.ballots)-1]
}

// told is result.Witness.Told. A dismissal is only for the session that cast the ballot.
func (v *vote) told() (result.Result, bool) {
	if b := v.newest(); v.verdict.Dismissed && v.verdict.Count == b.Count && b.Ballot.Stage == result.Finished {
		return result.Result{Outcome: result.Disputed, Final: b.Ballot.Final}, true
	}
	return v.verdict.Result, v.verdict.Decided
}

// voteOf returns nil for a match that is not among the room's latest.
func (m *Machine) voteOf(matchID uint64) *vote {
	if i := slices.IndexFunc(m.votes, func(v *vote) bool { return v.verdict.MatchID == matchID }); i >= 0 {
		return m.votes[i]
	}
	return nil
}

// follows notes a match of the room, which is later than the others that are known.
func (m *Machine) follows(matchID uint64) *vote {
	if m.voteOf(matchID) == nil {
		// One more than the relay keeps, since it may tell of an earlier match after a later one.
		m.votes = append(m.votes[max(len(m.votes)-relaywire.KeptMatches, 0):], &vote{verdict: relaywire.Verdict{MatchID: matchID}})
	}
	return m.voteOf(matchID)
}

// Cast has a ballot delivered to the relay, on this link or a later one. It reports whether it is news.
func (m *Machine) Cast(matchID uint64, b result.Ballot) bool {
	v := m.voteOf(matchID)
	if v == nil || m.room.Self.IsSpectator() {
		return false
	}
	last := v.newest()
	joining := m.cameLate && !v.played && b == result.Ballot{}
	switch {
	case last.Count > 0 && last.Ballot == b && last.Joining == joining:
		return false
	case last.Count > 0 && last.Ballot.Stage == b.Stage && last.Ballot.Final == b.Final, len(v.ballots) == maxBallots:
		v.ballots = v.ballots[:len(v.ballots)-1]
	default:
		v.dueAt = m.now
	}
	v.ballots = append(v.ballots, relaywire.Ballot{MatchID: matchID, Count: last.Count + 1, Ballot: b, Joining: joining})
	m.unsent = true
	return m.now >= v.dueAt
}

// Played notes that a session has begun to play in a match.
func (m *Machine) Played(matchID uint64) {
	v := m.voteOf(matchID)
	if v == nil {
		return
	}
	v.played = true
	if last := v.newest(); last.Joining {
		m.Cast(matchID, last.Ballot)
	}
}

// Told returns what the relay has told this seat of a match.
func (m *Machine) Told(matchID uint64) (result.Result, bool) {
	if v := m.voteOf(matchID); v != nil {
		return v.told()
	}
	return result.Result{}, false
}

// Result returns that of the room's match, or in the lobby that of its last.
func (m *Machine) Result() (result.Result, bool) {
	if v := m.voteOf(m.room.LastMatch); v != nil {
		return v.verdict.Result, v.verdict.Decided
	}
	return result.Result{}, false
}

func (m *Machine) hearVerdict(verdict *relaywire.Verdict) {
	v := m.follows(verdict.MatchID)
	was := v.verdict
	v.verdict = *verdict
	if was.Decided { // a result stands
		v.verdict.Decided = true
		v.verdict.Result = was.Result
	}
	for len(v.ballots) > 1 && v.ballots[0].Count <= verdict.Count {
		v.ballots = v.ballots[1:]
	}
	if verdict.Decided && !was.Decided && verdict.MatchID == m.room.LastMatch {
		m.emit(Event{Kind: Decided})
	}
}

// tellBallots reports whether it has queued all that must come before other requests.
func (m *Machine) tellBallots() bool {
	for _, v := range m.votes {
		for _, b := range v.ballots {
			if b.Count <= v.sent || v.paced(b, m.now) {
				continue
			}
			if !m.queue(&b) {
				return false
			}
			v.sent = b.Count
			v.dueAt = m.now + ballotInterval
		}
	}
	return true
}

func (v *vote) paced(b relaywire.Ballot, now time.Duration) bool {
	return now < v.dueAt && b == v.newest() && b.Ballot.Stage == result.Playing
}

func (m *Machine) ballotsWait() bool {
	return slices.ContainsFunc(m.votes, func(v *vote) bool { return v.sent < v.newest().Count })
}

// awaitsVerdict reports whether a vote for an end has had no answer.
func (m *Machine) awaitsVerdict() bool {
	return slices.ContainsFunc(m.votes, func(v *vote) bool {
		_, answered := v.told()
		return !answered && v.newest().Ballot.Stage == result.Finished
	})
}
