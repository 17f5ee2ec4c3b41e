package punch

import (
	"bytes"
	"errors"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

const (
	// A peer that has ignored asks for eagerFor has probably not agreed, and is asked every slowAsk.
	eagerFor = 2 * time.Second
	slowAsk  = time.Second
	// The pause between attempts doubles from leastPause to mostPause.
	leastPause = time.Second
	mostPause  = time.Minute
)

var errNotAsked = errors.New("the peer has not taken up direct play over UDP")

// The first byte of a message's body. The first two are a handshake of package secure, and unknown ones are ignored.
const (
	kindAsk       = byte(secure.KindInit)
	kindAccept    = byte(secure.KindAccept)
	kindAddresses = 16
)

// peer is another player. Of each pair, the higher seat asks and tries again, and the lower
// answers. So neither shows its address before it knows that the other has agreed.
type peer struct {
	*Machine
	seat   relaywire.Seat
	serial uint32
	asks   bool

	// dialer is nil unless we are asking, which we have since dialledAt.
	dialer             *secure.Dialer
	dialledAt, askedAt time.Duration
	// link is nil between attempts.
	link *link
	// nextAt is the earliest time for another attempt, and err why the last one ended.
	nextAt, pause time.Duration
	err           error
	// misses counts the guesses at its port since a path last worked.
	misses int
}

func (p *peer) signal(body []byte, reveal bool) {
	p.cfg.Signal(relaywire.Punch{Seat: p.seat, Reveal: reveal, Body: body})
}

func (p *peer) tick() {
	switch {
	case p.link != nil:
		if err := p.link.tick(); err != nil {
			p.end(err)
		}
	case p.asks && p.now >= p.nextAt:
		p.ask()
	}
}

func (p *peer) ask() {
	if p.dialer == nil {
		dialer, err := secure.NewDialer(suite(), secure.LinkID(p.cfg.Random.Uint64()), nil, p.cfg.Random)
		if err != nil {
			p.end(err)
			return
		}
		p.dialer = dialer
		p.dialledAt = p.now
	}
	if p.now-p.dialledAt >= eagerFor && p.now-p.askedAt < slowAsk {
		return
	}
	if init := p.dialer.Poll(p.now); init != nil {
		p.askedAt = p.now
		p.signal(init, false)
	}
}

func (p *peer) end(why error) {
	p.link = nil
	p.err = why
	if p.asks {
		p.pause = min(max(2*p.pause, leastPause), mostPause)
		p.nextAt = p.now + p.pause
	}
}

// hear ignores what comes at a bad time, since the peer repeats it.
func (p *peer) hear(message relaywire.Punch) {
	switch body := message.Body; {
	case len(body) == 0:
	case body[0] == kindAsk && !p.asks:
		p.answer(body)
	case body[0] == kindAccept && p.dialer != nil:
		if answer := p.dialer.Handle(body); answer.Session != nil {
			p.link = newLink(p, answer.Session, p.dialer.ID())
			p.dialer = nil
		}
	case body[0] == kindAddresses && p.link != nil:
		p.link.hearAddresses(message)
	}
}

// answer begins a new attempt for a new ask, at most once a second.
func (p *peer) answer(init []byte) {
	_, attempt := secure.Peek(init)
	if p.link != nil && p.link.attempt == attempt {
		p.signal(p.link.accept, false)
		return
	}
	if p.now < p.nextAt {
		return
	}
	p.nextAt = p.now + leastPause
	accepted, err := p.listener.Accept(init, secure.LinkID(p.cfg.Random.Uint64()))
	if err != nil {
		return
	}
	p.link = newLink(p, accepted.Session, attempt)
	p.link.accept = bytes.Clone(accepted.Reply)
	p.signal(p.link.accept, false)
}

// why returns nil if play goes over the path.
func (p *peer) why() error {
	switch {
	case p.link != nil && p.link.active != none:
		return p.link.why()
	case p.err != nil:
		return p.err
	case p.link == nil:
		return errNotAsked
	}
	return errSearching
}
