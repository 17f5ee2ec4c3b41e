package socket

import (
	"math/bits"
	"time"
)

// headerBytes is what IPv4 and UDP add to each packet.
const headerBytes = 28

// path decides what happens to the packets of one direction of a link. It is
// the one implementation of Conditions, behind both Network and Impaired.
type path struct {
	random    random
	burstLeft uint64 // packets still to lose in this run
}

// carry puts into q the copies of packet that survive, each with the time at
// which it is due, and labelled with addr.
func (l *path) carry(p *profile, up *uplink, q *queue, now time.Duration, packet []byte, addr Addr) {
	// A packet that is lost on the way has still used the uplink.
	sent, ok := up.admit(p, now, len(packet))
	if !ok || p.mtu != 0 && len(packet)+headerBytes > p.mtu || l.drawBurstLoss(p) || l.random.happens(p.loss) {
		return
	}
	l.arrive(p, q, sent, packet, addr)
	if l.random.happens(p.duplicate) {
		l.arrive(p, q, sent, packet, addr)
	}
}

func (l *path) drawBurstLoss(p *profile) bool {
	switch {
	case p.burst == 0:
		l.burstLeft = 0 // better conditions end a run at once
		return false
	case l.burstLeft > 0:
		l.burstLeft--
		return true
	case l.random.happens(p.burst):
		l.burstLeft = l.random.below(2*p.burstLength - 1)
		return true
	}
	return false
}

func (l *path) arrive(p *profile, q *queue, sent time.Duration, packet []byte, addr Addr) {
	due := sent + p.delay
	if p.jitter > 0 {
		due += time.Duration(l.random.below(uint64(p.jitter) + 1))
	}
	if l.random.happens(p.reorder) {
		due += p.reorderDelay
	}
	stored := q.push(due, packet, addr)
	if len(stored) > 0 && l.random.happens(p.corrupt) {
		bit := l.random.below(8 * uint64(len(stored)))
		stored[bit/8] ^= 1 << (bit % 8)
	}
}

// chance is a probability in units of 2⁻⁵³.
type chance uint64

func chanceOf(p float64) chance { return chance(p * (1 << 53)) }

// random is the SplitMix64 generator. It is spelled out because it inlines,
// and so that a seed means the same in every release of Go.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *random) happens(c chance) bool { return c != 0 && chance(r.next()>>11) < c }

func (r *random) below(n uint64) uint64 {
	hi, _ := bits.Mul64(r.next(), n)
	return hi
}

// fork derives a generator whose numbers are unrelated to those of r.
func (r random) fork(salt uint64) random {
	r = random(r.next() ^ salt)
	return random(r.next())
}

func (r random) forkAddr(addr Addr) random {
	for i := range len(addr) {
		r = r.fork(uint64(addr[i]))
	}
	return r.fork(uint64(len(addr)))
}
