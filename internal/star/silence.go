package star

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// How long a session waits for its arbiter, and what the game is told meanwhile.

const (
	// After probeAfter of silence we ask, every probeEvery, whether the arbiter still knows the
	// link. It does not if our address has changed, or it has a successor.
	probeAfter = 400 * time.Millisecond
	probeEvery = 100 * time.Millisecond
)

type silence struct {
	// heardAt is when a running link last heard anything, and probedAt when we last asked.
	heardAt, probedAt time.Duration
	// servedAt is heardAt of a link that has had its Start. A successor sends none until it has the log.
	servedAt time.Duration
	// enteredAt is when the present link finished its handshake.
	enteredAt time.Duration
	// paused is set from a Paused event to its Unpaused, and remindAt is when the next is due.
	paused   bool
	remindAt time.Duration
}

// sum adds durations, any of which may be for ever.
func sum(parts ...time.Duration) (total time.Duration) {
	for _, part := range parts {
		total += min(part, session.Never-total)
	}
	return total
}

// patience is the arbiter's silence after which the session ends.
func (c *client) patience() time.Duration {
	if c.cfg.SyncTimeout == 0 {
		return session.Never
	}
	return sum(max(c.cfg.SyncTimeout, c.cfg.Timeout), c.cfg.ReconnectWindow)
}

// watchArbiter runs the timers of its silence.
func (c *client) watchArbiter() {
	l, cfg, now := c.link, c.cfg, c.clock.Now()
	l.Patience = c.patience()
	if c.driver.Finished() {
		l.Patience = min(l.Patience, sum(now-c.heardAt, max(c.resultLimit()-c.ending.Waited(), 0)))
	}
	if l.Running() {
		c.heardAt = l.LastHeard()
		l.WatchSilence()
	}
	if l.Running() && now-c.heardAt >= probeAfter && now-c.probedAt >= probeEvery {
		c.probedAt = now
		l.SendProbe()
	}
	switch {
	case c.phase.Departing():
	case now-c.heardAt >= cfg.Timeout && cfg.Lobby.Departure(l.Addr) != base.Present:
		c.lose(fmt.Errorf("%w: %s is silent, and its room has closed or gone on", base.ErrHostLost, l))
	case !c.met && c.clock.Expired(cfg.SyncTimeout):
		c.End(fmt.Errorf("%w after %v: %s", base.ErrSyncTimeout, cfg.SyncTimeout, l.Unanswered()))
	case c.met && c.clock.Passed(sum(c.heardAt, c.patience())):
		c.lose(fmt.Errorf("%w: %s has been silent for %v", base.ErrHostLost, l, c.patience()))
	default:
		c.reportPause()
	}
}

// reportPause pauses a session that has had nothing to play for the disconnect timeout, and says so once a second.
func (c *client) reportPause() {
	now := c.clock.Now()
	if c.source.started {
		c.servedAt = c.heardAt
	}
	playing := c.phase == session.Playing || c.phase == session.Paused
	idle := c.paused || c.source.behind() == 0 && c.clock.MayTimeOut()
	paused := playing && idle && now-c.servedAt >= c.cfg.Timeout
	switch {
	case paused && (!c.paused || now >= c.remindAt):
		c.remindAt = now + time.Second
		// It names no handles, since no player is at fault.
		c.host.Event(contract.Event{Kind: contract.Paused, Addr: c.link.Addr, Remaining: c.remaining()})
	case c.paused && !paused:
		c.host.Event(contract.Event{Kind: contract.Unpaused})
	}
	c.paused = paused
	c.phase.SetPaused(paused)
}

// remaining is how long a pause may yet last: until we give up on a silent arbiter, or a successor gives up on the log.
func (c *client) remaining() time.Duration {
	if c.link.Running() && !c.link.Interrupted() {
		return max(c.enteredAt+wire.LongestTakeover-c.clock.Now(), 0)
	}
	return max(c.patience()-(c.clock.Now()-c.heardAt), 0)
}
