package mesh

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// A player's pause. Its maker chooses a frame that nobody can reach without more of its inputs, and
// gives those only once each peer has answered. Every player sends each change on every link, so
// whoever ends the pause first, by its game's call or its own timer, ends it for all.

// longestAnswer bounds the time that is allowed for the answers. If they take longer, the maker stalls.
const longestAnswer = 500 * time.Millisecond

var errPauseUnanswered = fmt.Errorf("%w: for the other players to hear of our pause", base.ErrPredictionThreshold)

// Pause asks everyone to stop at one frame.
func (p *Player) Pause() error { return p.grant(p.pause.AskToPause(p.phase, p.pauseTerms())) }

// Resume ends a pause.
func (p *Player) Resume() error { return p.grant(p.pause.AskToResume(p.phase, p.pauseTerms())) }

func (p *Player) grant(refusal error) error {
	if refusal == nil {
		p.serviceAt = session.AtOnce
	}
	return refusal
}

func (p *Player) pauseTerms() pause.Terms {
	return pause.Terms{Rules: p.cfg.Pauses, FPS: p.cfg.FPS, Host: p.cfg.Lobby.Host()}
}

// tellOfSeat gives the game an event about the players of a seat, which may be ours.
func (p *Player) tellOfSeat(handle base.Handle, e contract.Event) {
	settings := &p.links.Local.Settings
	seat := settings.SeatOf(handle)
	e.Handles = settings.Grouping()[seat].List()
	if l := p.members.Link(seat); l != nil {
		e.Addr = l.Addr
	}
	p.host.Event(e)
}

// servicePause ends the pause if it is due, does what the game has asked for, and tells the peers.
func (p *Player) servicePause() {
	if p.pause.State().Number == 0 && p.pause.Wish().Number == 0 {
		return
	}
	if p.game.Fulfilled() {
		p.pause.Update(0)
	}
	if why := p.pauseEnd(); why != pause.NotEnded {
		p.takePause(p.pause.State().Ended(why, 0))
	}
	if p.pause.Wish().Resume {
		p.takePause(p.pause.State().Ended(pause.Resumed, p.cfg.Local.First()))
	}
	if p.pause.Wish().Number > 0 && (p.phase == session.Playing || p.phase == session.Paused) {
		p.makePause()
	}
	p.sharePause()
}

// pauseEnd says why the pause must end now, if it must. A newcomer leaves that to the members.
func (p *Player) pauseEnd() pause.End {
	s := p.pause.State()
	switch {
	case !s.Holds() || !p.phase.Started():
		return pause.NotEnded
	case p.driver.Finished():
		return pause.Deserted
	case p.pause.Remaining() == 0:
		return pause.Expired
	}
	// One that is lost before its pause stands may not have told everyone.
	lost, awaited := p.members.Lost(p.links.Local.Settings.SeatOf(s.By))
	if lost && (!awaited || !p.pause.Stands()) {
		return pause.Deserted
	}
	return pause.NotEnded
}

func (p *Player) makePause() {
	lead := 1
	for _, l := range p.links.All() {
		if l.Role != links.Spectator && l.Running() {
			answer := min(l.RTT.Mean+2*l.RTT.Jitter+2*p.links.Local.Tick, longestAnswer)
			lead = max(lead, reachOf(l)+p.cfg.Frames(answer))
		}
	}
	next, err := p.pauseTerms().Next(p.pause.State(), p.cfg.Local, p.nextInput()+base.Frame(lead))
	if err != nil {
		p.pause.GiveUp()
		p.host.Fail(contract.AboutSettings, "the match is not paused: %v", err)
		return
	}
	p.takePause(next)
}

// nextInput is the first frame that none of our inputs is for, once the current frame has its own.
func (p *Player) nextInput() base.Frame {
	next := p.driver.LocalEnd()
	for handle := range p.cfg.Local.All() {
		next = max(next, p.driver.Current()+base.Frame(p.driver.Delay(handle))+1)
	}
	return next
}

// reachOf is how far past the last of our inputs a peer may play, and at least that input's own frame.
func reachOf(l *links.Link) int { return max(l.Peer.Window, 1) + 1 }

