package server

import (
	"math"

	"github.com/rollback/rollback/internal/link/parity"
	"github.com/rollback/rollback/internal/link/wire"
)

// How a log that is too large to repeat gets past a lost packet without waiting for a resend.

const (
	// parityAbove is the growth of the log from one flush to the next above which it has parity.
	parityAbove = 64
	// A flush has leastParity symbols for each that it would take to replace it, and parityPerLoss times
	// its line's loss more, up to mostParity. So a loss is made good in five flushes on a line that has had
	// none, and in two on a bad line, where the next is near.
	leastParity   = 0.17
	parityPerLoss = 5
	mostParity    = 0.6
	// spareSymbols is what that takes besides one for each cell: for the two that are cut, and for bad luck.
	spareSymbols = 3
	// Parity is slower than a repeat. So the last flush is repeated too while that is cheap: up to cheapRepeat
	// bytes on any line, and up to half of repeatBytes on one that has lately had traceOfLoss.
	cheapRepeat = 160
	traceOfLoss = 1e-4
	// maxSymbols bounds those of a flush.
	maxSymbols = 64
	// A backlog of over longBacklog goes at full pace and without parity, unless the line has lossyAbove: it would
	// then spend its time on resends. With parity, each symbol must cover leastDepth flushes.
	longBacklog = 64 << 10
	lossyAbove  = 0.025
	leastDepth  = 8
	// lossMemory is the flushes over which a line's loss is forgotten. A rise is believed at once.
	lossMemory = 256
)

// growth is how fast the log grows.
type growth struct {
	// end is the log's at the last tick, and sum growthMemory times the mean bytes a tick.
	end wire.Position
	sum int
	// cell is the size of cells for players, and spectatorCell for spectators.
	cell, spectatorCell int
	// Those who are level get the same symbols, of one of these.
	encoder, spectatorEncoder parity.Encoder
}

const growthMemory = 8

func (g *growth) mean() int { return g.sum / growthMemory }

func (g *growth) measure(end wire.Position) {
	g.sum += int(end-g.end) - g.mean()
	g.end = end
	g.cell = parity.CellSize(g.cell, g.mean())
	g.spectatorCell = parity.CellSize(g.spectatorCell, g.mean()*spectatorEvery/2)
}

// protection is the parity that one client gets.
type protection struct {
	// from is where its feed began. It cannot use a symbol that covers more.
	from wire.Position
	// reported is the loss that it last told us of, and loss the share that is reckoned with.
	reported wire.Loss
	loss     float64
	// The present flush has so many symbols over some cells, of which added are in its packets.
	over           wire.Cells
	symbols, added int
}

// planParity chooses the symbols of a flush, which it may shorten for them, and reports whether there are any. growth is the log's from one flush to the next.
func (c *client) planParity(growth int) bool {
	p, log, size := &c.protection, c.server.log, c.server.growth.cell
	if c.watches() {
		size = c.server.growth.spectatorCell
	}
	reported := float64(p.reported) / math.MaxUint8
	p.loss = max(reported, p.loss-p.loss/lossMemory)
	p.symbols = 0
	p.added = 0
	hurried := c.end()-c.sent > longBacklog && p.loss <= lossyAbove
	if growth <= parityAbove || !c.answered || c.goal <= c.acked || hurried {
		return false
	}
	c.goal = min(c.goal, c.sent+wire.Position(max(size*wire.MaxCells/leastDepth, 2*growth)))
	p.over = parity.Newest(max(p.from, log.First()), c.goal, size)
	if p.over.Until() <= max(c.acked, p.over.From()) {
		return false
	}
	cells := float64(max(growth, int(c.goal-c.sent)))/float64(size) + spareSymbols
	share := min(leastParity+float64(parityPerLoss*p.loss), mostParity)
	p.symbols = min(int(math.Ceil(cells*share)), maxSymbols)
	return true
}

// repeatBeside is the least bytes of the log in a flush that has parity.
func (p *protection) repeatBeside(growth int) int {
	if growth <= cheapRepeat || 2*growth <= repeatBytes && p.loss > traceOfLoss {
		return 2*growth + p.over.Size
	}
	return p.over.Size // no symbol covers the last cell until it is full
}

// addParity adds the flush's symbols that fit a packet, and reports whether any are left.
func (c *client) addParity(b *wire.Builder) (more bool) {
	p, s := &c.protection, c.server
	if p.added == p.symbols {
		return false
	}
	encoder := &s.growth.encoder
	if c.watches() {
		encoder = &s.growth.spectatorEncoder
	}
	if count := min(p.symbols-p.added, (b.Room()-wire.ParityOverhead)/p.over.Size); count > 0 {
		b.Parity(encoder.Symbols(s.log, p.over, uint16(s.ticks*maxSymbols), p.added, count))
		p.added += count
	}
	return p.added < p.symbols
}
