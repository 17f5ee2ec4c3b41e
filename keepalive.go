package rollback

import (
	"sync"
	"time"
)

// keepAliveInterval is well below the shortest sensible time to notify of silence.
const keepAliveInterval = 50 * time.Millisecond

// KeepAlive polls a session from a goroutine, so that its peers wait for it and do not
// drop it while the game's loop is held up: as Windows does while the window is
// dragged, or a loading screen. No frame is played meanwhile.
//
// The goroutine polls with lock held. So the game must hold it whenever it calls the
// session or changes the state, and from AdvanceFrame until the requests are carried
// out. A loop that hangs while it holds the lock is dropped as before. The socket, a
// recorder and the session's callbacks may be called on that goroutine.
//
// It ends with the session, or when stop is called, which does not wait. With a nil
// argument it does nothing.
func KeepAlive[I, S any](session Session[I, S], lock sync.Locker) (stop func()) {
	stopped := make(chan struct{})
	poll := func() (again bool) {
		lock.Lock()
		defer lock.Unlock()
		select {
		case <-stopped:
			return false
		default:
		}
		if _, ok := session.wantedInputs(); !ok {
			return false
		}
		session.PollRemoteClients()
		return session.CurrentState() != StateEnded
	}
	if session != nil && lock != nil {
		go repeat(keepAliveInterval, stopped, poll)
	}
	return sync.OnceFunc(func() { close(stopped) })
}

func repeat(interval time.Duration, stopped <-chan struct{}, do func() (again bool)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for again := true; again; {
		select {
		case <-stopped:
			return
		case <-ticker.C:
			again = do()
		}
	}
}
