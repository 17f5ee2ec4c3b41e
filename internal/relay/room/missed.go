package room

import (
	"crypto/sha256"
	"time"

	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// keepMissed is how long a result waits for a player whose seat has expired.
const keepMissed = time.Hour

// missedResults is those that this node keeps, for at most as many players as it has seats. They outlast their rooms.
type missedResults struct {
	byToken map[tokenHash]result.Result
	order   []missedResult // oldest first
}

type missedResult struct {
	token tokenHash
	at    time.Duration
}

// keepForExpired keeps a match's result for its players whose seats have expired, once a successor would have it too.
func (w *witness) keepForExpired() {
	match, decided := w.Match()
	t := w.room.table
	for _, p := range w.players {
		if p.expired == (tokenHash{}) || !decided || !w.summarized {
			continue
		}
		if _, has := t.missed.byToken[p.expired]; !has {
			t.missed.order = append(t.missed.order, missedResult{p.expired, t.sweptAt})
		}
		t.missed.byToken[p.expired] = match
	}
	t.forgetMissed()
}

func (t *Table) forgetMissed() {
	m := &t.missed
	for len(m.order) > t.cfg.MaxSeats || len(m.order) > 0 && t.sweptAt-m.order[0].at >= keepMissed {
		delete(m.byToken, m.order[0].token)
		m.order = m.order[1:]
	}
}

// Missed returns the refusal, with its result, for one who asks for a seat that has expired in a match. Otherwise it is nil.
func (t *Table) Missed(e *relaywire.Enter) *relaywire.Error {
	t.forgetMissed()
	match, ok := t.missed.byToken[sha256.Sum256(e.Token[:])]
	if !ok || !e.Intent.Reclaims() {
		return nil
	}
	refusal := relaywire.Refuse(relaywire.CauseSeatExpired, "it expired, and the match has ended")
	refusal.Missed = match
	return refusal
}
