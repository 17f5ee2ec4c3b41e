package star

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// How a session votes on the match's end, and learns the result.

// awaitResult is how long a session that has finished waits for the arbiter's word, besides the time that a
// silent player has. It covers a vote that waits for rivals, and a takeover.
const awaitResult = 15 * time.Second

// verdict is what the arbiter has said of the end.
type verdict struct {
	told    result.Result
	wasTold bool
}

// Finish says that the driver has just finished.
func (c *client) Finish() {
	if !c.phase.Started() {
		c.start()
	}
	c.phase.Finish()
	c.ending.Begin()
}

// Result is how the match ended for us.
func (c *client) Result() result.Result {
	var absent base.Set
	if c.source.log != nil {
		absent = c.players.all().Minus(c.source.log.Tip.Present())
	}
	return c.ending.Result(absent)
}

func (c *client) hearTold(body []byte) (err error) {
	c.told, err = wire.ParseTold(body)
	c.wasTold = err == nil
	c.heard.giveUpOn(c.players.all())
	return err
}

// ballot is ours, as far as it is news to the arbiter.
func (c *client) ballot() result.Ballot {
	claimed := c.players.Claimed
	if c.wasTold {
		claimed = c.told.Frame
	}
	ballot := c.ending.Ballot(claimed)
	switch {
	case ballot.Stage == result.Finished:
		ballot.Doubted = c.verifier.doubted || c.verifier.suspect.Differs()
	case ballot.Passed <= claimed:
		return result.Ballot{}
	}
	return ballot
}

// resultLimit is how long after its Finish a session ends without the arbiter's word.
func (c *client) resultLimit() time.Duration {
	return sum(c.cfg.Timeout, c.cfg.ReconnectWindow, awaitResult)
}

// concluded reports whether the session has all of a result that it will get.
func (c *client) concluded() bool {
	_, summed := c.driver.Final()
	switch {
	case c.driver.Finished() && !summed:
		return false
	case c.wasTold && (summed || !c.mayPlayTheEnd()):
		c.ending.Decide(c.told)
	}
	return c.ending.Decided() || summed && (c.lost || c.ending.Waited() >= c.resultLimit() && c.clock.MayTimeOut())
}

// mayPlayTheEnd reports whether we can still get to the frame that we were told of, and compare our own state.
func (c *client) mayPlayTheEnd() bool {
	switch d := c.driver; {
	case c.source.origin == unstarted, c.told.Frame == base.NullFrame && !c.cfg.Local.Empty():
		return false
	case d.Mode() != driver.Live:
		return true
	case c.source.hasState() && c.told.Frame != base.NullFrame && d.Collected() > c.told.Frame:
		return false
	case c.unplayed():
		return true
	}
	return !c.lost && !c.link.Interrupted()
}

// unplayed reports whether the log that we hold has frames that are not yet played and collected.
func (c *client) unplayed() bool {
	return c.source.hasState() && c.driver.Collected() < c.source.log.Tip.Complete()
}

// vote tells the arbiter of a new ballot, and leaves once the result is there.
func (p *Player) vote() {
	done := p.concluded()
	if ballot := p.ballot(); ballot != p.cast && ballot != (result.Ballot{}) && p.link.Running() {
		p.cast = ballot
		p.link.Say(wire.Cast(ballot))
	}
	switch {
	case done && p.lost:
		p.End(nil)
	case done && p.exit == nil:
		p.exit = session.BeginExit(p.cfg, p.clock, &p.phase)
	}
}

// owesWord reports whether our ballot or our last checksums may be under way, which a goodbye must not overtake.
func (p *Player) owesWord() bool {
	return (p.cast != result.Ballot{} || p.last != wire.Last{}) && p.link.Channel().Queued() > 0
}

// playTheEnd is the tick of a player that has been told the result. The arbiter's clock has stopped, and it takes no input.
func (p *Player) playTheEnd() {
	d := p.driver
	p.stats.CountRollback(d.Stride(p.pacer.share(p.clock.Now(), int(d.Arrived()+1-d.Current()))))
}
