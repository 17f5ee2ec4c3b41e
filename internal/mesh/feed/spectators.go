package feed

import (
	"iter"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
)

// maxBarred bounds the removed spectators that are remembered.
const maxBarred = 64

// Invite starts shaking hands with the spectators that are known at the start.
func (f *Feed) Invite() {
	for _, c := range f.cfg.Spectators {
		f.links.Dial(c.Addr, links.Spectator, c.Handles, base.Set{})
	}
}

// Spectators yields the links to them, closed ones included.
func (f *Feed) Spectators() iter.Seq[*links.Link] {
	return func(yield func(*links.Link) bool) {
		for _, l := range f.links.All() {
			if l.Role == links.Spectator && !yield(l) {
				return
			}
		}
	}
}

// Spectator returns the link to the one with this handle, or nil.
func (f *Feed) Spectator(handle int) *links.Link {
	for l := range f.Spectators() {
		if slices.Contains(l.Handles, handle) {
			return l
		}
	}
	return nil
}

// isLate reports whether a spectator was unknown at the start.
func (f *Feed) isLate(l *links.Link) bool {
	return !slices.ContainsFunc(f.cfg.Spectators, func(c contract.SpectatorConfig) bool { return c.Handles[0] == l.Handles[0] })
}

// Welcome starts the feed of an invited spectator. If we joined late, it may
// have watched our earlier session, and waits for a snapshot.
func (f *Feed) Welcome(l *links.Link) {
	r := f.reader(l)
	r.invited = !f.links.Opening.ReadyFor(&l.Link)
	if r.invited {
		return
	}
	if f.driver.Original() && f.driver.Rows().First() == 0 {
		f.open(l, 0)
	} else {
		f.Restart(l)
	}
}

// Admit lets in a stranger who has met our challenge and wants to watch, or
// returns the refusal.
func (f *Feed) Admit(h *wire.Hello, from contract.Addr) (refusal wire.Status, admitted bool) {
	incumbent := f.links.At(from)
	var handles []int
	switch {
	case incumbent != nil && incumbent.Role != links.Spectator && !incumbent.Closed():
		return wire.StatusRunning, false
	case incumbent != nil && incumbent.Dropped == base.Kicked:
		return wire.StatusBarred, false
	case incumbent != nil && incumbent.Role == links.Spectator && (!incumbent.Closed() || !f.isLate(incumbent)):
		handles = incumbent.Handles
	case !f.makeRoom():
		return wire.StatusFull, false
	default:
		handle := f.cfg.Players
		for f.Spectator(handle) != nil {
			handle++
		}
		handles = []int{handle}
	}
	l := f.links.Accept(from, links.Spectator, handles, h, wire.StatusJoining)
	l.Tell(contract.Event{Kind: contract.Synchronized})
	f.Begin(l)
	return 0, true
}

// makeRoom reports whether one more late spectator fits, and forgets the oldest
// of too many that are gone.
func (f *Feed) makeRoom() bool {
	var watching int
	var gone []*links.Link
	for l := range f.Spectators() {
		switch {
		case !f.isLate(l):
		case l.Closed():
			gone = append(gone, l)
		default:
			watching++
		}
	}
	if len(gone) >= maxBarred {
		f.links.Remove(gone[0])
	}
	return watching < f.cfg.LateSpectators
}

// RestartSpectators starts every spectator afresh, in a session that has just joined.
func (f *Feed) RestartSpectators() {
	for l := range f.Spectators() {
		if l.Running() {
			f.Restart(l)
		}
	}
}

// Watch releases frames to the spectators, and drops those that cannot have them.
func (f *Feed) Watch() {
	f.shareTurns()
	for l := range f.Spectators() {
		switch {
		case l.Running():
			f.watchRunning(l)
		case l.Closed():
			if l.State() == protocol.Shutdown && f.isLate(l) && l.Dropped != base.Kicked {
				f.links.Remove(l)
			}
		case f.clock.Expired(f.cfg.SyncTimeout):
			f.host.Warn(contract.AboutHandshake, "giving up on a spectator: %s", l.Unanswered())
			f.Drop(l, wire.Goodbye{Reason: base.TimedOut})
		case f.driver.Rows().First() > 0 && f.cfg.LateSpectators == 0 && f.driver.Original():
			f.Drop(l, wire.Goodbye{Reason: base.TooFarBehind})
		}
	}
}

func (f *Feed) watchRunning(l *links.Link) {
	if f.reader(l).invited {
		f.Welcome(l)
	}
	if l.WatchSilence() >= f.cfg.Timeout+f.cfg.ReconnectWindow && f.clock.MayTimeOut() {
		f.Drop(l, wire.Goodbye{Reason: base.TimedOut})
	} else if !f.Retain(l, f.cfg.LateSpectators > 0) {
		f.Drop(l, wire.Goodbye{Reason: base.TooFarBehind})
	} else if stream := l.Stream(wire.SourceFeed); stream != nil {
		stream.Until = f.released()
		if f.phase.Departing() {
			stream.Window = protocol.MaxInFlight // there is no play left to disturb
		}
		// The frames from a snapshot's on will follow it, and need not come twice.
		if next, ok := l.Offered(); ok {
			stream.Until = min(stream.Until, next.Frame)
		}
	}
}

// SayGoodbye closes a spectator's link, with as many of its last frames as can be sent
// at once, and tells it where they end.
func (f *Feed) SayGoodbye(l *links.Link, goodbye wire.Goodbye) {
	if f.phase.Started() {
		goodbye.End = f.driver.Rows().Next()
	}
	if stream := l.Stream(wire.SourceFeed); stream != nil && l.Running() && goodbye.End > 0 {
		stream.Until = f.released()
		stream.Window = protocol.MaxInFlight
		l.SetTurn(protocol.Turn{})
		l.Flush(f.clock.Now(), true)
	}
	l.Close(f.clock.Now(), goodbye)
}

// Owes reports whether a spectator has yet to get a snapshot that it needs.
func (f *Feed) Owes(l *links.Link) bool {
	return f.phase.Started() && l.Requested() || l.Offers(wire.ForFollowing) || l.Offers(wire.ForReplaying) || l.Offers(wire.ForResuming)
}

// Drop closes a spectator's link, and tells the game.
func (f *Feed) Drop(l *links.Link, goodbye wire.Goodbye) {
	last := base.NullFrame
	if stream := l.Stream(wire.SourceFeed); stream != nil {
		last = stream.Acked.Frame - 1
	}
	l.Close(f.clock.Now(), goodbye)
	l.DropTransfers()
	l.Dropped = goodbye.Reason
	l.Tell(contract.Event{Kind: contract.Disconnected, Frame: last, Reason: goodbye.Reason})
}

// Await tells the spectators which seats the match is paused for.
func (f *Feed) Await(seats base.Set) {
	f.awaited = seats
	for l := range f.Spectators() {
		if l.Running() {
			f.announce(l)
		}
	}
}

// PassOn tells the spectators of a newcomer's progress, unless they are watching another moment, or not listening.
func (f *Feed) PassOn(report wire.CatchUp) {
	for l := range f.Spectators() {
		if l.Running() && !l.Interrupted() && f.cfg.BroadcastDelay == 0 {
			l.Say(report.Message())
		}
	}
}

func (f *Feed) announce(l *links.Link) {
	news := wire.SpectatorNews{Delay: f.cfg.Frames(f.cfg.BroadcastDelay)}
	// Behind a delay, the spectator is watching another moment.
	if news.Delay == 0 {
		news.Awaited = f.awaited
	}
	f.scratch = news.Append(f.scratch[:0])
	l.Announce(f.scratch)
}
