package server

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// broadcast is how much of the log the spectators may see.
type broadcast struct {
	// held is the most that any player has acknowledged. A successor can have no more,
	// so a spectator never sees an input that is decided again.
	held     wire.Position
	released wire.Position
	// reader stands at released, if there is a broadcast delay.
	reader journal.Ledger
}

func (s *Server) release() {
	b := &s.broadcast
	if s.phase != running {
		return
	}
	if s.cfg.BroadcastDelay == 0 {
		b.released = b.held
		return
	}
	if b.reader.Position < s.log.First() {
		b.reader = s.log.Oldest()
	}
	until := s.log.Tip.Complete() - s.frames(s.cfg.BroadcastDelay)
	for more := true; more && b.reader.Complete() < until; {
		more = s.log.Read(&b.reader, b.held, nil)
	}
	b.released = b.reader.Position
}

// visible is the first frame whose row a client may not see yet.
func (s *Server) visible(c *client) base.Frame {
	if c.Handles.Empty() {
		return s.broadcastFrame()
	}
	return s.log.Tip.Complete()
}

func (s *Server) broadcastFrame() base.Frame {
	if s.cfg.BroadcastDelay > 0 {
		return s.broadcast.reader.Complete()
	}
	return s.log.Tip.Complete()
}
