package server

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// How long the log is kept.

const (
	// retention is how far a client may fall behind before it needs a snapshot.
	retention = 2 * time.Minute
	// handOverDepth is how much log a player keeps for a successor, besides the broadcast delay.
	handOverDepth = 15 * time.Second
)

// oldestFor is the first byte from which a client that was away catches up without a snapshot.
func (s *Server) oldestFor(c *client) wire.Position {
	if c.Records {
		return s.log.First()
	}
	return max(s.recent, s.log.First())
}

// KeepsOldLog reports whether the log is kept from its start, for a replay or for those who must join by it.
func (s *Server) KeepsOldLog() bool {
	return !s.short && (s.cfg.KeepLog || s.settings != nil && s.settings.InPlace)
}

// ForgetOldLog gives that up, for an owner that is short of memory.
func (s *Server) ForgetOldLog() { s.short = true }

// forget drops the oldest log, and starts again whoever still needed it.
func (s *Server) forget() {
	const every = 16
	if s.ticks%every != 0 {
		return
	}
	// The snapshot that a delayed spectator starts from is up to a delay older than what it sees.
	keep := s.broadcastFrame() - s.frames(retention+s.cfg.BroadcastDelay)
	if s.settings.InPlace && !s.short {
		keep = base.NullFrame
	}
	s.recent = s.log.Since(keep)
	limit := min(s.cfg.LogLimit, recentLogLimit)
	if s.KeepsOldLog() {
		keep = base.NullFrame
		limit = s.cfg.LogLimit
	}
	s.log.Forget(keep, limit, s.log.End())
	s.recent = max(s.recent, s.log.First())
	for _, c := range s.clients {
		if c.stage == following && c.acked < s.log.First() && c.there() && c.opened() {
			s.requestStart(c, 0)
		}
	}
}
