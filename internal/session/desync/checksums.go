// Package desync finds that two states differ, names the fields, and replaces the state that
// is wrong. Whom to compare with is for the topology to say.
package desync

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/protocol"
)

// Checksums is a session's own, of the compared frames.
type Checksums struct {
	// Log is nil with detection off.
	Log *protocol.SumLog

	interval int
	game     contract.Game
	driver   *driver.Driver
	// own is set once the game has given a checksum of its own.
	own bool
}

// NewChecksums returns those of a session that starts at frame 0.
func NewChecksums(interval int, game contract.Game, d *driver.Driver) *Checksums {
	c := &Checksums{interval: interval, game: game, driver: d}
	c.Restart(0)
	return c
}

// Restart forgets them all, and makes a frame the first that we play.
func (c *Checksums) Restart(from base.Frame) {
	if c.interval > 0 {
		c.Log = protocol.NewSumLog(c.interval, c.Index(from))
	}
}

// Index is that of the first compared frame from f on. Detection must be on.
func (c *Checksums) Index(f base.Frame) protocol.SumIndex {
	interval := int64(c.interval)
	return protocol.SumIndex((int64(f) + interval - 1) / interval)
}

// Frame is the one with an index.
func (c *Checksums) Frame(i protocol.SumIndex) base.Frame {
	return base.Frame(i) * base.Frame(c.interval)
}

// Add takes the checksum of a compared frame, for the peers and for the confirmed log.
func (c *Checksums) Add(final driver.Final) error {
	sum, err := c.game.Checksum(final.Cell)
	if err != nil {
		return err
	}
	c.Log.Add(c.Index(final.Frame), sum)
	c.driver.SetSum(sum)
	if c.game.OwnChecksum(final.Cell) {
		c.own = true
		c.driver.SumLandmarks()
	}
	return nil
}
