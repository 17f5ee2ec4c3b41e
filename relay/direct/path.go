package direct

import "time"

const (
	// beatInterval is the longest that an open link goes without a packet.
	beatInterval = 50 * time.Millisecond
	// silentAfter is the silence that sends play back to the relay. It is well
	// below the time after which a session reports an interruption.
	silentAfter = 250 * time.Millisecond
	// probation is how long a link must work before it is used, so that one
	// that comes and goes is left alone.
	probation = 500 * time.Millisecond
	// deadAfter is the silence after which a link is made anew.
	deadAfter = 5 * time.Second
)

// header is the first byte of every packet on a link. Other bits are ignored.
type header uint8

const (
	hearing header = 1 << iota // the sender has lately heard the receiver
	game                       // the rest is a gameplay packet
)

// path judges whether a link works both ways.
type path struct {
	heardAt, sentAt time.Time
	goodSince       time.Time // zero unless the peer hears us
}

func (p *path) hears(now time.Time) bool { return now.Sub(p.heardAt) < silentAfter }

func (p *path) received(now time.Time, h header) {
	if h&hearing == 0 {
		p.goodSince = time.Time{}
	} else if p.goodSince.IsZero() || !p.hears(now) {
		p.goodSince = now
	}
	p.heardAt = now
}

// sending returns the header for a packet that is about to leave.
func (p *path) noteSend(now time.Time) header {
	p.sentAt = now
	if p.hears(now) {
		return hearing
	}
	return 0
}

func (p *path) usable(now time.Time) bool {
	return p.hears(now) && !p.goodSince.IsZero() && now.Sub(p.goodSince) >= probation
}
