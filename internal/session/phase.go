package session

import "slices"

// Phase is the stage of a session's life. Each method that changes it does
// nothing in a phase that it does not name.
type Phase uint8

// The phases.
const (
	Starting  Phase = iota // shaking hands, to begin at frame 0
	Joining                // catching up with a match that is already running
	Playing                // taking input and making frames
	Paused                 // waiting for a player to return
	Finishing              // a confirmed frame has called Finish, and the result is awaited
	Leaving                // delivering what the others still lack
	Parting                // goodbyes are said, and their answers awaited
	Withdrawn              // as Parting, for a session that never played
	Ended
)

// Started reports whether the session has a place in the match.
func (p Phase) Started() bool { return p >= Playing && p <= Parting }

// Departing reports whether the session is on its way out: by Leave, or with its result.
func (p Phase) Departing() bool { return p >= Leaving && p <= Withdrawn }

// SaidGoodbye reports whether some peers have been told that we leave.
func (p Phase) SaidGoodbye() bool { return p == Parting || p == Withdrawn }

// Join goes to Joining from Starting, or from a match that should not have started.
func (p *Phase) Join() { p.move(Joining, Starting, Playing, Paused) }

// Start goes from Starting or Joining to Playing.
func (p *Phase) Start() { p.move(Playing, Starting, Joining) }

// SetPaused goes between Playing and Paused.
func (p *Phase) SetPaused(paused bool) {
	if paused {
		p.move(Paused, Playing)
	} else {
		p.move(Playing, Paused)
	}
}

// Finish goes from Playing or Paused to Finishing.
func (p *Phase) Finish() { p.move(Finishing, Playing, Paused) }

// Leave goes from Playing, Paused or Finishing to Leaving, and from Starting or Joining to Withdrawn.
func (p *Phase) Leave() {
	p.move(Leaving, Playing, Paused, Finishing)
	p.move(Withdrawn, Starting, Joining)
}

// SayGoodbye goes from Leaving to Parting.
func (p *Phase) SayGoodbye() { p.move(Parting, Leaving) }

// End goes from any phase to Ended.
func (p *Phase) End() { *p = Ended }

func (p *Phase) move(to Phase, from ...Phase) {
	if slices.Contains(from, *p) {
		*p = to
	}
}
