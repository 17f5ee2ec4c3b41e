package reliable

import (
	"bytes"
	"encoding/binary"
	"flag"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	ms   = time.Millisecond
	tick = time.Second / 60
)

var scale = flag.Int("scale", 1, "multiplies the number of seeds")

// path describes one direction of a simulated link.
type path struct {
	delay, jitter time.Duration
	loss, repeat  float64
	kbits         int // of the bottleneck; 0 is none
	queue         int // bytes that its drop-tail queue holds
}

type flight struct {
	at    time.Duration
	bytes []byte
}

type pipe struct {
	path
	rng     *rand.Rand
	down    bool
	freeAt  time.Duration
	flights []flight
	sent    int
}

// enqueue passes size bytes to the bottleneck, and returns how long they wait there.
func (p *pipe) enqueue(now time.Duration, size int) (time.Duration, bool) {
	wait := max(p.freeAt-now, 0)
	p.freeAt = now + wait
	if p.kbits > 0 {
		perByte := 8 * ms / time.Duration(p.kbits)
		if int(wait/perByte) > p.queue { // a full queue refuses small packets too
			return 0, false
		}
		p.freeAt += time.Duration(size+44) * perByte
	}
	return wait, true
}

func (p *pipe) send(now time.Duration, b []byte) {
	p.sent++
	if _, ok := p.enqueue(now, len(b)); !ok || p.down || p.rng.Float64() < p.loss {
		return
	}
	for again := true; again; again = p.rng.Float64() < p.repeat {
		at := p.freeAt + p.delay + time.Duration(p.rng.Int64N(int64(p.jitter)+1))
		i := sort.Search(len(p.flights), func(i int) bool { return p.flights[i].at > at })
		p.flights = slices.Insert(p.flights, i, flight{at, bytes.Clone(b)})
	}
}

// end is a channel with its own clock and poll loop. It checks that it receives
// exactly what the other end's put has sent.
type end struct {
	*Channel
	out          *pipe
	peer         *end
	period, next time.Duration
	clock        time.Duration
	drift        float64
	deaf         bool     // does not call Receive
	expect       [][]byte // sent to it and not yet received
	got          int      // bytes
	onTick       func()
}

type link struct {
	t    testing.TB
	rng  *rand.Rand
	now  time.Duration
	a, b *end
	buf  []byte
}

var noise = func() []byte {
	b := make([]byte, 1<<17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}()

// newLink joins two ends that poll at about 60 Hz, out of phase. Only the
// direction from a to b has p's bottleneck.
func newLink(t testing.TB, seed int, cfg Config, p path) *link {
	l := &link{t: t, rng: rand.New(rand.NewPCG(uint64(seed), 1))}
	newEnd := func(p path) *end {
		return &end{
			Channel: New(cfg), out: &pipe{path: p, rng: l.rng},
			period: tick + time.Duration(l.rng.Int64N(100_000)-50_000), next: time.Duration(l.rng.Int64N(int64(tick))),
			clock: time.Duration(l.rng.Int64N(1<<60) - 1<<59),
		}
	}
	l.a = newEnd(p)
	p.kbits = 0
	l.b = newEnd(p)
	l.a.peer, l.b.peer = l.b, l.a
	return l
}

func (l *link) put(e *end, size int) error {
	at := l.rng.IntN(len(noise) - size)
	err := e.Send(noise[at : at+size])
	if err == nil {
		e.peer.expect = append(e.peer.expect, noise[at:at+size])
	}
	return err
}

// feed has a send total bytes, as a snapshot's owner would.
func (l *link) feed(total int) {
	l.a.onTick = func() {
		for total > 0 && l.a.Hungry() {
			size := min(total, 4096)
			require.NoError(l.t, l.put(l.a, size))
			total -= size
		}
	}
}

// step runs the next tick of either end.
func (l *link) step() {
	e := l.a
	if l.b.next < e.next {
		e = l.b
	}
	l.now = e.next
	e.next += e.period
	now := e.clock + l.now + time.Duration(float64(l.now)*e.drift)
	for in := e.peer.out; len(in.flights) > 0 && in.flights[0].at <= l.now; in.flights = in.flights[1:] {
		if err := e.Handle(now, in.flights[0].bytes); err != nil {
			l.t.Fatal(err)
		}
	}
	for !e.deaf {
		msg, ok := e.Receive()
		if !ok {
			break
		}
		if len(e.expect) == 0 || !bytes.Equal(e.expect[0], msg) {
			l.t.Fatalf("at %v: a message of %d bytes is not the next that was sent", l.now, len(msg))
		}
		e.expect, e.got = e.expect[1:], e.got+len(msg)
	}
	if e.onTick != nil {
		e.onTick()
	}
	l.poll(e, now)
}

// poll sends what is due, and holds Poll and Deadline to their word.
func (l *link) poll(e *end, now time.Duration) {
	for n := 1; ; n++ {
		started := e.now != 0
		at, due := e.Deadline()
		l.buf = e.Poll(now, l.buf[:0])
		if len(l.buf) == 0 {
			break
		}
		if n > MaxBurst || len(l.buf) > e.cfg.MaxDatagram || !due || started && at > now && e.period >= ms {
			l.t.Fatalf("datagram %d of a poll has %d bytes; its deadline was %v, %v away", n, len(l.buf), due, at-now)
		}
		e.out.send(l.now, l.buf)
	}
	if at, due := e.Deadline(); due && at <= now {
		l.t.Fatalf("nothing to send, %v after the deadline", now-at)
	}
}

// until runs until done, and returns the virtual time that took.
func (l *link) until(limit time.Duration, done func() bool) time.Duration {
	l.t.Helper()
	start := l.now
	for !done() {
		if l.step(); l.now-start > limit {
			l.t.Fatalf("not done after %v", limit)
		}
	}
	return l.now - start
}

func (l *link) run(d time.Duration) {
	for stop := l.now + d; l.now < stop; {
		l.step()
	}
}

func (l *link) drained() bool {
	return len(l.a.expect)+len(l.b.expect)+l.a.Queued()+l.b.Queued() == 0
}

func dataAt(start uint32, b ...byte) []byte { return data{start: start, bytes: b}.append(nil) }

func framed(msg string) []byte { return append(binary.AppendUvarint(nil, uint64(len(msg))), msg...) }
