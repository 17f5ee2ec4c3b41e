package session

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

const (
	leaveWithin = 5 * time.Second
	// goodbyeAfter leaves time for the goodbye to arrive if acknowledgements do not.
	goodbyeAfter = 4 * time.Second
	// seekFor is how long a session that may be awaited looks for somebody to tell.
	seekFor = time.Second
)

// Exit is an orderly end: inputs and checksums are delivered, then everyone is told, and the
// session ends when they have answered.
type Exit struct {
	cfg     *contract.Config
	clock   *Clock
	phase   *Phase
	beganAt time.Duration
}

// BeginExit moves the phase on, and starts the time that leaving may take.
func BeginExit(cfg *contract.Config, clock *Clock, phase *Phase) *Exit {
	phase.Leave()
	return &Exit{cfg: cfg, clock: clock, phase: phase, beganAt: clock.Now()}
}

// Recipient is a peer that a leaver must tell.
type Recipient struct {
	*Link
	// Owed says that it has yet to get something that it needs of us.
	Owed bool
	// Watches is set for a spectator.
	Watches bool
}

// Step calls sayGoodbye with the index of each peer whose time has come, again and again, and
// reports whether the session can end.
func (e *Exit) Step(peers []Recipient, sayGoodbye func(i int)) (done bool) {
	now := e.clock.Now()
	late := now-e.beganAt >= goodbyeAfter
	// One goodbye makes everyone stop listening to us, so it waits for all who
	// can be reached, and for frames of a lost player that only we may hold.
	owed := func(r Recipient) bool { return r.Owed && !r.Interrupted() }
	if !e.phase.SaidGoodbye() && !late && slices.ContainsFunc(peers, owed) {
		return false
	}
	e.phase.SayGoodbye()
	done = true
	for i, r := range peers {
		if !late && e.seeks(r, peers) {
			done = false
			continue
		}
		if late || !r.Owed {
			sayGoodbye(i)
		}
		gone := now-r.LastHeard() >= e.cfg.Timeout
		done = done && (r.State() == protocol.Shutdown || gone)
	}
	return done || now-e.beganAt >= leaveWithin
}

// seeks reports whether to finish a handshake only to say goodbye. The peer may have
// finished it already. And a session with a token may have restarted, in which case
// the match is waiting for it.
func (e *Exit) seeks(r Recipient, all []Recipient) bool {
	now := e.clock.Now()
	if *e.phase != Withdrawn || r.Watches || r.State() >= protocol.Running {
		return false
	}
	if e.cfg.Token == nil && now-r.LastHeard() == r.Age(now) {
		return false // it was never heard
	}
	told := func(r Recipient) bool { return r.Acknowledged() && r.PeerStatus == wire.StatusJoining }
	return now < max(e.beganAt, r.LastHeard())+seekFor && !slices.ContainsFunc(all, told)
}
