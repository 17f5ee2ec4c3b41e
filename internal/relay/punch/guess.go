package punch

import (
	"math"
	"net/netip"
	"slices"
	"time"
)

// A symmetric router gives a socket another port for each destination, and lets in only that destination's
// answers. So a player whose port was changed opens many sockets, and sends from each. The other probes random ports of
// that router, until it meets one of them: with these numbers, 98 times in 100.
const (
	spareSockets = 256
	guesses      = 1024
	// guessAfter leaves time for the known addresses, and headStart for the sockets to be opened.
	guessAfter = 300 * time.Millisecond
	headStart  = 150 * time.Millisecond
	// socketGap and guessGap pace the two. A guess takes 65 bytes with IP and UDP headers.
	socketGap = time.Millisecond
	guessGap  = 2 * time.Millisecond
	// mostATick bounds either after a gap between ticks.
	mostATick = 32
	// Each of them is an entry in a router's table. So only small rooms guess, and only so often in vain.
	largestRoom = 4
	maxMisses   = 2
	// firstPort is the lowest that a router hands out.
	firstPort = 1024
)

// guess is how far a link has got with that.
type guess struct {
	at    time.Duration
	begun bool
	// opened counts the sockets that have sent, and sent the random probes.
	opened, sent int
}

// mayGuess reports whether a router in the way has changed a port.
func (l *link) mayGuess() bool {
	changed := l.ours.Port() != l.cfg.Port || l.theirs.Port() != l.theirPort
	return changed && l.theirs.Addr().Is4() && !l.theirs.Addr().IsLoopback() && l.theirs.Addr() != l.ours.Addr() &&
		l.cfg.Port != 0 && l.theirPort != 0 && l.players <= largestRoom && l.misses < maxMisses
}

func (l *link) tryGuesses() {
	g := &l.guess
	if !g.begun && (!l.mayGuess() || l.now < g.at) {
		return
	}
	if !g.begun {
		g.begun = true
		l.misses++
		l.searchUntil = max(l.searchUntil, l.now+headStart+guesses*guessGap+time.Second)
	}
	if l.ours.Port() != l.cfg.Port {
		for due := min(int((l.now-g.at)/socketGap), g.opened+mostATick, spareSockets); g.opened < due; g.opened++ {
			if port, ok := l.spareSocket(g.opened); ok {
				l.probe(wayTo(port, l.theirs), none)
			}
		}
	}
	if l.theirs.Port() != l.theirPort {
		for due := min(int((l.now-g.at-headStart)/guessGap), g.sent+mostATick, guesses); g.sent < due; g.sent++ {
			port := firstPort + l.cfg.Random.Uint64()%(math.MaxUint16+1-firstPort)
			l.probe(wayTo(0, netip.AddrPortFrom(l.theirs.Addr(), uint16(port))), none)
		}
	}
}

// spareSocket returns the nth, and opens it if it is the next. All peers share them.
func (m *Machine) spareSocket(n int) (Port, bool) {
	if n == len(m.spare) {
		if port, ok := m.cfg.Sockets.Open(); ok {
			m.spare = append(m.spare, port)
		}
	}
	if n >= len(m.spare) {
		return 0, false
	}
	return m.spare[n], true
}

// closeSpare closes those that no route uses, unless they may yet be guessed.
func (m *Machine) closeSpare() {
	if len(m.spare) == 0 || m.anyLink(func(l *link) bool { return l.guess.begun && m.now < l.searchUntil }) {
		return
	}
	m.spare = slices.DeleteFunc(m.spare, func(port Port) bool {
		used := m.anyLink(func(l *link) bool {
			return slices.ContainsFunc(l.routes, func(r route) bool { return r.Port == port })
		})
		if !used {
			m.cfg.Sockets.Close(port)
		}
		return !used
	})
}

func (m *Machine) anyLink(holds func(*link) bool) bool {
	return slices.ContainsFunc(m.peers[:], func(p *peer) bool { return p != nil && p.link != nil && holds(p.link) })
}
