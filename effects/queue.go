// Package effects plays sounds and particles once, however often a rollback
// simulates their frame.
//
// Playing an effect inside the step function repeats it on every rollback.
// Muting resimulated frames loses the opponent's effects, whose presses first
// appear in a resimulation. So the step function emits cues into a [Queue], and
// after each tick the game asks the queue what changed.
package effects

import (
	"cmp"
	"slices"

	"github.com/rollback/rollback"
)

const (
	defaultTolerance = 2
	defaultLimit     = 1024
	// maxStride is the most new frames in one tick that still count as playing.
	maxStride = 4
	// For settleTicks after a snapshot, any tick of several frames is catching up.
	// The frames to catch up on arrive late and in bursts, so one calm tick does
	// not show that it is over.
	settleTicks = 300
)

// Session is the part of a [rollback.Session] that a [Queue] reads.
type Session interface {
	CurrentFrame() rollback.Frame
	ConfirmedFrame() rollback.Frame
}

// Queue follows a game's cues through rollbacks. A cue is any plain value that
// says what to play, and for whom.
//
// The zero value is ready, and a nil Queue discards everything, which suits a
// server or a test. Keep it outside the state, or in a field of the state that
// is tagged `rollback:"-"`. It is used from one goroutine at a time, and stops
// allocating once it has seen its busiest tick.
type Queue[C comparable] struct {
	// Tolerance is how many frames a rollback may move a cue without making it
	// another. It is also the longest that a cancellation waits, in case the cue
	// has moved past the present. 0 means 2, and a negative number none.
	Tolerance int
	// Same, if set, says whether two unequal cues are the same occurrence. Use it
	// to overlook details that a rollback changes, such as a position.
	Same func(a, b C) bool
	// Limit is the most cues that a tick may emit, and the most that are followed
	// at once. Those beyond it are dropped. 0 means 1,024.
	Limit int

	// What was stepped since the last Update.
	emitted        []emission[C]
	stepping       bool
	frame          rollback.Frame
	oldest, newest rollback.Frame

	followed []occurrence[C] // in order of frame
	changes  []Change[C]
	present  rollback.Frame // the first frame that was never simulated
	open     rollback.Frame // the first frame that is not confirmed
	// settling counts down from a snapshot.
	settling int
	// finished is set in the Update at which the match ends short of the frames that were played.
	finished bool
	// seeking is set if a replay's seek was under way at the last Update.
	seeking bool
	lastID  ID
	dropped uint64

	traits traits
}

type emission[C comparable] struct {
	cue     C
	frame   rollback.Frame
	matched bool
}

// occurrence is a cue that may still change.
type occurrence[C comparable] struct {
	cue   C
	frame rollback.Frame
	id    ID
	// missing is set while the newest simulation lacks it, and cancelled once the
	// game has been told so.
	missing, cancelled bool
	// silent is set if it was rushed through. A player who rejoins confirms nothing
	// while catching up, so it has to wait before it is reported as skipped.
	silent bool
}

// Begin starts a frame. Call it first in every step, resimulated or not, with
// the request's Frame. What that frame emitted before is forgotten.
func (q *Queue[C]) Begin(frame rollback.Frame) {
	if q == nil {
		return
	}
	if !q.stepping {
		q.oldest, q.newest = frame, frame
	} else if frame <= q.newest {
		q.emitted = slices.DeleteFunc(q.emitted, func(e emission[C]) bool { return e.frame == frame })
	}
	q.stepping, q.frame = true, frame
	q.oldest, q.newest = min(q.oldest, frame), max(q.newest, frame)
	if frame >= q.open {
		for i := q.search(frame); i < len(q.followed) && q.followed[i].frame == frame; i++ {
			q.followed[i].missing = true
		}
	}
}

// Emit adds a cue to the frame that was begun. Equal cues in one frame are
// separate occurrences. It returns nothing, so the simulation cannot come to
// depend on what one peer has heard.
func (q *Queue[C]) Emit(cue C) {
	switch {
	case q == nil:
	case !q.stepping || len(q.emitted) >= q.limit():
		q.dropped++
	default:
		q.emitted = append(q.emitted, emission[C]{cue: cue, frame: q.frame})
	}
}

