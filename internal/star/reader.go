package star

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/star/journal"
)

// How the log's entries become cells, verdicts and events.

// Read implements peer.Authority.
func (s *Star) Read() []peer.Notice {
	if !s.HasState() || s.reader.Position == s.log.Tip.Position {
		return nil
	}
	s.begin()
	// A spectator reads no further than it must, so that its events come with their frames.
	ahead := base.Frame(driver.MaxStride)
	if s.watches() && s.caughtUp {
		ahead = base.Frame(s.Config.MaxStride() + s.Config.MaxBehind)
	}
	for more := true; more && s.reader.Complete() <= s.Timeline.Current()+ahead; {
		more = s.log.Read(&s.reader, s.log.Tip.Position, (*visitor)(s))
	}
	for handle := range s.Config.Local.All() {
		if r := &s.replaced[handle]; r.count > 0 {
			s.tell(base.SetOf(handle), contract.Event{Kind: contract.InputReplaced, Frame: r.first, Count: r.count})
			r.count = 0
		}
	}
	keep := base.Frame(s.start.Keep)
	if s.watches() {
		keep = 0
	}
	s.log.Forget(s.reader.Complete()-keep, driver.MaxHistoryBytes, s.reader.Position)
	return s.notices
}

// visitor implements journal.Visitor.
type visitor Star

func (v *visitor) Cell(handle base.Seat, f base.Frame, input []byte, absent base.Reason) {
	if !v.Timeline.Settle(handle, f, input, absent) {
		return
	}
	r := &v.replaced[handle]
	if r.count == 0 {
		r.first = f
	}
	r.count++
}

func (v *visitor) Presence(handles base.Set, from base.Frame, absent base.Reason) {
	s := (*Star)(v)
	ours := !handles.Intersect(s.Config.Local).Empty()
	switch {
	case s.reader.Position < s.newsFrom:
	case absent == base.Present:
		s.tell(handles, contract.Event{Kind: contract.Joined, Frame: from})
	case absent != base.Vacant && !ours:
		s.tell(handles, contract.Event{Kind: contract.Disconnected, Frame: from - 1, Reason: absent})
	}
}

func (v *visitor) Verdict(j journal.Verdict) {
	f := base.Frame(j.Index) * base.Frame(v.Config.SumInterval)
	(*Star)(v).notify(peer.Notice{Kind: peer.Judged, Verdict: peer.Verdict{Frame: f, Sum: j.Sum, Tied: j.Tied, Rival: j.Rival}})
}
