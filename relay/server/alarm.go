package server

import (
	"time"

	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/udpbatch"
)

// alarmGrain is what the arbiters' deadlines are rounded up to, so that those of many
// rooms share a wake-up and a system call.
const alarmGrain = time.Millisecond

// unlock frees the lock of a caller that may have moved the arbiters' deadline.
func (s *Server) unlock() {
	s.setAlarm()
	s.mu.Unlock()
}

// setAlarm makes the socket's read end when the arbiters are due. So they run on the
// goroutine that reads, which can first take every input that has come in time.
func (s *Server) setAlarm() {
	due := s.hub.Deadline()
	if s.udp == nil || due == relayhub.Never {
		return
	}
	if due = (due + alarmGrain - 1).Truncate(alarmGrain); due < s.alarmAt {
		s.alarmAt = due
		_ = s.udp.SetReadDeadline(s.epoch.Add(due)) // it fails only on a closed socket
	}
}

// arbitrate answers the alarm.
func (r *reader) arbitrate() {
	s := r.server
	s.mu.Lock()
	defer s.unlock()
	// While the lock is held no other alarm is set, which would cut these reads short.
	s.alarmAt = relayhub.Never
	_ = s.udp.SetReadDeadline(time.Time{}) // as above
	if s.closed {
		return
	}
	now := s.elapsed()
	r.beginBatch()
	r.drain(now)
	s.hub.Arbitrate(now)
	r.endBatch()
}

// drain serves the datagrams that are waiting. Its bound keeps a flood from holding
// the arbiters up.
func (r *reader) drain(now time.Duration) {
	for served := 0; served < maxReads && r.batches.Waiting(); served += udpbatch.Size {
		if r.serveBatch(now) < udpbatch.Size {
			return
		}
	}
}
