package direct

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rollback/rollback/internal/relay/punch"
	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/webrtc"
)

const (
	resendInterval = 250 * time.Millisecond
	// askInterval takes over once a peer has ignored asks for connectTimeout.
	askInterval    = 2 * time.Second
	connectTimeout = 10 * time.Second
	// The pause between attempts doubles from leastPause to mostPause.
	leastPause = time.Second
	mostPause  = time.Minute
	// silentAfter is the silence that sends play back to the relay, and deadAfter that after which a link is made anew.
	silentAfter = 250 * time.Millisecond
	deadAfter   = 5 * time.Second
)

var (
	errNotAsked = errors.New("direct: the peer has not taken up direct play")
	errNoWay    = fmt.Errorf("direct: no link opened in %v, as between NATs that randomise ports, or without a STUN server", connectTimeout)
	errSilent   = errors.New("direct: the link has gone silent")
	errUnproved = errors.New("direct: the link has yet to prove steady")
)

// peer is another player. Of each pair, the higher seat asks for a link, repeats
// what may be lost, and tries again; the lower only responds. So neither shows
// its address before it knows that the other has opted in.
//
// The socket's lock guards it.
type peer struct {
	sock *Socket
	addr socket.Addr
	asks bool
	// holder is the room's number for it.
	holder uint32
	path   punch.Health

	attempt *attempt  // nil between attempts
	working bool      // a call that waits is under way; there is one at a time
	nextAt  time.Time // no attempt begins before this
	pause   time.Duration
	err     error // why the last attempt ended
}

type attempt struct {
	id       attemptID
	ctx      context.Context
	cancel   context.CancelFunc
	since    time.Time // of its latest step
	resendAt time.Time
	outgoing [][]byte
	incoming assembly
	taken    bool // the peer's description has come
	opened   bool
}

func (p *peer) begin(now time.Time, id attemptID) {
	p.attempt, p.nextAt = &attempt{id: id, since: now}, now.Add(leastPause)
	p.attempt.ctx, p.attempt.cancel = context.WithCancel(p.sock.ctx)
}

// end gives up the attempt or the link.
func (p *peer) end(now time.Time, why error) {
	p.err = why
	p.path = punch.Health{Patience: silentAfter}
	if p.attempt == nil {
		return
	}
	p.attempt.cancel()
	p.attempt = nil
	p.sock.links.Disconnect(p.addr)
	if p.asks {
		p.pause = min(max(2*p.pause, leastPause), mostPause)
		p.nextAt = now.Add(p.pause)
	}
}

func (p *peer) tick(now time.Time) {
	if p.attempt == nil && p.asks && !p.working && !now.Before(p.nextAt) {
		p.begin(now, attemptID(rand.Uint32()))
		p.attempt.outgoing = encodeSignals(kindAsk, p.attempt.id, "")
	}
	a := p.attempt
	if a == nil || p.working {
		return
	}
	err := p.sock.links.PeerErr(p.addr)
	switch late := now.Sub(a.since) >= connectTimeout; {
	case p.asks && !a.taken && late:
		p.resend(now, askInterval)
	case p.asks && !a.taken:
		p.resend(now, resendInterval)
	case err == nil:
		p.keep(now)
	case !errors.Is(err, webrtc.ErrConnecting):
		p.end(now, err)
	case late:
		p.end(now, errNoWay)
	case p.asks:
		p.resend(now, resendInterval)
	}
}

// keep looks after an open link.
func (p *peer) keep(now time.Time) {
	a := p.attempt
	if !a.opened {
		a.opened, a.since = true, now
	}
	age := p.sock.age(now)
	if p.path.Usable(age) {
		p.pause = 0
	}
	if heardAt, _ := p.path.HeardAt(); min(now.Sub(a.since), age-heardAt) >= deadAfter {
		p.end(now, errSilent)
	} else if p.path.Idle(age) {
		_ = p.sock.links.SendTo([]byte{byte(p.path.Send(age))}, p.addr) // a loss shows as silence
	}
}

func (p *peer) resend(now time.Time, interval time.Duration) {
	if a := p.attempt; !now.Before(a.resendAt) {
		a.resendAt = now.Add(interval)
		for _, packet := range a.outgoing {
			_ = p.sock.signals.SendTo(packet, p.addr) // it is sent again
		}
	}
}

// handle ignores what comes at a bad time, since the peer repeats it.
func (p *peer) handle(now time.Time, packet []byte) {
	s, err := decodeSignal(packet)
	switch a := p.attempt; {
	case err != nil:
		p.end(now, err)
	case p.working:
	case s.kind == kindAsk && !p.asks:
		p.asked(now, s.attempt)
	case a == nil || a.id != s.attempt || a.taken:
	case s.kind == kindOffer && p.asks:
		if offer, whole := a.incoming.add(s); whole {
			a.taken = true
			p.work(kindAnswer, func() (string, error) { return p.sock.links.Answer(a.ctx, p.addr, offer) })
		}
	case s.kind == kindAnswer && !p.asks:
		if answer, whole := a.incoming.add(s); whole {
			a.taken = true
			p.work(0, func() (string, error) { return "", p.sock.links.Accept(p.addr, answer) })
		}
	}
}

func (p *peer) asked(now time.Time, id attemptID) {
	if p.attempt != nil && p.attempt.id == id {
		p.resend(now, resendInterval/2)
	} else if !now.Before(p.nextAt) {
		p.end(now, p.err)
		p.begin(now, id)
		ctx := p.attempt.ctx
		p.work(kindOffer, func() (string, error) { return p.sock.links.Offer(ctx, p.addr) })
	}
}

// work makes a call that waits, and sends the description that it returns, if any.
func (p *peer) work(reply kind, call func() (string, error)) {
	a := p.attempt
	p.working = true
	p.sock.work.Go(func() {
		text, err := call()
		p.sock.mu.Lock()
		defer p.sock.mu.Unlock()
		now := time.Now()
		p.working, a.since, a.resendAt, a.outgoing = false, now, now, nil
		switch {
		case p.attempt != a:
			p.sock.links.Disconnect(p.addr)
		case err != nil:
			p.end(now, err)
		case text != "":
			a.outgoing = encodeSignals(reply, a.id, text)
			p.resend(now, resendInterval)
		}
	})
}

// why returns nil if play goes over the link.
func (p *peer) why(now time.Time) error {
	_, heard := p.path.HeardAt()
	switch a, age := p.attempt, p.sock.age(now); {
	case p.path.Usable(age):
		return nil
	case a != nil && a.opened && heard && !p.path.Hears(age):
		return errSilent
	case a != nil && a.opened:
		return errUnproved
	case p.err != nil:
		return p.err
	case a == nil || p.asks && !a.taken:
		return errNotAsked
	}
	return webrtc.ErrConnecting
}
