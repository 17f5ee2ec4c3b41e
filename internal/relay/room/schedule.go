package room

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/star/server"
)

// Never is the deadline of a table that has nothing to arbitrate.
const Never = time.Duration(math.MaxInt64)

// weighInterval is how often the arbiters' memory is held against its limit.
const weighInterval = time.Second

// ArbiterStats is what a table's arbiters hold now, and what they and their
// forerunners have done.
type ArbiterStats struct {
	Rooms, Matches, Players, Spectators, Bytes            int
	Inputs, Filled, Refused, Expelled, Snapshots, Desyncs uint64
	// Evicted counts the rooms that were closed for their memory.
	Evicted uint64
}

func (s *ArbiterStats) count(a server.Stats) {
	s.Inputs += a.Inputs
	s.Filled += a.Filled
	s.Refused += a.Refused
	s.Expelled += a.Expelled
	s.Snapshots += a.Snapshots
	s.Desyncs += a.Desyncs
}

// schedule holds the arbiters, by their deadlines.
type schedule struct {
	due     byDeadline
	ended   ArbiterStats
	weighAt time.Duration
}

func deadlineOf(a *arbiter) time.Duration {
	at := a.Deadline()
	if at.IsZero() {
		return Never
	}
	return at.Sub(timeZero)
}

func (s *schedule) add(a *arbiter) {
	a.dueAt = deadlineOf(a)
	heap.Push(&s.due, a)
}

func (s *schedule) remove(a *arbiter) {
	s.ended.count(a.Stats())
	heap.Remove(&s.due, a.index)
}

// update follows every call that may have moved an arbiter's deadline.
func (s *schedule) update(a *arbiter) { s.move(a, deadlineOf(a)) }

func (s *schedule) move(a *arbiter, to time.Duration) {
	if to != a.dueAt {
		a.dueAt = to
		heap.Fix(&s.due, a.index)
	}
}

// Deadline returns when Arbitrate next has work.
func (t *Table) Deadline() time.Duration {
	if due := t.arbiters.due; len(due) > 0 {
		return due[0].dueAt
	}
	return Never
}

// Arbitrate runs each arbiter whose deadline has come, once.
func (t *Table) Arbitrate(now time.Duration) {
	for t.Deadline() <= now {
		a := t.arbiters.due[0]
		a.Tick(timeZero.Add(now))
		t.arbiters.move(a, max(deadlineOf(a), now+1))
	}
}

// ArbiterStats visits every arbiter.
func (t *Table) ArbiterStats() ArbiterStats {
	s := t.arbiters.ended
	s.Rooms = t.arbitrated
	for _, a := range t.arbiters.due {
		stats := a.Stats()
		s.count(stats)
		if a.room.match != nil {
			s.Matches++
		}
		s.Players += stats.Players
		s.Spectators += stats.Spectators
		s.Bytes += stats.Bytes
	}
	return s
}

// weighArbiters closes the rooms whose arbiters hold the most, until the rest are within
// the limit. Each has bounds of its own, but those add up to more than a machine has.
func (t *Table) weighArbiters(now time.Duration) {
	s := &t.arbiters
	if now < s.weighAt {
		return
	}
	s.weighAt = now + weighInterval
	total := t.ArbiterStats().Bytes
	if t.forgetLogs(total - t.cfg.ArbiterBytes) {
		return
	}
	for total > t.cfg.ArbiterBytes {
		largest := slices.MaxFunc(s.due, func(a, b *arbiter) int { return cmp.Compare(a.Stats().Bytes, b.Stats().Bytes) })
		held := largest.Stats().Bytes
		total -= held
		s.ended.Evicted++
		t.cfg.Logger.Warn("the arbiters are short of memory, so the largest room is closed", "room", largest.room.number, "bytes", held)
		largest.room.close(relaywire.Refuse(relaywire.CauseRelayFull, "it is short of memory, and this match held the most: %d bytes", held))
	}
}

// forgetLogs gives up replays, and joining by the log, before any match, the largest first, and reports whether there were any.
func (t *Table) forgetLogs(excess int) (some bool) {
	if excess <= 0 {
		return false
	}
	keepers := slices.DeleteFunc(slices.Clone(t.arbiters.due), func(a *arbiter) bool { return !a.KeepsOldLog() })
	slices.SortFunc(keepers, func(a, b *arbiter) int { return cmp.Compare(b.Stats().Bytes, a.Stats().Bytes) })
	for i := 0; i < len(keepers) && excess > 0; i++ {
		a := keepers[i]
		excess -= a.Stats().Bytes
		a.ForgetOldLog()
		t.cfg.Logger.Warn("the arbiters are short of memory, so a match's old log is given up", "room", a.room.number)
	}
	return len(keepers) > 0
}

// byDeadline implements heap.Interface.
type byDeadline []*arbiter

func (h byDeadline) Len() int           { return len(h) }
func (h byDeadline) Less(i, j int) bool { return h[i].dueAt < h[j].dueAt }

func (h byDeadline) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byDeadline) Push(x any) {
	a := x.(*arbiter)
	a.index = len(*h)
	*h = append(*h, a)
}

func (h *byDeadline) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return a
}
