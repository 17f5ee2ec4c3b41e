package punch

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/secure"
)

const (
	// Every route is probed each searchInterval for searchFor, or until settleFor after the
	// first has answered. The one in use is then probed each measureInterval.
	searchInterval  = 100 * time.Millisecond
	searchFor       = 3 * time.Second
	settleFor       = 300 * time.Millisecond
	measureInterval = 250 * time.Millisecond
	// margin is how much quicker a route must be than another, or than the relay, for play to move.
	margin = 5 * time.Millisecond
	// silentAfter leaves time for the news to reach a peer that still hears us.
	silentAfter = 150 * time.Millisecond
	// deadAfter is how long a path may fail before it is made anew, as it must be when an address has changed.
	deadAfter = 2 * time.Second
	maxRoutes = 16
	// none is the index of no route.
	none = math.MaxUint8
	// A probe is its header, its route's index (1), the sender's time (8) and its ms to the relay (2).
	probeSize = 12
)

var (
	errSearching = errors.New("a path is being looked for")
	errNoWay     = errors.New("no path opened, as between two routers that randomise ports")
	errSilent    = errors.New("the path has gone silent")
	errUnproved  = errors.New("the path has yet to prove steady")
	errNoQuicker = errors.New("the relay is as quick")
)

// route is a way that may lead to the peer.
type route struct {
	Way
	// rtt counts once a probe has been answered.
	answered bool
	rtt      time.Duration
}

// link is one attempt at a path, from the end of its handshake.
type link struct {
	*peer
	session *secure.Session
	// attempt is the asker's id for it, and accept our answer if we are not the asker.
	attempt secure.LinkID
	accept  []byte

	addresses
	guess guess

	routes []route
	// active is the index of the route in use, or none.
	active               int
	searchUntil, probeAt time.Duration
	health               Health
	// workedAt is when the path was last seen to work both ways, or was found.
	workedAt time.Duration
	// theirPing is the peer's round trip to the relay, and quicker says that the path beats the two together.
	theirPing time.Duration
	quicker   bool
}

func newLink(p *peer, session *secure.Session, attempt secure.LinkID) *link {
	return &link{peer: p, session: session, attempt: attempt, active: none, searchUntil: p.now + searchFor, health: Health{Patience: silentAfter}}
}

// tick returns an error when the attempt is over.
func (l *link) tick() error {
	searching := l.now < l.searchUntil
	switch {
	case l.refusal != nil && !searching:
		return l.refusal
	case l.active == none && !searching:
		return errNoWay
	case l.health.Usable(l.now):
		l.workedAt = l.now
		l.pause = 0
		l.misses = 0
		l.err = nil
	case l.active != none && l.now-l.workedAt >= deadAfter+probation:
		return errSilent
	}
	if l.now >= l.probeAt {
		l.probeRoutes(searching)
	}
	if l.active == none {
		l.tryGuesses()
	} else if l.health.Idle(l.now) {
		l.send(0, nil)
	}
	return nil
}

func (l *link) probeRoutes(searching bool) {
	if !searching {
		l.probeAt = l.now + measureInterval
		l.probe(l.routes[l.active].Way, l.active)
		return
	}
	l.probeAt = l.now + searchInterval
	l.sendAddresses()
	for i, r := range l.routes {
		l.probe(r.Way, i)
	}
}

func (l *link) begin(h Header) []byte { return append(l.buf[:secure.HeaderSize], byte(h)) }

func (l *link) probe(way Way, index int) {
	plain := append(l.begin(probe), byte(index))
	plain = binary.BigEndian.AppendUint64(plain, uint64(l.now))
	plain = binary.BigEndian.AppendUint16(plain, uint16(min(l.ping.Milliseconds(), math.MaxUint16)))
	l.cfg.Sockets.Send(l.session.Seal(plain), way)
}

// send needs a route in use.
func (l *link) send(h Header, packet []byte) {
	plain := append(l.begin(h|l.health.Send(l.now)), packet...)
	l.cfg.Sockets.Send(l.session.Seal(plain), l.routes[l.active].Way)
}

// try adds a route, and probes it at once.
func (l *link) try(way Way) {
	known := slices.ContainsFunc(l.routes, func(r route) bool { return r.Way == way })
	if !known && len(l.routes) < maxRoutes && l.now < l.searchUntil {
		l.routes = append(l.routes, route{Way: way})
		l.probe(way, len(l.routes)-1)
	}
}

func (l *link) handle(datagram []byte, way Way) (packet []byte, isGame bool) {
	plain, _, err := l.session.Open(datagram)
	if err != nil || len(plain) == 0 {
		return nil, false
	}
	switch h := Header(plain[0]); {
	case h&(probe|reply) == 0:
		l.health.Received(l.now, h)
		return plain[1:], h&Game != 0
	case len(plain) != probeSize:
	case h&probe != 0:
		l.theirPing = time.Duration(binary.BigEndian.Uint16(plain[10:])) * time.Millisecond
		l.cfg.Sockets.Send(l.session.Seal(append(l.begin(reply), plain[1:]...)), way)
		l.try(way)
	case int(plain[1]) < len(l.routes):
		l.measure(int(plain[1]), l.now-time.Duration(binary.BigEndian.Uint64(plain[2:])))
	default:
		l.try(way) // a guess was right
	}
	return nil, false
}

// measure takes the answer to a route's probe.
func (l *link) measure(index int, rtt time.Duration) {
	r := &l.routes[index]
	if rtt < 0 || rtt > searchFor {
		return
	}
	if !r.answered {
		r.answered = true
		r.rtt = rtt
	}
	r.rtt += (min(rtt, 2*r.rtt+margin) - r.rtt) / 4
	switch {
	case l.active == none:
		l.active = index
		l.workedAt = l.now
		l.searchUntil = l.now + settleFor
	case r.rtt+margin < l.routes[l.active].rtt:
		l.active = index
	}
	lead := l.ping + l.theirPing - l.routes[l.active].rtt
	l.quicker = lead >= margin || l.quicker && lead > -margin
}

// why is for a link with a route in use.
func (l *link) why() error {
	switch _, heard := l.health.HeardAt(); {
	case heard && !l.health.Hears(l.now):
		return errSilent
	case !l.health.Usable(l.now):
		return errUnproved
	case !l.quicker:
		return errNoQuicker
	}
	return nil
}
