package sim

import (
	"math/rand/v2"
	"time"

	"github.com/rollback/rollback/socket"
)

// Home lines: how a seed picks them, and how the network is given them.

// homeKbit is the uplink of a home line.
const homeKbit = 2000

// homeLines puts some or all processes of one scenario in four behind a home line.
// It draws its own numbers, so the rest of the scenario does not depend on it.
func (g *generator) homeLines() {
	g.Rand = rand.New(rand.NewPCG(g.Seed, 0x11e))
	if !g.chance(25) {
		return
	}
	// The match's own traffic must fit the line.
	g.InputBytes = min(g.InputBytes, 400/(len(g.Peers)+len(g.Spectators)-1))
	share, certain := pick(g, 0, 50, 100), g.peer()
	for i := range len(g.Peers) + len(g.Spectators) {
		if !g.chance(share) && i != certain {
			continue
		}
		l := Line{Process: i, Kbit: homeKbit, Queue: pick(g, 30*ms, 100*ms, 300*ms), MTU: pick(g, 0, 1200)}
		if g.chance(50) {
			l.UploadAt = g.between(0, pick(g, 0, g.Heal))
			l.UploadFor = g.between(0, 2*g.Heal)
		}
		g.Lines = append(g.Lines, l)
	}
}

// addLines gives the slots their lines, and schedules the uploads.
func (w *world[I]) addLines() {
	for _, l := range w.Lines {
		w.slots[l.Process].line = l
		if end := min(l.UploadAt+l.UploadFor, w.Heal); end > l.UploadAt {
			w.schedule(Action{At: l.UploadAt, Do: upload, A: l.Process, B: 1}, Action{At: end, Do: upload, A: l.Process})
		}
	}
	w.rewire()
}

// rewire gives every link its conditions, and the line of its sender.
func (w *world[I]) rewire() {
	for _, from := range w.slots {
		for _, to := range w.slots {
			c := w.conditions(from.index, to.index).conditions()
			from.limit(&c)
			w.must(w.net.SetLink(from.addr, to.addr, c))
			for _, addr := range to.former {
				w.must(w.net.SetLink(from.addr, addr, c))
			}
		}
	}
}

// limit adds the slot's line to the conditions of a link from it.
func (s *slot[I]) limit(c *socket.Conditions) {
	c.Bandwidth = s.line.Kbit * 1000 / 8
	c.QueueBytes = c.Bandwidth * int(s.line.Queue/ms) / int(time.Second/ms)
	c.MTU = s.line.MTU
	c.Upload = s.uploading
}
