package star

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// recentLog is how far an arbiter lets a session fall behind.
const recentLog = 2 * time.Minute

// reader turns the log's entries into final inputs, votes and events. It implements journal.Visitor.
type reader struct {
	cfg      *contract.Config
	driver   *driver.Driver
	source   *source
	players  *players
	verifier *verifier
	chat     *chatReader

	// replaced is, for each local player, the inputs that the read in hand has found replaced.
	replaced [base.MaxPlayers]struct {
		first base.Frame
		count int
	}
}

// read takes the entries up to so many frames ahead of the game, and keeps so many of those behind.
func (r *reader) read(ahead, keep int) {
	s := r.source
	if !s.hasState() || s.cursor.Position == s.log.Tip.Position {
		return
	}
	for more := true; more && s.cursor.Complete() <= r.driver.Current()+base.Frame(ahead); {
		more = s.log.Read(&s.cursor, s.log.Tip.Position, r)
	}
	for handle := range r.cfg.Local.All() {
		if found := &r.replaced[handle]; found.count > 0 {
			r.players.tell(base.SetOf(handle), contract.Event{Kind: contract.InputReplaced, Frame: found.first, Count: found.count})
			found.count = 0
		}
	}
	// A successor can do no more with a long log that lacks its start than with a short one.
	if s.log.First() > 0 {
		keep = min(keep, r.cfg.Frames(recentLog+s.start.BroadcastDelay))
	}
	s.log.Forget(s.cursor.Complete()-base.Frame(keep), driver.MaxHistoryBytes, s.cursor.Position)
}

func (r *reader) Input(handle base.Handle, f base.Frame, input []byte, absent base.Reason) {
	if !r.driver.Finalize(handle, f, input, absent) {
		return
	}
	found := &r.replaced[handle]
	if found.count == 0 {
		found.first = f
	}
	found.count++
}

func (r *reader) Presence(handles base.Set, from base.Frame, absent base.Reason) {
	ours := !handles.Intersect(r.cfg.Local).Empty()
	if r.source.cursor.Position >= r.source.newsFrom {
		r.chat.notePresence(handles, absent, r.source.cursor.Epoch)
	}
	// The log runs on while the result is awaited, and the game's frames do not.
	if final, _ := r.driver.Final(); r.driver.Finished() {
		from = min(from, final.Frame+1)
	}
	switch {
	case r.source.cursor.Position < r.source.newsFrom:
	case absent == base.Present:
		r.players.tell(handles, contract.Event{Kind: contract.Joined, Frame: from})
	case absent != base.Vacant && !ours:
		r.players.tell(handles, contract.Event{Kind: contract.Disconnected, Frame: from - 1, Reason: absent})
	}
}

func (r *reader) Introduce(f base.Frame, a cast.Arrival) { r.driver.Introduce(f, a) }

func (r *reader) Depart(f base.Frame, handles base.Set) { r.driver.Depart(f, handles) }

func (r *reader) Vote(v journal.Vote) {
	if s := r.source; !v.Unsafe && !v.Tied && s.cursor.Position >= s.enteredAt {
		s.vouches = true
	}
	r.verifier.add(v)
}

func (r *reader) Last(last wire.Last) { r.verifier.addLast(last) }
