package server

import (
	"time"

	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/udpbatch"
)

// deadlineGrain is what the arbiters' deadlines are rounded up to, so that those of many
// rooms share a wake-up and a system call.
const deadlineGrain = time.Millisecond

// unlock ends a call of the hub, which may have queued datagrams or moved the arbiters' deadline.
func (s *Server) unlock() {
	s.flush()
	s.setReadDeadline()
	s.mu.Unlock()
}

// setReadDeadline makes the socket's read end when the arbiters are due. So they run on the
// goroutine that reads, which can first take every input that has come in time.
func (s *Server) setReadDeadline() {
	due := s.hub.Deadline()
	if s.udp == nil || due == relayhub.Never {
		return
	}
	due = roundUp(due, deadlineGrain)
	if due < s.readDeadline {
		s.readDeadline = due
		_ = s.udp.SetReadDeadline(s.epoch.Add(due)) // it fails only on a closed socket
	}
}

func roundUp(t, grain time.Duration) time.Duration { return (t + grain - 1).Truncate(grain) }

// handleDeadline is for a read that has reached its deadline.
func (r *reader) handleDeadline() {
	s := r.server
	s.ifOpen(func() {
		s.readDeadline = relayhub.Never
		_ = s.udp.SetReadDeadline(time.Time{}) // as above
		r.arbitrate(s.batches.Waiting())
	})
}

// arbitrate serves the datagrams that are waiting, and then runs the arbiters that were due
// before. Its bound keeps a flood from holding those up. It is called with the lock held.
func (r *reader) arbitrate(waiting bool) {
	s, now := r.server, r.server.elapsed()
	s.batching = udpbatch.Available
	for served := 0; waiting && served < maxReads; served += udpbatch.Size {
		waiting = r.serveBatch(now) == udpbatch.Size
	}
	s.hub.Arbitrate(now)
}
