package desync

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/wire"
)

// A player who leaves in good order gives checksums from after the last compared frame, so that it
// cannot take a desync with it.

// Last returns ours, or zero if we have no state to vouch for.
func (c *Checksums) Last() (last wire.Last) {
	if c.Log == nil || !c.game.Fulfilled() {
		return last
	}
	last.Landmark = c.sum(c.driver.Landmark())
	last.Newest = c.sum(c.driver.Stable())
	if last.Newest.Frame == 0 {
		last.Newest = last.Landmark
	}
	return last
}

// sum is zero for no cell, and for one that lacks the checksum that the game gives of other frames.
func (c *Checksums) sum(f base.Frame, cell synclayer.Cell) wire.Checksum {
	if cell == synclayer.NoCell || f <= 0 || c.own != c.game.OwnChecksum(cell) {
		return wire.Checksum{}
	}
	take := c.game.Hash
	if c.own {
		take = c.game.Checksum
	}
	sum, err := take(cell)
	if err != nil {
		return wire.Checksum{}
	}
	return wire.Checksum{Frame: f, Sum: sum}
}

// Comparison is two checksums of one frame. The zero value has compared nothing.
type Comparison struct {
	Frame        base.Frame
	Ours, Theirs uint64
}

// Differs reports whether the states do.
func (c Comparison) Differs() bool { return c.Ours != c.Theirs }

// CompareLast compares the newer of a leaver's checksums whose frame is after the one given, and is
// collected and still held. All requests must have been carried out.
func (c *Checksums) CompareLast(last wire.Last, after base.Frame) Comparison {
	for _, theirs := range [...]wire.Checksum{last.Newest, last.Landmark} {
		if theirs.Frame <= after || theirs.Frame >= c.driver.Collected() {
			continue
		}
		if ours := c.sum(theirs.Frame, c.driver.Saved(theirs.Frame)); ours.Frame > 0 {
			return Comparison{Frame: ours.Frame, Ours: ours.Sum, Theirs: theirs.Sum}
		}
	}
	return Comparison{}
}
