package star

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// A player's pause, which the arbiter decides and writes in the log.

// delayed reports whether we see the log so late that the arbiter tells us of a pause by itself.
func (c *client) delayed() bool { return c.cfg.Local.Empty() && c.source.start.BroadcastDelay > 0 }

// readPause takes the newest pause in the log, and tells the game when it has got there.
func (c *client) readPause() {
	if c.source.log == nil {
		return
	}
	heldBack := 0
	if c.delayed() {
		heldBack = c.cfg.Frames(c.source.start.BroadcastDelay)
	} else if logged := &c.source.log.Tip.Pause; c.source.level() && logged.Number > 0 && *logged != *c.pause.State() {
		c.pause.Take(logged)
	}
	if c.source.hasState() && c.source.game.Fulfilled() {
		c.pause.Update(heldBack)
	}
}

// hearPause takes the pause of a match that we see late.
func (c *client) hearPause(body []byte) error {
	s, err := wire.ParsePause(body, c.cfg.Players)
	if err == nil && c.cfg.Local.Empty() {
		c.pause.Take(&s)
	}
	return err
}

// untilPause is the frames that may be played. A pause counts from when it is in the log that we hold.
func (c *client) untilPause() int {
	if c.source.log != nil && !c.delayed() {
		if logged := &c.source.log.Tip.Pause; logged.Holds() {
			return max(int(logged.Frame-c.driver.Current()), 0)
		}
	}
	return int(base.MaxFrame)
}

// tellOfSeat gives the game an event about the players of a seat.
func (p *players) tellOfSeat(seat base.Handle, e contract.Event) { p.tell(p.group(seat), e) }

// wishSent is the last that a player has sent, and the endpoint that it went on.
type wishSent struct {
	pause.Wish
	on *protocol.UdpProtocol
}

// Pause asks the arbiter to stop everyone at one frame.
func (p *Player) Pause() error { return p.pause.AskToPause(p.phase, p.pauseTerms()) }

// Resume asks it to end a pause.
func (p *Player) Resume() error { return p.pause.AskToResume(p.phase, p.pauseTerms()) }

func (p *Player) pauseTerms() pause.Terms {
	return pause.Terms{Rules: p.source.start.Pauses, FPS: p.cfg.FPS, Host: p.players.Host}
}

// sendWish says what the game has asked for, once on each link. A player who has guessed its way past
// the pause before it heard of it asks for that to be put off, since no frame is taken back.
func (p *Player) sendWish() {
	wish, s := p.pause.Wish(), p.pause.State()
	if s.Holds() && p.driver.Current() > s.Frame && !wish.Resume {
		wish = pause.Wish{Number: s.Number, Frame: p.driver.Current()}
	}
	if wish.Number == 0 || !p.source.level() || p.phase.Departing() {
		return
	}
	if wish.Number > s.Number {
		if _, err := p.pauseTerms().Next(s, p.cfg.Local, max(p.driver.Current(), s.Frame)); err != nil {
			p.pause.GiveUp()
			p.host.Fail(contract.AboutSettings, "the match is not paused: %v", err)
			p.wished = wishSent{}
			return
		}
	}
	if sent := (wishSent{wish, p.link.UdpProtocol}); sent != p.wished {
		p.wished = sent
		p.link.Say(wire.PauseWish(wish))
	}
}

// clockStands reports whether the arbiter has written every frame before a pause, and has stopped its clock.
func (p *Player) clockStands() bool {
	s := p.pause.State()
	return s.Holds() && p.source.log.Tip.Complete() >= s.Frame
}

// standBy is the tick of a player once that is so. It plays up to the pause, and gives no input.
func (p *Player) standBy() error {
	d := p.driver
	p.resuming = true
	if frames := min(d.UntilStop(), int(d.Arrived()+1-d.Current())); frames > 0 {
		p.play(p.pacer.share(p.clock.Now(), frames))
		return session.ErrCatchingUp
	}
	p.stats.CountRollback(d.StandBy())
	if !d.Stopped() {
		return session.ErrCatchingUp
	}
	if p.phase == session.Joining {
		p.start()
	}
	// A player who was absent is back with its next input, which need not wait for the game.
	tip := &p.source.log.Tip
	p.outbox.prune(tip)
	if absent := tip.Columns[p.cfg.Local.First()].Absent != base.Present; absent && p.phase == session.Playing && p.outbox.idle() {
		p.submit(d.Head())
	}
	return session.ErrMatchPaused
}
