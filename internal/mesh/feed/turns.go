package feed

import (
	"time"

	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/mesh/links"
)

// Most of a spectator's cost is the headers of its packets, so many spectators take
// turns, and each gets several frames at a time.
const (
	// packetsATick is how many of them are sent to in one tick, and fewPacketsATick
	// how many while the line shows a queue.
	packetsATick    = 8
	fewPacketsATick = 2
	// longestTurn bounds a spectator's wait, so that one lost packet does not set it catching up.
	longestTurn = 100 * time.Millisecond
)

// shareTurns spreads the spectators' packets evenly over the ticks.
func (f *Feed) shareTurns() {
	watching := 0
	for l := range f.Spectators() {
		if l.Running() {
			watching++
		}
	}
	place := 0
	for l := range f.Spectators() {
		if l.Running() {
			l.SetTurn(protocol.Turn{Every: f.turnTicks(l, watching), Offset: place})
			place++
		}
	}
}

// turnTicks returns the ticks between packets to one of so many spectators.
func (f *Feed) turnTicks(l *links.Link, watching int) int {
	if f.phase.Departing() { // there is no play left to disturb
		return 1
	}
	packets := packetsATick
	if l.LineQueued(f.clock.Now()) {
		packets = fewPacketsATick
	}
	return min((watching+packets-1)/packets, int(longestTurn/f.cfg.Tick()))
}
