package server

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// How long the log is kept. A state that is saved in place may come to have no snapshots, and whoever joins must then
// play the log. So that is kept back to the last snapshot that a player could make, the anchor, or else to its start.

const (
	// retention is how far a client may fall behind before it needs a snapshot.
	retention = 2 * time.Minute
	// handOverDepth is how much log a player keeps for a successor, besides the broadcast delay.
	handOverDepth = 15 * time.Second
	// A snapshot becomes the anchor after anchorAfter, by when its donor would have lost a vote.
	anchorAfter = 2 * awaitRivals
	// Another is asked for once the log that is kept for its sake is larger than it, and than leastSurplus.
	leastSurplus = 256 << 10
)

// oldestFor is the first byte from which a client that was away catches up without a snapshot.
func (s *Server) oldestFor(c *client) wire.Position {
	if c.Records {
		return s.log.First()
	}
	return max(s.recent, s.log.First())
}

// KeepsOldLog reports whether more than the recent log may be kept: for a replay, a recording, or those who must join by it.
func (s *Server) KeepsOldLog() bool {
	recorded := slices.ContainsFunc(s.seats, func(seat seat) bool { return seat.records })
	return !s.short && (s.cfg.KeepLog || recorded || s.settings != nil && s.settings.InPlace)
}

// ForgetOldLog gives that up, for an owner that is short of memory.
func (s *Server) ForgetOldLog() { s.short = true }

// wantsWholeLog reports whether the log from its start is of use.
func (s *Server) wantsWholeLog() bool {
	return !s.short && (s.cfg.KeepLog || s.settings.InPlace && s.cache.anchor.Copy == nil && s.cache.refusals > 0)
}

// recentFrame is the first of the last minutes. The snapshot that a delayed spectator starts from is up to a delay older than what it sees.
func (s *Server) recentFrame() base.Frame {
	return s.broadcastFrame() - s.frames(retention+s.cfg.BroadcastDelay)
}

// anchorNeed is the frame of a snapshot that would let some of the log go, or the null frame.
func (s *Server) anchorNeed() base.Frame {
	k := &s.cache
	// A state that has had no snapshot is asked for one ever more rarely.
	gap := spectatorGap << min(2*k.refusals, 6)
	if !s.settings.InPlace || s.short || s.cfg.KeepLog && s.log.First() == 0 || k.askedAt > 0 && s.now-k.askedAt < gap || s.uploading() {
		return base.NullFrame
	}
	surplus, enough := int(s.log.Since(s.recentFrame())-s.log.First()), leastSurplus
	if n := len(k.copies); n > 0 && k.copies[n-1] != k.anchor && base.Frame(k.copies[n-1].Frame()) > s.recentFrame() {
		return base.NullFrame
	}
	if k.anchor.Copy != nil {
		enough = max(enough, k.anchor.Size())
	}
	if surplus > enough && !s.anchorIsRecent() || k.anchor.Copy == nil && s.log.First() > 0 {
		return s.broadcastFrame()
	}
	return base.NullFrame
}

func (s *Server) anchorIsRecent() bool {
	return s.cache.anchor.Copy != nil && base.Frame(s.cache.anchor.Frame()) >= s.recentFrame()
}

// moveAnchor takes the newest snapshot that has stood for long enough.
func (s *Server) moveAnchor() {
	k := &s.cache
	for _, held := range k.copies {
		if f := base.Frame(held.Frame()); s.settings.InPlace && f+s.frames(anchorAfter) <= s.broadcastFrame() && s.log.Covers(f) {
			k.anchor = held
		}
	}
	if k.anchor.Copy != nil && !s.log.Covers(base.Frame(k.anchor.Frame())) {
		k.anchor = donated{}
	}
}

// forget drops the oldest log, and starts again whoever still needed it.
func (s *Server) forget() {
	const every = 16
	if s.ticks%every != 0 {
		return
	}
	s.moveAnchor()
	s.forgetOld()
	for _, c := range s.clients {
		if c.stage == following && c.acked < s.log.First() && c.there() && c.opened() {
			s.requestStart(c, 0)
		}
	}
}

func (s *Server) forgetOld() {
	keep, limit := s.recentFrame(), min(s.cfg.LogLimit, recentLogLimit)
	switch anchor := s.cache.anchor; {
	case s.short || !s.settings.InPlace:
	case anchor.Copy == nil:
		keep = base.NullFrame
	default:
		keep = min(keep, base.Frame(anchor.Frame()))
	}
	s.recent = s.log.Since(keep)
	if s.KeepsOldLog() {
		keep = min(keep, s.recordedFrame())
		limit = s.cfg.LogLimit
	}
	first := s.log.First()
	s.log.Forget(keep, limit, s.log.End())
	s.recent = max(s.recent, s.log.First())
	s.backfill.open = s.backfill.open && s.log.First() == first
}

// recordedFrame is the first that a replay lacks: ours, or that of a player who records and is away.
func (s *Server) recordedFrame() base.Frame {
	if s.cfg.KeepLog {
		return base.NullFrame
	}
	first := base.MaxFrame
	for i := range s.seats {
		if seat := &s.seats[i]; seat.records && seat.gone != base.Left && !barred(seat.gone) {
			first = min(first, s.log.FrameBefore(seat.acked))
		}
	}
	return first
}
