package room

import (
	"errors"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// witnessRecord is a witness in a room's record.
type witnessRecord struct {
	MatchID    uint64             `json:"id"`
	Seed       uint64             `json:"seed"`
	Settings   relaywire.Settings `json:"settings"`
	Started    time.Time          `json:"started"`
	Players    []playerRecord     `json:"players"`
	Result     *resultRecord      `json:"result,omitempty"`
	Closed     bool               `json:"closed,omitempty"`
	Ended      time.Time          `json:"ended,omitzero"`
	Summarized bool               `json:"summarized,omitempty"`
}

type playerRecord struct {
	relaywire.Member
	Done      bool         `json:"done,omitempty"`
	Passed    base.Frame   `json:"passed,omitempty"`
	Finished  *finalRecord `json:"finished,omitempty"`
	Withdrew  bool         `json:"withdrew,omitempty"`
	Doubted   bool         `json:"doubted,omitempty"`
	Dismissed bool         `json:"dismissed,omitempty"`
}

type resultRecord struct {
	Outcome result.Outcome `json:"outcome"`
	finalRecord
}

type finalRecord struct {
	Frame  base.Frame `json:"frame"`
	Sum    uint64     `json:"sum"`
	Absent base.Set   `json:"absent,omitzero"`
	First  base.Frame `json:"first,omitempty"`
}

func recordOfFinal(f result.Final) finalRecord {
	return finalRecord{f.Frame, f.Sum, f.Absent, f.First}
}

func (f finalRecord) final() result.Final {
	return result.Final{Frame: f.Frame, Sum: f.Sum, Absent: f.Absent, First: f.First}
}

func (r *resultRecord) result() result.Result {
	return result.Result{Outcome: r.Outcome, Final: r.final()}
}

func (p playerRecord) vote() result.Vote {
	v := result.Vote{Ballot: result.Ballot{Passed: p.Passed}}
	switch {
	case p.Finished != nil:
		v.Ballot = result.Ballot{Stage: result.Finished, Final: p.Finished.final(), Doubted: p.Doubted}
		v.Dismissed = p.Dismissed
	case p.Withdrew:
		v.Ballot = result.Ballot{Stage: result.Withdrew}
	}
	return v
}

func (w *witness) record() witnessRecord {
	rec := witnessRecord{
		MatchID: w.matchID, Seed: w.seed, Settings: w.settings, Started: w.started.UTC(),
		Closed: w.closed, Ended: w.ended.UTC(), Summarized: w.summarized,
	}
	if match, decided := w.Match(); decided {
		rec.Result = &resultRecord{match.Outcome, recordOfFinal(match.Final)}
	}
	for _, p := range w.players {
		v := w.Vote(p.seat())
		stored := playerRecord{
			Member: p.Member, Done: p.done, Passed: v.Passed, Withdrew: v.Stage == result.Withdrew, Doubted: v.Doubted, Dismissed: v.Dismissed,
		}
		if v.Stage == result.Finished {
			final := recordOfFinal(v.Final)
			stored.Finished = &final
		}
		rec.Players = append(rec.Players, stored)
	}
	return rec
}

// messages returns what the record stands for on the wire, to hold it to the protocol's bounds.
func (rec *witnessRecord) messages() ([]relaywire.Message, error) {
	messages := []relaywire.Message{&relaywire.Lobby{Settings: rec.Settings}}
	if rec.Result != nil {
		messages = append(messages, &relaywire.Verdict{Decided: true, Result: rec.Result.result()})
	}
	var taken base.Set
	for _, p := range rec.Players {
		if p.Seat >= relaywire.MaxPlayers || !taken.Intersect(p.Seats()).Empty() {
			return nil, errors.New("a match's players are out of place")
		}
		taken = taken.Union(p.Seats())
		messages = append(messages, &relaywire.MemberState{Member: p.Member}, &relaywire.Ballot{Ballot: p.vote().Ballot})
	}
	return messages, nil
}

// restoreWitness returns one that calls nobody absent before it could have found this node.
func (r *room) restoreWitness(now time.Duration, rec witnessRecord) *witness {
	w := r.newWitness(now, rec.MatchID, rec.Seed)
	w.settings = rec.Settings
	w.started = rec.Started
	w.overAt = now
	w.graceEnd = now + deafGrace
	w.closing = closing{closed: rec.Closed, summarized: rec.Summarized, ended: rec.Ended}
	for _, p := range rec.Players {
		w.players = append(w.players, &player{Member: p.Member, member: r.bySerial(p.Serial), heardAt: now, done: p.Done})
	}
	w.Witness = result.NewWitness(w.seats())
	for _, p := range rec.Players {
		w.RestoreVote(base.Handle(p.Seat), p.vote())
	}
	if rec.Result != nil {
		w.Restore(rec.Result.result())
		w.decidedAt = now
	}
	return w
}