func (p *Player) takePause(next pause.State) {
	p.pause.Take(&next)
	p.pauseVersion++
	p.serviceAt = session.AtOnce
}

// forgetPause is for a session that turns out to have played a match which should not have started.
func (p *Player) forgetPause() {
	if p.pause.State().Number > 0 {
		p.pause.GiveUp()
		p.takePause(pause.State{})
	}
}

func (p *Player) sharePause() {
	for _, l := range p.links.All() {
		if l.Running() && l.PauseSaid != p.pauseVersion {
			l.PauseSaid = p.pauseVersion
			s := *p.pause.State()
			s.Remaining = p.pause.Remaining()
			l.Say(wire.Pause(&s))
		}
	}
}

// hearPause takes a player's word. An error means that it broke the protocol.
func (p *Player) hearPause(l *links.Link, body []byte) error {
	theirs, err := wire.ParsePause(body, p.cfg.Players)
	if err != nil {
		return err
	}
	l.PauseHeard = links.PauseMark{Number: theirs.Number, Frame: theirs.Frame}
	ours := p.pause.State()
	switch {
	case !theirs.Supersedes(ours):
	case !theirs.Holds() && theirs.Number == ours.Number:
		if theirs.End == pause.Refused && p.cfg.Local.Has(ours.By) {
			p.host.Fail(contract.AboutSettings, "the match is not paused: the rules of player %d do not allow it", theirs.EndedBy)
		}
		p.takePause(ours.Ended(theirs.End, theirs.EndedBy))
	case !theirs.Holds() || p.phase == session.Joining:
		p.takePause(theirs)
	case l.Role == links.Member && theirs.By == l.Seat(): // its maker tells everyone itself
		p.judgePause(&theirs, p.links.Local.Settings.Grouping()[l.Seat()])
	}
	return nil
}

// judgePause takes a new pause by our own rules, and our own count of the earlier ones.
func (p *Player) judgePause(theirs *pause.State, handles base.Set) {
	terms, ours := p.pauseTerms(), p.pause.State()
	next := ours.Rival(theirs.By, theirs.Frame)
	err := terms.Allows(&next, handles)
	if theirs.Number > ours.Number {
		next, err = terms.Next(ours, handles, theirs.Frame)
	}
	if err != nil {
		next = ours.Rival(theirs.By, theirs.Frame)
		next = next.Ended(pause.Refused, p.cfg.Local.First())
	} else {
		next.Remaining = min(theirs.Remaining, terms.Limit())
	}
	next.Number = theirs.Number
	p.takePause(next)
}

// standBy is a tick at the pause's frame. It plays only what was guessed wrong.
func (p *Player) standBy() error {
	p.pacer.Hold()
	p.stats.CountRollback(p.driver.StandBy())
	if p.driver.Arrived()+1 < p.driver.Current() && p.phase == session.Playing {
		p.noteStall(p.members.Awaits)
	} else {
		p.endStall()
	}
	return session.ErrMatchPaused
}

// unaware is the seats that have not heard of a pause of ours, and that our next input could take past it.
func (p *Player) unaware() (seats base.Set) {
	s := p.pause.State()
	if !s.Holds() || !p.cfg.Local.Has(s.By) {
		return seats
	}
	for _, l := range p.links.All() {
		// A candidate may be seated at any time, unless it has fallen silent.
		counts := l.Role == links.Member || l.Role == links.Candidate && p.clock.Now()-l.LastHeard() < p.cfg.Notify
		knows := l.PauseHeard.Number == s.Number && l.PauseHeard.Frame <= s.Frame
		if counts && l.Running() && !knows && p.nextInput()+base.Frame(reachOf(l)) > s.Frame {
			seats = seats.With(l.Seat())
		}
	}
	return seats
}

// hearPause takes a player's word. An error means that it broke the protocol.
func (s *Spectator) hearPause(body []byte) error {
	theirs, err := wire.ParsePause(body, s.cfg.Players)
	if err == nil && theirs.Supersedes(s.pause.State()) {
		s.pause.Take(&theirs)
	}
	return err
}
