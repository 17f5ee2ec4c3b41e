package protocol

import "time"

// Turn is when a link that sends less often than every tick may do so: once in
// each period of Every ticks, which begins Offset ticks early. The zero value is any tick.
type Turn struct{ Every, Offset int }

// SetTurn thins the link's packets. Keep-alives and the reliable channel are not held back.
func (e *UdpProtocol) SetTurn(t Turn) { e.turn = t }

// awaitsTurn reports whether the link has already sent in this period.
func (e *UdpProtocol) awaitsTurn(now time.Duration) bool {
	if e.turn.Every <= 1 {
		return false
	}
	period := time.Duration(e.turn.Every) * e.local.Tick
	early := time.Duration(e.turn.Offset) * e.local.Tick
	return (now+early)/period == (e.lastSent+early)/period
}

// LineQueued reports whether the session's line has lately shown a queue.
func (e *UdpProtocol) LineQueued(now time.Duration) bool { return now < e.local.queuedUntil }
