package room

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/star/server"
)

const (
	// lateBallots is how long after the decision a summary waits for those who have yet to vote.
	lateBallots = 5 * time.Second
	// lastBallots is how long a match can be decided after the room has left it. It is long
	// enough for a player who is out of touch to come back or lose its seat.
	lastBallots = relaywire.LinkTimeout + relaywire.SeatHold + absentAfter
)

// Summary is what became of one match. Nothing in it changes afterwards.
type Summary struct {
	MatchID, Seed     uint64
	Code, GameVersion string
	Settings          relaywire.Settings
	Started, Ended    time.Time
	Result            result.Result
	Players           []PlayerSummary // by seat
	Log
}

// Log is a copy of what an arbiter has of its match.
type Log struct {
	Replay      *server.Replay // or nil
	ReplayBytes int            // at most
}

// PlayerSummary is one member of a match, and its own result.
type PlayerSummary struct {
	relaywire.Member
	Result result.Result
}

// closing is a witness's way from the last ballot that counts to its summary.
//
// A node hands a summary over only once the directory has the closed match, so a node that has
// lost the room gives none. If it dies before the directory knows of that, its successor repeats it.
type closing struct {
	closed, summarized bool
	ended              time.Time
	closedVersion      uint64
	log                Log // until the summary
}

// sweep notices who has fallen silent, and closes a match that no ballot can change.
func (w *witness) sweep(now time.Duration) {
	if w.closed {
		return
	}
	waiting := false
	for seat := range w.decide(now).All() {
		vote := w.Vote(seat)
		waiting = waiting || vote.Stage == result.Playing || vote.Dismissed
	}
	if w.arbiter != nil {
		if _, told := w.arbiter.Result(); !told { // it closes the match when it goes
			return
		}
	}
	patience := lateBallots
	since := w.decidedAt
	if since == Never {
		patience = lastBallots
		since = w.overAt
	}
	if since != Never && (!waiting || now-since >= patience) {
		w.close()
	}
}

func (w *witness) close() {
	if w.closed {
		return
	}
	r := w.room
	w.closed = true
	w.ended = r.table.cfg.Clock()
	w.log = w.copyLog()
	w.leaveArbiter()
	r.changed()
	w.closedVersion = r.version
	r.summarize()
}

// summarize hands over the summaries of the closed matches that the directory has.
func (r *room) summarize() {
	for _, w := range r.witnesses {
		if w.closed && r.durable(w.closedVersion) {
			w.summarize()
		}
	}
}

func (w *witness) summarize() {
	if w.summarized {
		return
	}
	w.summarized = true
	w.keepForExpired()
	w.hand(w.ended, w.log)
	w.log = Log{}
	if !w.room.closed {
		w.room.changed()
	}
}

// flush hands the summary over now, whatever the directory has.
func (w *witness) flush() {
	w.close()
	w.summarize()
}

func (w *witness) hand(ended time.Time, log Log) {
	r := w.room
	if r.table.cfg.Summarize == nil {
		return
	}
	s := Summary{
		MatchID: w.matchID, Seed: w.seed, Code: r.code, GameVersion: r.gameVersion, Settings: w.settings,
		Started: w.started, Ended: ended, Result: w.outcome(), Log: log,
	}
	for _, p := range w.players {
		s.Players = append(s.Players, PlayerSummary{p.Member, w.Of(p.seat())})
	}
	slices.SortFunc(s.Players, func(a, b PlayerSummary) int { return int(a.Seat) - int(b.Seat) })
	r.table.cfg.Summarize(s)
}

// outcome is the match's result, also if none was decided.
func (w *witness) outcome() result.Result {
	if match, decided := w.Match(); decided {
		return match
	}
	none := result.Result{Outcome: result.Abandoned, Final: result.Final{Frame: base.NullFrame}}
	if w.claimed() {
		none.Outcome = result.Unconfirmed
	}
	return none
}

func (r *room) deserted() bool {
	return !slices.ContainsFunc(r.players(), func(m *Member) bool { return m.link != nil })
}

// owesSummary reports whether a successor might give a match a poorer summary than this node, or
// none: it would lack the log, or no client would make it open the room.
func (r *room) owesSummary() bool {
	return r.table.cfg.Summarize != nil && slices.ContainsFunc(r.witnesses, func(w *witness) bool {
		return !w.summarized && (w.ending() || r.deserted())
	})
}

func (w *witness) ending() bool { return w.decidedAt != Never || w.overAt != Never }

// Shutdown hands over the summaries of the matches that no other node is sure to carry on.
func (t *Table) Shutdown() {
	for _, r := range t.unsummarized {
		for _, w := range r.witnesses {
			w.flush()
		}
	}
	for place := t.order.Front(); place != nil; place = place.Next() {
		r := place.Value.(*room)
		for _, w := range r.witnesses {
			switch {
			case r.epoch == 0 || w.closed || w.decidedAt != Never:
				w.flush()
			case r.deserted() || w.settings.Arbiter && w.ending():
				w.hand(t.cfg.Clock(), w.copyLog()) // a successor's would replace it
			}
		}
	}
}
