package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
)

// The part of the oracle that asks not whether the survivors agree, but whether
// they should all have survived, and what their games were told. The numbers are
// those of the rules in docs/reliability.md.

// notes is what these rules remember of one process.
type notes struct {
	// gaps is by slot, with the process that is there now.
	gaps []gap
	// It does not run before frozenUntil, only polls before idleUntil, and its
	// address is not yet known to the others before settledAt.
	frozenUntil, idleUntil, settledAt time.Duration
	// knowsKey is the seats whose key it has been shown.
	knowsKey base.Set
	// late is set if it started when frames of an earlier run were confirmed.
	late bool
	// sawMatch is set once it has shaken hands with a peer that was playing.
	sawMatch, loaded, advanced bool
	// dropped is set once some others have gone on without it.
	dropped bool
	// saidGoodbye is set if it called Leave, and has been in touch with all since.
	saidGoodbye bool
	// kicks is the seats that it has removed.
	kicks base.Set
	// resyncedAt is when it last asked for a state, unless that failed.
	resyncedAt time.Duration
	// silent and stalling are the seats that its game has been told it waits for.
	silent, stalling base.Set
	// still counts the ticks for which it has been at frame stillAt, with no reason given.
	still   int
	stillAt rollback.Frame
}

func (w *world[I]) slotOf(handle rollback.PlayerHandle) *slot[I] {
	for _, s := range w.slots {
		if s.handles.Has(base.Handle(handle)) {
			return s
		}
	}
	return nil
}

// checkLoss is rule 1: players who can reach each other stay in one match.
func (p *process[I]) checkLoss(e rollback.DisconnectedEvent) {
	s := p.world.slotOf(e.Handles[0])
	if p.player == nil || s == nil || e.Reason != rollback.DisconnectTimedOut && e.Reason != rollback.DisconnectDroppedUs {
		return
	}
	q := s.process
	if !q.playing() || p.quit || s.kicked || p.slot.kicked || p.gaps[s.index].excused {
		return
	}
	f := min(p.confirmed, q.confirmed, e.LastFrame)
	if f < max(p.first, q.first) || p.log[f] != q.log[f] {
		return // it lost an earlier run
	}
	// If a third could reach only one of the two, then somebody had to go.
	for third := range p.world.Peers {
		if third != s.index && third != p.slot.index && p.gaps[third].excused != q.gaps[third].excused {
			return
		}
	}
	p.failf("parted from %s, though they could reach each other: %v", q.name, e)
}

// checkJoin is rule 1 too: a newcomer enters the match, and not a splinter of it.
func (p *process[I]) checkJoin(ours base.Set) {
	w := p.world
	for _, s := range w.slots[:len(w.Peers)] {
		q := s.process
		if !q.playing() || !q.group().Intersect(ours).Empty() || q.groupSince > p.born || p.gaps[s.index] != (gap{}) {
			continue
		}
		larger := w.seatsIn(q.group()) > w.seatsIn(ours)-1
		if larger && !s.moved && !q.peer.Reserved && w.changedAt <= p.born && q.knowsKey.Has(p.slot.handles.First()) && w.direct(s, p.slot) {
			p.failf("joined %v, though the match went on with %v", ours, q.group())
		}
	}
}

func (w *world[I]) seatsIn(handles base.Set) (seats int) {
	for _, s := range w.slots {
		if !s.handles.Intersect(handles).Empty() {
			seats++
		}
	}
	return seats
}

// checkExpiry is rule 2: a window counts only its own player's absence. It is also
// rule 3 for Leave, after which nobody is absent, and rule 5 for whom the error names.
func (p *process[I]) checkExpiry(err error) {
	w := p.world
	// A newcomer is right to stay away from one whom the match has dropped.
	if p.mayBeDropped() || w.shortestTimeout < fairTimeout || !strings.Contains(err.Error(), "did not return") {
		return
	}
	for _, s := range w.slots[:len(w.Peers)] {
		named := strings.Contains(err.Error(), fmt.Sprintf("(handles %v)", s.handles))
		if named && s.absence < w.Reconnect-2*sampleEvery {
			p.failf("gave up on a player who was away for only %v: %v", s.absence, err)
		}
	}
}

// mayBeDropped reports whether others have had a reason to go on without p.
func (p *process[I]) mayBeDropped() bool {
	return p.slot.kicked || slices.ContainsFunc(p.gaps[:len(p.world.Peers)], func(g gap) bool { return g.excused })
}

// effectTrouble is rule 3: a call that returned nil has its effect.
func (p *process[I]) effectTrouble() string {
	w := p.world
	if kicked := p.kicks.Intersect(p.group()); !kicked.Empty() {
		return fmt.Sprintf("still plays with %v, whom it removed", kicked)
	}
	if len(w.Peers) != 2 {
		return ""
	}
	q := w.slots[1-p.slot.index].process
	if p.playsWith(q) && min(p.resyncedAt, q.resyncedAt) > w.spoiltAt && p.state.Taint != q.state.Taint {
		return "and " + q.name + " both asked for a state, and have two"
	}
	return ""
}

// checkWait is rules 4 and 5, after each tick: no wait outlasts what it waits for,
// and the game knows why it stands still.
func (p *process[I]) checkWait() {
	w, state := p.world, p.session.CurrentState()
	if p.player == nil || p.quit {
		return
	}
	if !p.member() {
		// One whose game has never advanced must say so, or such a game might never begin to.
		if state == rollback.StateRunning && p.advanced {
			p.failf("says that it is running, and has not joined")
		}
		// One that was frozen hears the match last when it wakes, in the packets that have waited.
		if gone := w.now - max(w.matchSeenAt, p.frozenUntil); p.sawMatch && gone > 2*p.peer.Timeout+w.Reconnect+time.Second {
			p.failf("still waits for a match that has been gone for %v", gone)
		}
		return
	}
	p.still++
	explained := state != rollback.StateRunning || !p.silent.Union(p.stalling).Empty()
	if f := p.session.CurrentFrame(); f != p.stillAt || explained || p.replaying || w.now < p.idleUntil {
		p.still, p.stillAt = 0, f
	}
	if p.still > int(1500*ms/tick) {
		p.failf("has stood still for %d ticks, and its game was not told why", p.still)
	}
}

// checkSpectatorsEnd is rule 4: it ends without an error only if it missed nothing,
// and it waits for its host as long as the players do.
func (p *process[I]) checkSpectatorsEnd(err error) {
	host := p.nextHost
	switch {
	case host == nil:
	case err == nil && host.member() && !host.quit:
		p.failf("ended without an error while its host plays on")
	case err == nil && p.confirmed < host.confirmed-host.unsavedFrames():
		p.failf("ended without an error at frame %d, and its host confirmed %d", p.confirmed, host.confirmed)
	case errors.Is(err, rollback.ErrHostLost) && host.playing() && !p.gaps[host.slot.index].excused && !p.slot.kicked && !host.slot.moved:
		p.failf("gave up on a host that was not away for long: %v", err)
	}
}

// unsavedFrames is how many confirmed frames a sparse session may be unable to pass
// on, for want of a saved state to take a checksum from.
func (p *process[I]) unsavedFrames() rollback.Frame {
	if p.peer.Sparse {
		return rollback.Frame(p.peer.Window)
	}
	return 0
}
