package sim

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
)

// The oracle's own account of who could reach whom. It is kept from the schedule
// alone, and errs towards excusing the sessions.

const (
	sampleEvery = 50 * ms
	// fairLoss is the most loss, in percent, at which a link counts as working.
	fairLoss = 30
	// fairTimeout is the shortest disconnect timeout that is sure to outlast such loss.
	fairTimeout = 1400 * ms
	// rerouting is how long a path through others may take to come into use.
	rerouting = 600 * ms
	// recovery is how long two must be in touch for an earlier gap to be over.
	recovery = 500 * ms
	// entering is how long a new process may take to be known to the others.
	entering = 1500 * ms
)

// gap is how long two processes have been out of touch.
type gap struct {
	length, calm time.Duration
	// excused is set once that was long enough for one to drop the other.
	excused bool
}

// conditions returns those of the link between two slots.
func (w *world[I]) conditions(from, to int) Action {
	if a, ok := w.links[[2]int{from, to}]; ok {
		return a
	}
	return w.weather
}

func (p *process[I]) awake() bool { return p != nil && !p.dead && p.world.now >= p.frozenUntil }

// member reports whether p has, or is still starting with, a place in some match.
func (p *process[I]) member() bool {
	return p != nil && !p.dead && p.player != nil && (!p.newcomer || p.joined)
}

// works reports whether packets get straight from one slot's process to another's.
func (w *world[I]) works(from, to *slot[I]) bool {
	c := w.conditions(from.index, to.index)
	return from.process.awake() && to.process.awake() && w.cuts[[2]int{from.index, to.index}] == 0 &&
		c.Loss+c.Corrupt <= fairLoss && c.Burst == 0 && w.now >= max(from.process.settledAt, to.process.settledAt)
}

func (w *world[I]) direct(a, b *slot[I]) bool { return w.works(a, b) && w.works(b, a) }

// carried reports whether packets get there straight, or through a third player.
func (w *world[I]) carried(from, to *slot[I]) bool {
	for _, via := range w.slots[:len(w.Peers)] {
		if c := via.process; via != from && via != to && c.playing() && !via.kicked && w.works(from, via) && w.works(via, to) &&
			c.playsWith(from.process) && c.playsWith(to.process) && !c.gaps[from.index].excused && !c.gaps[to.index].excused {
			return true
		}
	}
	return w.works(from, to)
}

// playsWith reports whether each has the other in its newest confirmed frame.
func (p *process[I]) playsWith(q *process[I]) bool {
	return p.playing() && q.playing() && p.group() == q.group()
}

func (w *world[I]) inTouch(a, b *slot[I]) bool {
	players := max(a.index, b.index) < len(w.Peers)
	return w.direct(a, b) || players && w.now >= w.changedAt+rerouting && w.carried(a, b) && w.carried(b, a)
}

func (p *process[I]) inTouchWithAll() bool {
	for _, s := range p.world.slots[:len(p.world.Peers)] {
		if q := s.process; q != nil && q != p && !q.dead && !p.world.inTouch(p.slot, s) {
			return false
		}
	}
	return p.awake()
}

// sample moves the account on by sampleEvery.
func (w *world[I]) sample() {
	var cutOff base.Set
	for i, a := range w.slots {
		if a.process.member() {
			w.matchSeenAt = w.now
		}
		for _, b := range w.slots[:i] {
			p, q := a.process, b.process
			if p == nil || q == nil || p.dead || q.dead {
				continue
			}
			inTouch := w.inTouch(a, b)
			p.gaps[b.index].add(inTouch, w.allowance(p, q))
			q.gaps[a.index] = p.gaps[b.index]
			if !inTouch && p.player != nil {
				cutOff = cutOff.With(base.Handle(a.index)).With(base.Handle(b.index))
			}
		}
	}
	for i, s := range w.slots[:len(w.Peers)] {
		if cutOff.Has(base.Handle(i)) && s.process.quit {
			s.process.saidGoodbye = false
		}
		if cutOff.Has(base.Handle(i)) || w.away(s) {
			s.absence += sampleEvery
		}
	}
}

func (g *gap) add(inTouch bool, allowance time.Duration) {
	if inTouch {
		g.calm += sampleEvery
	} else {
		g.length += g.calm + sampleEvery
		g.calm = 0
	}
	if g.calm >= recovery || g.length == 0 {
		g.length, g.calm = 0, 0
	}
	g.excused = g.excused || g.length > allowance
}

// allowance is the longest gap that two processes must sit out.
func (w *world[I]) allowance(p, q *process[I]) time.Duration {
	timeout := w.shortestTimeout
	if p.player == nil || q.player == nil {
		timeout = max(p.peer.Timeout, q.peer.Timeout) // the host's
	}
	if timeout < fairTimeout {
		return -1
	}
	return timeout + w.Reconnect - 800*ms - 4*w.longestDelay - 2*w.longestQueue
}

// away reports whether a seat's player is missed for a reason other than its links.
func (w *world[I]) away(s *slot[I]) bool {
	switch p := s.process; {
	case p == nil:
		return !w.Peers[s.index].Reserved
	case p.dead:
		return !p.saidGoodbye
	case p.member():
		return false
	default:
		return w.now < max(p.born, w.changedAt)+entering || !w.findable(p)
	}
}

// findable reports whether some member is where a newcomer looks for it, and knows its key.
func (w *world[I]) findable(newcomer *process[I]) bool {
	seat := newcomer.slot
	for _, s := range w.slots[:len(w.Peers)] {
		knows := s.process.playing() && !s.process.dropped && (w.Peers[seat.index].Reserved || s.process.knowsKey.Has(seat.handles.First()))
		if knows && !w.Peers[s.index].Reserved && !s.moved {
			return true
		}
	}
	return false
}