// Dropped counts the cues that were lost to the limit, or emitted with no Begin.
func (q *Queue[C]) Dropped() uint64 {
	if q == nil {
		return 0
	}
	return q.dropped
}

// Update returns what changed since its last call. Call it after every tick,
// once the requests are carried out. The slice is valid until the next call.
//
// When the session's frame goes back, as in a rematch or a replay that is
// rewound, the cues still open are cancelled and the queue starts afresh.
func (q *Queue[C]) Update(session Session) []Change[C] {
	if q == nil || session == nil {
		return nil
	}
	clear(q.changes)
	q.changes = q.changes[:0]
	q.traits.learn(session)
	q.dropRunahead(session)
	rushed := q.follow(session)
	// Sparse saving, a sync test and a repair all simulate confirmed frames again.
	q.emitted = slices.DeleteFunc(q.emitted, func(e emission[C]) bool { return e.frame < q.open })
	slices.SortStableFunc(q.emitted, func(a, b emission[C]) int { return cmp.Compare(a.frame, b.frame) })
	q.open = max(q.open, session.ConfirmedFrame()+1)

	q.match()
	q.settle()
	q.announce(rushed)
	clear(q.emitted)
	q.emitted, q.stepping = q.emitted[:0], false
	return q.changes
}

// dropRunahead forgets the frames that were only shown. They will be stepped again.
func (q *Queue[C]) dropRunahead(session Session) {
	if q.traits.runsAhead(session) {
		present := session.CurrentFrame()
		q.emitted = slices.DeleteFunc(q.emitted, func(e emission[C]) bool { return e.frame >= present })
		q.newest = min(q.newest, present-1)
		q.stepping = q.stepping && q.oldest < present
	}
}

// follow moves to the session's frame, and reports whether it is catching up.
func (q *Queue[C]) follow(session Session) (rushed bool) {
	present := session.CurrentFrame()
	// A match that has finished takes back the frames that were guessed past its end.
	q.finished = present < q.present && q.stepping && present > q.open && present == session.ConfirmedFrame()+1
	if q.finished {
		q.present = present
		for i := q.search(present); i < len(q.followed); i++ {
			q.followed[i].missing = true
		}
	}
	// A repair can set a spectator back, over frames that it has already heard.
	if present < q.present && (!q.traits.spectator || q.traits.rewound(session) || present == 0) {
		for _, o := range q.followed {
			if !o.cancelled {
				q.report(Cancelled, o)
			}
		}
		clear(q.followed)
		q.followed, q.present, q.open, q.settling = q.followed[:0], 0, 0, 0
	}
	stride := 0
	if q.stepping {
		stride = int(q.newest-max(q.oldest, q.present)) + 1
		q.settling = max(q.settling-1, 0)
	} else if present > q.present {
		q.settling = settleTicks
	}
	q.present = max(q.present, present)
	// A seek's last tick may be a short one, and no longer says that it is seeking.
	rushed = q.seeking || stride > maxStride || stride > 1 && q.settling > 0
	q.seeking = q.traits.seeking(session)
	return rushed || q.seeking
}

// announce reports the emissions that matched nothing.
func (q *Queue[C]) announce(rushed bool) {
	for _, e := range q.emitted {
		if e.matched {
			continue
		}
		q.lastID++
		o := occurrence[C]{cue: e.cue, frame: e.frame, id: q.lastID, silent: rushed}
		switch final := e.frame < q.open; {
		case final:
			q.report(New, o)
			q.report(Confirmed, o)
		case len(q.followed) >= q.limit():
			q.dropped++
		default:
			q.report(New, o)
			q.followed = append(q.followed, o)
		}
	}
	q.sort()
}

func (q *Queue[C]) report(kind Kind, o occurrence[C]) {
	if o.silent {
		if kind != Confirmed {
			return
		}
		kind = Skipped
	}
	q.changes = append(q.changes, Change[C]{Kind: kind, ID: o.id, Cue: o.cue, Frame: o.frame, Age: int(q.present - 1 - o.frame)})
}

func (q *Queue[C]) limit() int {
	if q.Limit <= 0 {
		return defaultLimit
	}
	return q.Limit
}
