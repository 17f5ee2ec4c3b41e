package relayhub

import (
	"errors"
	"time"

	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/link/reliable"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
)

var (
	// requestRate bounds the broadcasts that a client can cause. Requests above
	// it wait in the reliable channel.
	requestRate = ratelimit.Rate{Count: 20, Period: 2 * time.Second}
	// frameRate bounds the pings and control datagrams that get an answer.
	frameRate = ratelimit.Rate{Count: 400, Period: 2 * time.Second}

	tooManyAttempts = relaywire.Refuse(relaywire.CauseRateLimited, "too many failed attempts from this address; wait a minute")
)

// link is the relay's end of one client's link.
type link struct {
	relaywire.Link
	hub      *Hub
	index    int // in hub.all
	at       Endpoint
	source   *source
	greeting greeting
	reply    []byte // the handshake's, until the client has shown that it arrived

	heardAt          time.Duration
	deadline         time.Duration // counts while it has no seat
	requests, frames ratelimit.Bucket

	member  *room.Member
	pending *relaywire.Enter       // with the admission check, or the directory
	change  *relaywire.SetSettings // what pending stands for, if the link has a seat
	askedAt time.Duration
	charged *source    // paid for pending
	grant   room.Grant // of the admission check

	seatedAt     time.Duration
	peersVersion uint32 // of the nodes that it was told of
	nudgedAt     time.Duration
	locating     bool // pending is with the directory
	choseCode    bool // pending costs an attempt even if it succeeds
	onCredit     bool // pending costs an attempt if it fails

	welcomed      bool
	dismissed     bool // only its last message is left to deliver
	broken        bool // to be dropped
	gone          bool
	busy, touched bool // it is in the hub's list of that name
}

// Send implements room.Link. A client that does not take its messages loses its
// link, and gets the whole room again if it comes back.
func (l *link) Send(message []byte) {
	if l.Control.Send(message) != nil {
		l.broken = true
	}
	l.touch()
}

// Backlog implements room.Link.
func (l *link) Backlog() int { return l.Control.Queued() }

// HeardAt implements room.Link.
func (l *link) HeardAt() time.Duration { return l.heardAt }

// Address implements room.Link.
func (l *link) Address() string { return string(l.hub.bytesOf(l.at.Source())) }

// Dismiss implements room.Link.
func (l *link) Dismiss(why *relaywire.Error) { l.dismiss(why) }

func (l *link) dismiss(last relaywire.Message) {
	l.member, l.pending, l.dismissed = nil, nil, true
	l.deadline = l.hub.now + relaywire.LinkTimeout
	l.Send(relaywire.Encode(last))
}

func (l *link) refuse(why *relaywire.Error) {
	l.hub.stats.Refusals++
	if l.onCredit && !l.source.joins.Take(l.hub.now, l.hub.joinRate(), 1) {
		why = tooManyAttempts
	}
	if l.member != nil {
		l.member.Expel(l.hub.now)
	}
	l.Dismiss(why)
}

func (l *link) touch() {
	if !l.touched {
		l.touched, l.hub.touched = true, append(l.hub.touched, l)
	}
}

func (l *link) handleFrame(frame relaywire.Frame, plain []byte) {
	h := l.hub
	n, hasNumber := relaywire.Number(plain)
	switch {
	case frame == relaywire.FrameClose && hasNumber:
		if l.member != nil && n == uint64(relaywire.CauseLeft) {
			l.member.Leave(h.now)
		} else if l.member != nil {
			l.member.Quit(h.now)
		}
		l.member = nil
		h.drop(l)
	case frame == relaywire.FrameSignal:
		l.signal(plain)
	case frame == relaywire.FramePunch:
		l.punch(plain)
	case !l.frames.Take(h.now, frameRate, 1):
		h.stats.Drops[DropSeatRate]++
	case frame == relaywire.FramePing && hasNumber:
		h.cfg.Send(l.SealNumber(&h.buf, relaywire.FramePong, n), l.at)
	case frame == relaywire.FrameControl:
		if err := l.Control.Handle(h.now, plain[1:]); err != nil {
			h.stats.Drops[DropMalformed]++
			l.broken = l.broken || errors.Is(err, reliable.ErrBroken)
		}
		l.touch()
	case frame != relaywire.FrameResponse:
		h.stats.Drops[DropMalformed]++
	}
}

// serve carries out the link's requests and sends what is due.
func (l *link) serve() {
	h := l.hub
	throttled := !l.gone && l.readRequests()
	if l.member != nil {
		l.member.Answered(h.now)
	}
	if l.member != nil { // a start that fails closes the room
		l.member.Deliver()
	}
	l.touched = false
	if l.broken && !l.gone {
		h.drop(l)
	}
	if l.gone {
		return
	}
	held := l.held()
	for !held {
		datagram := l.PollControl(h.now, &h.buf)
		if datagram == nil {
			break
		}
		h.cfg.Send(datagram, l.at)
	}
	if _, waiting := l.Control.Deadline(); (waiting || throttled || held) && !l.busy {
		l.busy, h.busy = true, append(h.busy, l)
	}
}

func (l *link) readRequests() (throttled bool) {
	for l.pending == nil && !l.dismissed && !l.broken {
		if !l.requests.Has(l.hub.now, requestRate, 1) {
			return true
		}
		encoded, ok := l.Control.Receive()
		if !ok {
			break
		}
		l.requests.Take(l.hub.now, requestRate, 1)
		switch message, err := relaywire.Decode(encoded); {
		case err != nil:
			l.refuse(relaywire.Refuse(relaywire.CauseBadRequest, "%v", err))
		case !l.handleRequest(message):
			l.refuse(relaywire.Refuse(relaywire.CauseBadRequest, "a message of type %d is out of place", encoded[0]))
		}
	}
	return false
}

// handleRequest reports whether the message was in its place.
func (l *link) handleRequest(message relaywire.Message) bool {
	if enter, ok := message.(*relaywire.Enter); ok && !l.welcomed {
		l.welcome()
		if !l.sendToNearest(enter) {
			l.request(enter)
		}
		return true
	}
	if l.member == nil {
		return false
	}
	switch m := message.(type) {
	case *relaywire.Ready:
		l.member.SetReady(l.hub.now, m)
	case *relaywire.Distances:
		l.member.SetDistances(l.hub.now, m)
	case *relaywire.SetData:
		l.member.SetData(m.Data)
	case *relaywire.SetSettings:
		l.requestChange(m)
	case *relaywire.Return:
		l.member.Return(l.hub.now, m)
	case *relaywire.Say:
		l.member.Say(l.hub.now, m)
	case *relaywire.Ballot:
		l.member.Cast(l.hub.now, m)
	case *relaywire.Kick:
		l.member.Kick(l.hub.now, m)
	case *relaywire.Leave:
		l.member.Leave(l.hub.now)
	default:
		return false
	}
	return true
}

func (l *link) welcome() {
	l.welcomed = true
	l.Send(relaywire.Encode(&relaywire.Welcome{Boot: l.hub.boot}))
	if l.hub.fleet != nil {
		l.introduce()
	}
}

// nudge wakes a quiet client that is not on UDP. A browser runs a long-hidden tab's
// timers once a minute, but hands it each WebSocket message at once.
func (l *link) nudge() {
	if h := l.hub; l.at.Name != "" && h.now-max(l.heardAt, l.nudgedAt) >= nudgeAfter {
		l.nudgedAt = h.now
		h.cfg.Send(l.SealNumber(&h.buf, relaywire.FrameNudge, 0), l.at)
	}
}
