package session

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/tools/lag"
)

// Stats counts what a player has done.
type Stats struct {
	Rollbacks, Resimulated, Stalls, Skips uint64
	MaxDepth                              int
	// Depths counts rollbacks by depth; the last entry has all deeper ones.
	Depths [17]uint64
}

// CountRollback counts one that simulated so many frames again, unless that is none.
func (s *Stats) CountRollback(depth int) {
	if depth == 0 {
		return
	}
	s.Rollbacks++
	s.Resimulated += uint64(depth)
	s.MaxDepth = max(s.MaxDepth, depth)
	s.Depths[min(depth, len(s.Depths)-1)]++
}

// LinkStats is the condition of one link.
type LinkStats struct {
	protocol.Rates
	Ping, Jitter time.Duration
	SendQueue    int
	// Ahead is how many frames we run ahead of the peer.
	Ahead int
	// These are the frames a second that our game loop, and the peer's, could play.
	LocalFPS, RemoteFPS float64
	// Filled counts the peer's inputs that came too late, and were replaced.
	Filled int
}

// Stats returns the condition of the link to a peer that we run so many frames ahead of.
func (l *Link) Stats(ahead int) (LinkStats, error) {
	now, fps := l.port.clock.Now(), l.port.cfg.FPS
	switch {
	case l.State() < protocol.Running:
		return LinkStats{}, fmt.Errorf("%w: the handshake with %s is not finished", base.ErrNotSynchronized, l)
	case l.Closed():
		return LinkStats{}, fmt.Errorf("%w: %s is disconnected", base.ErrNotSynchronized, l)
	case l.Age(now) < time.Second:
		return LinkStats{}, fmt.Errorf("%w: the link to %s is less than a second old", base.ErrNotEnoughData, l)
	}
	s := LinkStats{
		Rates: l.Rates(now), Ping: l.RTT.Mean, Jitter: l.RTT.Jitter, SendQueue: l.Own().Unacked(), Ahead: ahead,
		LocalFPS: FPS(fps, l.port.Local.Report.Shortfall), RemoteFPS: FPS(fps, l.PeerReport.Shortfall),
	}
	if feed := l.Stream(wire.SourceFeed); feed != nil {
		s.SendQueue += feed.Unacked()
		s.Ahead = feed.Unacked()
	}
	return s, nil
}

// Sample is the link as a timeline records it.
func (l *Link) Sample() lag.Sample {
	received, sent := l.Packets()
	return lag.Sample{
		Ping: l.RTT.Mean, Jitter: l.RTT.Jitter, Shortfall: l.PeerReport.Shortfall,
		Unacked: l.Own().Unacked(), Received: received, Sent: sent,
	}
}
