package socket

import "time"

// uplink is a sender's drop-tail queue, kept as the time when it will be empty.
type uplink struct {
	idleAt time.Duration
	rival  *upload // nil unless the latest packet's link had one
}

// admit returns when a packet will have left, or false if the queue is full.
func (u *uplink) admit(p *profile, now time.Duration, size int) (time.Duration, bool) {
	if p.bandwidth == 0 {
		return now, true
	}
	switch {
	case !p.upload:
		u.rival = nil
	case u.rival == nil || now-u.rival.ranAt > maxCatchUp:
		u.rival = newUpload(u, p, now)
	default:
		u.rival.run(u, p, now)
	}
	return u.enqueue(p, now, size+headerBytes)
}

// enqueue is admit for bytes on the wire. An idle uplink takes a packet of any size.
func (u *uplink) enqueue(p *profile, now time.Duration, bytes int) (time.Duration, bool) {
	sent := max(now, u.idleAt) + p.timeToSend(bytes)
	if u.idleAt > now && sent-now > p.queueTime {
		return 0, false
	}
	u.idleAt = sent
	return sent, true
}

const (
	uploadSegment   = 1500
	uploadRoundTrip = 30 * time.Millisecond
	leastWindow     = 2
	// These two bound the work of one send. After a longer silence the upload starts anew.
	mostWindow = 4096
	maxCatchUp = 10 * time.Second
)

// upload is a TCP flow in congestion avoidance. Nothing runs between sends, so each
// send first plays the flow's acknowledgements up to its own time.
type upload struct {
	window    int           // in segments
	acked     int           // since the window last changed
	flying    []segment     // in the order of their outcomes
	backedOff time.Duration // a loss of what was sent until then has been answered
	ranAt     time.Duration
}

type segment struct {
	sentAt, knownAt time.Duration // the latter is when its sender learns its fate
	lost            bool
}

// newUpload returns a flow that has been running for long, and has just backed off.
func newUpload(u *uplink, p *profile, now time.Duration) *upload {
	full := (uploadRoundTrip + p.queueTime) / max(p.timeToSend(uploadSegment), 1)
	f := &upload{window: int(min(max(full*7/10, leastWindow), mostWindow)), backedOff: now, ranAt: now}
	f.fill(u, p, now)
	return f
}

func (f *upload) run(u *uplink, p *profile, now time.Duration) {
	for f.flying[0].knownAt <= now {
		s := f.flying[0]
		f.flying = f.flying[1:]
		f.learn(s)
		f.fill(u, p, s.knownAt)
	}
	f.ranAt = now
}

func (f *upload) learn(s segment) {
	switch {
	case s.lost && s.sentAt > f.backedOff:
		f.window, f.acked, f.backedOff = max(f.window*7/10, leastWindow), 0, s.knownAt
	case s.lost:
	case f.acked+1 < f.window:
		f.acked++
	default:
		f.window, f.acked = min(f.window+1, mostWindow), 0
	}
}

func (f *upload) fill(u *uplink, p *profile, now time.Duration) {
	for len(f.flying) < f.window {
		_, ok := u.enqueue(p, now, uploadSegment)
		f.flying = append(f.flying, segment{sentAt: now, knownAt: u.idleAt + uploadRoundTrip, lost: !ok})
	}
}
