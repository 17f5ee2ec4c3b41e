package client

import (
	"cmp"
	"fmt"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
)

// How a client verifies a frame of its own choice, in a match that may go on or in a replay.

const checksumInterval = 30

// Result is a state on which every peer agrees.
type Result struct {
	Frame    rollback.Frame
	Checksum uint64
}

// String returns the line that is the same on every peer.
func (r Result) String() string {
	return fmt.Sprintf("verified frame %d checksum %016x", r.Frame, r.Checksum)
}

// proof has the target as it was last simulated.
type proof struct {
	Result
	verified bool
}

// Result returns the frame that was to be verified, once it has been.
func (c *Client) Result() (Result, bool) { return c.proof.Result, c.proof.verified && c.Err() == nil }

// target is the frame to verify, or 0.
func (c *Client) target() rollback.Frame { return cmp.Or(c.cfg.Frames, c.terms.length) }

func (c *Client) takeResult() {
	sum, err := rollback.Checksum(&c.world)
	c.proof.Result, c.err = Result{c.world.Frame, sum}, cmp.Or(c.err, err)
}

// verify leaves once the target is verified, or a replay is over.
func (c *Client) verify(result rollback.Result, over bool) {
	replayed := over && c.cfg.Role == Replay && c.Match.Err() == nil
	final := replayed || over && result.Outcome.Trusted() && !result.Away
	if final && c.world.Frame == c.target() || replayed && c.cfg.Frames == 0 {
		c.takeResult()
	}
	// With no peer every confirmed frame is Verified, but a spectator needs a compared one.
	compared := c.Stats().Verified / checksumInterval * checksumInterval
	reached := c.target() > 0 && (final || c.target() != c.terms.length && compared >= c.target())
	switch length := termsOf(c.Room().Data).length; {
	case c.proof.verified || c.Phase() == play.Closed:
	case length > 0 && c.cfg.Frames > length:
		c.err = fmt.Errorf("frame %d never comes: the host ends the match at frame %d", c.cfg.Frames, length)
	case reached && c.proof.Frame == c.target(), replayed && c.cfg.Frames == 0:
		c.proof.verified = true
		c.Leave()
	case reached && c.world.Frame > c.target():
		c.err = fmt.Errorf("frame %d was not played here: the match had passed it", c.target())
	case over && result.Outcome != rollback.Disputed && (c.cfg.Frames != 0 || c.cfg.Role == Replay):
		c.err = cmp.Or(c.Match.Err(), c.shortfall())
	}
}

// shortfall is the error, if any, of a match that ended before the target.
func (c *Client) shortfall() error {
	if c.cfg.Frames == 0 {
		return nil
	}
	return fmt.Errorf("frame %d was not verified here: the match ended at frame %d", c.target(), c.world.Frame)
}
