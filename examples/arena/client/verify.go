package client

import (
	"cmp"
	"fmt"
	"io"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/rules"
)

// How a client verifies a frame of its own choice, in a match that goes on or in a replay.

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

// Result returns the frame that was to be verified, once it has been.
func (c *Client) Result() (Result, bool) { return c.result, c.verified && c.err == nil }

// target is the frame to verify, or 0.
func (c *Client) target() rollback.Frame { return cmp.Or(c.cfg.Frames, c.terms.length) }

func (c *Client) takeResult() {
	sum, err := rollback.Checksum(&c.world)
	c.result, c.err = Result{c.world.Frame, sum}, cmp.Or(c.err, err)
}

// verifyMidway leaves once the target is verified, unless the match ends there anyway.
func (c *Client) verifyMidway(s session) {
	switch target := c.target(); {
	case c.leaving || target == c.terms.length || checkedFrame(s) < target:
	case c.result.Frame == target:
		c.verified, c.leaving = true, true
		if p, ok := s.(*player); ok {
			p.Leave()
		}
	case c.world.Frame > target:
		c.err = fmt.Errorf("frame %d was not played here: the match had passed it", target)
	}
}

// checkedFrame is the last frame whose state is known to be the others' too.
func checkedFrame(s session) rollback.Frame {
	switch s := s.(type) {
	case *player:
		// With no peer every confirmed frame counts, but a spectator needs a compared one.
		verified := s.LastVerifiedFrame()
		return verified - verified%checksumInterval
	case *spectator:
		if health := s.SyncHealth(); health.Status == rollback.SyncInSync {
			return health.Frame
		}
		return rollback.NullFrame
	}
	// A replay reports only mismatches, so allow time for one.
	return s.ConfirmedFrame() - 4*checksumInterval
}

// shortfall is the error, if any, of a match that ended before the target.
func (c *Client) shortfall() error {
	if c.cfg.Frames == 0 {
		return nil
	}
	return fmt.Errorf("frame %d was not verified here: the match ended at frame %d", c.target(), c.world.Frame)
}

// OpenReplay plays a replay, a frame a tick, whether or not package play has recorded it. Its
// Result is that of the frame given, or with 0 of the last. log is as in Config.
func OpenReplay(r io.Reader, frame rollback.Frame, log func(string)) (*Client, error) {
	if err := checkFrames(frame); err != nil {
		return nil, err
	}
	replay, err := rollback.NewSessionBuilder[rules.Input, rules.World]().WithGameVersion(rules.Version).StartReplaySession(r)
	if err != nil {
		return nil, err
	}
	if err := checkPlayers(replay.NumPlayers()); err != nil {
		return nil, err
	}
	c := newClient(Config{Role: Watch, Frames: frame, Log: log})
	c.replay = replay
	c.begin(replay.NumPlayers(), 0)
	return c, nil
}

func (c *Client) tickReplay() {
	err := rollback.Tick(c.replay, &c.world, c.input, c.step)
	c.ticked(c.replay, c.replay.Events())
	if c.replay.CurrentState() != rollback.StateEnded {
		c.err = cmp.Or(c.err, err)
		return
	}
	if c.target() == 0 {
		c.takeResult()
	} else if c.result.Frame != c.target() {
		c.err = cmp.Or(c.err, c.replay.Err(), c.shortfall())
	}
	c.verified = true
	c.finish(cmp.Or(c.err, c.replay.Err()))
}
