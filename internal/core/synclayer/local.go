package synclayer

import (
	"bytes"

	"github.com/rollback/rollback/internal/core/base"
)

// AddLocal stores the input that player gave during the current frame, to be
// played delay frames later. An input that is stored is never changed, so a
// delay that grew is made up with guesses, and one that shrank is made up by
// leaving out inputs that equal the guess: no command is doubled or lost.
func (l *SyncLayer) AddLocal(player int, input []byte, delay int) {
	q, due := &l.queues[player], l.current+base.Frame(delay)
	if q.next > due && bytes.Equal(input, l.Guess(player)) {
		return
	}
	for q.next < due {
		l.Add(player, l.Guess(player))
	}
	l.Add(player, input)
}

// Lead fills the first delay frames of a player who has given no input yet.
func (l *SyncLayer) Lead(player, delay int) {
	for range delay {
		l.Add(player, l.cfg.Zero)
	}
}
