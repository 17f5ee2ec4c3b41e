package timesync

import "time"

// Budget is how many frames a tick of catching up may have. The game does the work, so
// it is seen only as the time between calls, which is kept to a tick and a quarter.
type Budget struct {
	// frames is 0 unless the last call, at spentAt, played as many as it might.
	frames  float64
	spentAt time.Duration
}

// Since is the time since the last Share.
func (b *Budget) Since(now time.Duration) time.Duration { return now - b.spentAt }

// Share returns how many of the frames that a session is behind to play now. The budget
// stays between least and most.
func (b *Budget) Share(now, tick time.Duration, behind, least, most int) int {
	if gap := b.Since(now); gap > 0 {
		b.frames *= min(1.25*float64(tick)/float64(gap), 2)
	}
	b.frames = min(max(b.frames, float64(least)), float64(most))
	b.spentAt = now
	if behind < int(b.frames) {
		b.frames = 0
		return behind
	}
	return int(b.frames)
}
