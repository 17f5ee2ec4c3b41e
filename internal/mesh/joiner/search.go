package joiner

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/liveness"
)

// lastWord is how long we look for a member that we did not know of, once all that
// we did know of have left.
const lastWord = time.Second

// Patience is the times that bound a search.
type Patience struct {
	// Sync bounds the time without progress; 0 is no bound.
	Sync time.Duration
	// Timeout and Window are the disconnect timeout and the reconnect window.
	Timeout, Window time.Duration
}

// Search is what a newcomer remembers from one attempt to the next.
type Search struct {
	patience Patience
	// These are when it began, a member was last heard, and the join last got further.
	began, heardAt, progressAt time.Duration
	received                   int
	// known is the members in the last list that we used, and left those of any
	// seat that have said goodbye.
	known, left base.Set
	// met is set once a member has given us a link.
	met bool
	// expired is set once some side of the match has given up waiting.
	expired bool
	// rejected is the members of a lesser match than one that we have been offered.
	rejected base.Set
}

// NewSearch returns one that begins now, when a member has just answered.
func NewSearch(now time.Duration, p Patience) *Search {
	return &Search{patience: p, began: now, heardAt: now, progressAt: now}
}

// Heard notes when a member of a running match was.
func (s *Search) Heard(seat base.Handle, at time.Duration) {
	s.heardAt = max(s.heardAt, at)
	s.left = s.left.Without(seat)
}

// HeardStarter is for a player who may let us in once it has started. Once we have met
// the match, such a one has restarted, and is no sign that it lives.
func (s *Search) HeardStarter(seat base.Handle, at time.Duration) {
	if !s.met && s.known.Empty() {
		s.Heard(seat, at)
	}
}

// Met notes that we have finished a handshake with a member.
func (s *Search) Met() { s.met = true }

// Left notes that a seat's player has left for good.
func (s *Search) Left(seat base.Handle) { s.left = s.left.With(seat) }

// Expired notes that a seat's side of the match has given up waiting. That may be
// a side which the match has dropped, so any other gets time to answer.
func (s *Search) Expired(seat base.Handle) {
	s.expired = true
	if s.known.Empty() {
		s.known = base.SetOf(seat)
	}
	s.left = s.left.With(seat)
	if s.known.Has(seat) {
		s.left = s.left.Union(s.known)
	}
}

// Receive takes the bytes of the present snapshot that have come.
func (s *Search) Receive(now time.Duration, bytes int) {
	if bytes > s.received {
		s.Advance(now)
	}
	s.received = bytes
}

// Advance notes that the join has got further.
func (s *Search) Advance(now time.Duration) {
	s.progressAt = max(s.progressAt, min(now, s.began+liveness.MaxExtension))
}

// Restart gives the join all of its time again. It is for one that a player's pause holds up.
func (s *Search) Restart(now time.Duration) {
	s.began = now
	s.progressAt = now
}

// Gain is Advance for a join that closes in on the match, and so will end.
func (s *Search) Gain(now time.Duration) {
	s.progressAt = max(s.progressAt, min(now, s.began+wire.LongestCatchUp))
}

// Outlook is whether a search is worth going on with.
type Outlook uint8

// The outlooks.
const (
	Hopeful  Outlook = iota
	Deserted         // every member has left
	Expired          // the members have given up waiting
	Silent           // none has answered for longer than any would be waited for
	TooSlow          // the sync timeout has passed
)

// Outlook takes every seat but ours, and whether some member does not answer, whom
// the others may be waiting for too.
func (s *Search) Outlook(now time.Duration, others base.Set, blocked bool) Outlook {
	p, silence := s.patience, now-s.heardAt
	limit := p.Sync
	if blocked {
		limit += p.Window
	}
	gone := others.Minus(s.left).Empty() || !s.known.Empty() && s.known.Minus(s.left).Empty() && silence >= lastWord
	switch {
	case gone && s.expired:
		return Expired
	case gone:
		return Deserted
	case silence >= 2*p.Timeout+p.Window:
		return Silent
	case p.Sync > 0 && now-s.progressAt >= max(limit, p.Sync): // the sum may overflow
		return TooSlow
	}
	return Hopeful
}
