package play

import (
	"slices"
	"sync"
	"time"

	"github.com/rollback/rollback"
)

const (
	pollPeriod = 50 * time.Millisecond
	// longestHoldUp is how long a loop that has stopped keeps running players waiting.
	longestHoldUp = 30 * time.Second
)

// keepAlive polls the session while the game does not, so that the others wait for it and do not drop it.
func (m *Match[I, S]) keepAlive() (stop func()) {
	stopped := make(chan struct{})
	go func() {
		ticker := time.NewTicker(pollPeriod)
		defer ticker.Stop()
		for again := true; again; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				again = m.pollIdle(stopped)
			}
		}
	}()
	return sync.OnceFunc(func() { close(stopped) })
}

// pollIdle steps out of a match that it has held up for too long. The seat stays, and the next Update rejoins.
// Time in which every loop has stopped, as for a level that all are loading, holds up nobody.
func (m *Match[I, S]) pollIdle(stopped <-chan struct{}) (again bool) {
	m.busy.Lock()
	defer m.busy.Unlock()
	if isDone(stopped) {
		return false
	}
	now := m.now()
	if now.Sub(m.tickAt) < pollPeriod {
		return true
	}
	m.session.PollRemoteClients()
	player, plays := m.session.(*rollback.P2PSession[I, S])
	if !plays || m.room.Arbiter || player.CurrentState() == rollback.StatePaused && m.pause != nil || !othersRun(player) {
		m.needlessAt = now
	}
	if m.session.CurrentState() != rollback.StateEnded && now.Sub(m.tickAt) >= longestHoldUp && now.Sub(m.needlessAt) >= longestHoldUp {
		m.steppedOut = true
		_ = m.session.Close() // or they time us out
	}
	return m.session.CurrentState() != rollback.StateEnded
}

func othersRun[I, S any](s *rollback.P2PSession[I, S]) bool {
	return slices.ContainsFunc(s.RemotePlayerHandles(), func(h rollback.PlayerHandle) bool {
		link, err := s.NetworkStats(h)
		return err == nil && link.RemoteFPS > 0
	})
}
