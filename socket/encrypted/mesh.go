package encrypted

import (
	"bytes"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

const (
	maxPeers   = 256
	maxWaiting = 16
	// maxLinks is for each peer. Both ends may dial at once, and then again.
	maxLinks = 4

	tickInterval = 10 * time.Millisecond
	// answerAfter is how long a packet goes without one in return before an
	// empty one is sent, so that silence always means trouble.
	answerAfter = 250 * time.Millisecond
	// redialAfter is the silence after which the peer may have restarted.
	redialAfter = time.Second
	// forgetAfter is how long an unused peer is kept.
	forgetAfter = time.Minute
)

// acceptRate bounds the game loop's time that handshakes can take.
var acceptRate = ratelimit.Rate{Count: 64, Period: time.Second}

// mesh is the state machine under a Socket: a link to each peer.
type mesh struct {
	suite    secure.Suite
	random   secure.Random
	listener *secure.Listener
	send     func([]byte, socket.Addr) error
	self     []byte // in each Init, so that one reflected at us is known

	peers       []*peer
	byAddr      map[socket.Addr]*peer
	accepts     ratelimit.Bucket
	now, tickAt time.Duration
	out         [secure.MaxDatagram]byte
}

type peer struct {
	addr    socket.Addr
	links   []*link // that may receive, oldest first
	current *link   // that sends
	dialer  *secure.Dialer
	refusal secure.Refusal
	version uint8 // the peer's, with a refusal
	waiting [][]byte

	usedAt             time.Duration
	unanswered, owed   bool // since our last packet to it, and its last to us
	askedAt, owedSince time.Duration
}

type link struct {
	*secure.Session
	proved bool          // the peer is known to have its keys
	init   secure.LinkID // of the Init that it answers, with reply
	reply  []byte
}

func newMesh(key Key, random secure.Random, send func([]byte, socket.Addr) error) *mesh {
	suite, self := secure.Shared(key), random.Key()
	return &mesh{
		suite: suite, random: random, listener: secure.NewListener(suite, random), send: send, self: self[:8],
		byAddr: map[socket.Addr]*peer{},
	}
}

// trackPeer returns nil if there is no space. A new peer takes the place
// of one that has only begun a handshake, which may have been a recording.
func (m *mesh) trackPeer(addr socket.Addr) *peer {
	if p := m.byAddr[addr]; p != nil {
		return p
	}
	if len(m.peers) == maxPeers {
		i := slices.IndexFunc(m.peers, func(p *peer) bool { return p.current == nil && p.dialer == nil })
		if i < 0 {
			return nil
		}
		m.forget(i)
	}
	p := &peer{addr: addr, usedAt: m.now}
	m.byAddr[addr], m.peers = p, append(m.peers, p)
	return p
}

func (m *mesh) forget(i int) {
	delete(m.byAddr, m.peers[i].addr)
	m.peers = slices.Delete(m.peers, i, i+1)
}

func (m *mesh) sendTo(packet []byte, to socket.Addr) error {
	p := m.trackPeer(to)
	if p == nil {
		return errCrowded
	}
	p.usedAt = m.now
	if !p.unanswered {
		p.unanswered, p.askedAt = true, m.now
	}
	if p.current == nil {
		p.waiting = append(p.waiting[max(0, len(p.waiting)+1-maxWaiting):], bytes.Clone(packet))
		return m.dial(p)
	}
	return m.seal(p, packet)
}

func (m *mesh) seal(p *peer, packet []byte) error {
	p.owed = false
	return m.send(p.current.Seal(append(m.out[:secure.HeaderSize], packet...)), p.addr)
}

// dial begins a handshake or goes on with it.
func (m *mesh) dial(p *peer) (err error) {
	if p.dialer == nil {
		p.dialer, err = secure.NewDialer(m.suite, secure.LinkID(m.random.Uint64()), m.self, m.random)
		if err != nil {
			return err
		}
	}
	if init := p.dialer.Poll(m.now); init != nil {
		return m.send(init, p.addr)
	}
	return nil
}

// tick ignores errors from sending, as everything does that will try again.
func (m *mesh) tick(now time.Duration) {
	m.now = max(m.now, now)
	if m.now < m.tickAt {
		return
	}
	m.tickAt = m.now + tickInterval
	for i := len(m.peers) - 1; i >= 0; i-- {
		p := m.peers[i]
		if p.owed && m.now-p.owedSince >= answerAfter {
			_ = m.seal(p, nil)
		}
		switch idle := m.now - p.usedAt; {
		case idle >= forgetAfter:
			m.forget(i)
		case idle < 5*redialAfter && p.unanswered && (p.current == nil || m.now-p.askedAt >= redialAfter):
			_ = m.dial(p)
		}
	}
}

// handle returns the packet within a datagram, if there is one.
func (m *mesh) handle(datagram []byte, from socket.Addr) []byte {
	switch kind, id := secure.Peek(datagram); {
	case kind == secure.KindInit:
		if reply := m.handleInit(datagram, id, from); len(reply) > 0 {
			_ = m.send(reply, from)
		}
	case m.byAddr[from] == nil:
	case kind == secure.KindData:
		return m.handleData(m.byAddr[from], datagram, id)
	default:
		m.handleAnswer(m.byAddr[from], datagram)
	}
	return nil
}

func (m *mesh) handleInit(init []byte, id secure.LinkID, from socket.Addr) []byte {
	reply, proved := m.listener.Screen(m.now, []byte(from), init, m.out[:0])
	if !proved {
		return reply
	}
	if p := m.byAddr[from]; p != nil {
		if i := slices.IndexFunc(p.links, func(l *link) bool { return l.reply != nil && l.init == id }); i >= 0 {
			return p.links[i].reply
		}
	}
	if !m.accepts.Has(m.now, acceptRate, 1) {
		return nil
	}
	accepted, err := m.listener.Accept(init, secure.LinkID(m.random.Uint64()))
	if err != nil {
		return secure.AppendRefuse(reply, id, secure.RefusedKey)
	}
	m.accepts.Take(m.now, acceptRate, 1) // only now: a wrong key fails before any public-key arithmetic
	if bytes.Equal(accepted.Payload, m.self) {
		return nil
	}
	p := m.trackPeer(from)
	if p == nil {
		return secure.AppendRefuse(reply, id, secure.RefusedFull)
	}
	p.add(&link{Session: accepted.Session, init: id, reply: accepted.Reply})
	return accepted.Reply
}

// add makes space at the cost of an unproved link if it can, so that recorded
// Inits push no working link out.
func (p *peer) add(l *link) {
	if len(p.links) == maxLinks {
		i := slices.IndexFunc(p.links, func(l *link) bool { return !l.proved })
		if i < 0 {
			i = slices.IndexFunc(p.links, func(l *link) bool { return l != p.current })
		}
		p.links = slices.Delete(p.links, i, i+1)
	}
	p.links = append(p.links, l)
}

func (m *mesh) handleAnswer(p *peer, datagram []byte) {
	if p.dialer == nil {
		return
	}
	switch a := p.dialer.Handle(datagram); {
	case a.Session != nil:
		l := &link{Session: a.Session}
		p.add(l)
		m.prove(p, l)
		_ = m.seal(p, nil) // which proves the link to the peer
	case a.Refusal != 0:
		p.refusal = a.Refusal // it is not authentic, so go on trying
		p.version = a.Version
	default:
		_ = m.dial(p)
	}
}

// prove makes a new link the one that sends.
func (m *mesh) prove(p *peer, l *link) {
	l.proved, p.current = true, l
	p.dialer, p.refusal, p.askedAt = nil, 0, m.now
	for _, packet := range p.waiting {
		_ = m.seal(p, packet)
	}
	p.waiting = nil
}

func (m *mesh) handleData(p *peer, datagram []byte, id secure.LinkID) []byte {
	i := slices.IndexFunc(p.links, func(l *link) bool { return l.ID() == id })
	if i < 0 {
		return nil
	}
	l := p.links[i]
	packet, _, err := l.Open(datagram)
	if err != nil {
		return nil
	}
	if !l.proved {
		m.prove(p, l)
	}
	p.current = l // the peer may have dropped any other
	p.usedAt, p.unanswered, p.dialer = m.now, false, nil
	if len(packet) > 0 && !p.owed {
		p.owed, p.owedSince = true, m.now
	}
	return packet
}
