package mesh

import (
	"cmp"
	"errors"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// How a player's session ends: at once, or in good order.

// End ends the session at once, with a best-effort goodbye.
func (p *Player) End(err error) { p.end(err, base.Left) }

func (p *Player) end(err error, reason base.Reason) {
	if p.phase == session.Ended {
		return
	}
	err = p.lastWord(cmp.Or(p.failure, err))
	if reason == base.Left {
		reason = session.GoodbyeReason(p.phase, err)
	}
	for _, l := range p.links.All() {
		watches := l.Role == links.Spectator
		if l.Running() || watches && !errors.Is(err, base.ErrIncompatiblePeer) {
			p.sayGoodbye(l, reason)
		}
	}
	p.phase.End()
	p.err = p.links.End(err, reason)
}

func (p *Player) sayGoodbye(l *links.Link, reason base.Reason) {
	goodbye := wire.Goodbye{Reason: reason, Result: p.Result()}
	if l.Role == links.Spectator {
		p.feed.SayGoodbye(l, goodbye)
	} else {
		l.Close(p.clock.Now(), goodbye)
	}
}

// Leave starts an orderly exit.
func (p *Player) Leave() {
	p.update() // so that our last checksum is of the newest frame
	p.beginExit()
	p.update()
}

// fail is Leave for a session that is to end with an error. The others get the checksums that tell them why.
func (p *Player) fail(cause error) {
	if !p.phase.Departing() {
		p.failure = cause
		p.beginExit()
	}
}

func (p *Player) beginExit() {
	if p.phase == session.Ended || p.phase.Departing() {
		return
	}
	p.exit = session.BeginExit(p.cfg, p.clock, &p.phase)
	p.serviceAt = session.AtOnce
	if !p.phase.Started() {
		return
	}
	_, _, notices := p.members.Publish()
	p.apply(notices)
	if last := p.verifier.Last(); last != (wire.Last{}) {
		p.members.DeclareLast(last)
	}
}

func (p *Player) continueLeaving() {
	p.serviceAt = session.AtOnce
	all := p.links.All()
	peers := make([]session.Recipient, len(all))
	for i, l := range all {
		peers[i] = session.Recipient{Link: &l.Link, Owed: p.owes(l), Watches: l.Role == links.Spectator}
	}
	done := p.exit.Step(peers, func(i int) {
		if peers[i].Watches && peers[i].Owed {
			// It must not take the frames that it has for the whole match.
			p.sayGoodbye(all[i], base.TimedOut)
		} else {
			p.sayGoodbye(all[i], base.Left)
		}
	})
	if done {
		p.End(nil)
	}
}

// owes reports whether a peer has yet to get something that it needs of us.
func (p *Player) owes(l *links.Link) bool {
	switch {
	case !l.Running():
		return false
	case !l.Delivered() || l.OwesText():
		return true
	case l.Role == links.Spectator:
		return p.feed.Owes(l)
	case p.failure == nil && !p.driver.Finished():
		return false
	}
	// The evidence of a desync, or a latecomer's result.
	return p.verifier.Diagnosing(&l.Link) || l.Talking() && l.Channel().Queued() > 0
}
