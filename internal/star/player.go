package star

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// Player is a session that plays. It places each input at the frame that the arbiter's clock
// will show when it arrives, and plays it like a guess until the log has the last word.
type Player struct {
	*client
	readiness session.Readiness
	stats     session.Stats

	arbiterClock arbiterClock
	pacer        *pacer
	rate         session.LoopRate
	outbox       outbox
	donor        *session.Donor
	chat         *session.Chat
	// exit is nil until Leave.
	exit *session.Exit

	// tickedAt is when Advance last sent.
	tickedAt time.Duration
	// delayFilled is set once the frames before the first input have been submitted.
	delayFilled bool
	// resuming is set from a pause to the next frame, which waits for the arbiter's clock.
	resuming bool
	wished   wishSent
	// kicks is the players that we have asked to remove.
	kicks base.Set
	// last is zero until Leave. It has been sent on the endpoint declaredOn.
	last       wire.Last
	declaredOn *protocol.UdpProtocol
}

// NewPlayer returns a session at time zero, which dials the arbiter when polled.
func NewPlayer(cfg *contract.Config, star Config, host contract.Host, game contract.Game) *Player {
	c := newClient(cfg, star, host, game)
	return &Player{
		client: c, pacer: newPacer(cfg, star.FixedWindow), rate: session.NewLoopRate(&c.port.Local.Report, cfg.Tick()),
		outbox: newOutbox(cfg, c.link), donor: session.NewDonor(cfg, game, c.driver, c.clock, &c.phase),
		chat: session.NewChat(cfg.Local, c.host),
	}
}

// State returns the stage of the session.
func (p *Player) State() session.State {
	return p.pause.Shown(p.readiness.State(p.phase, p.source.hasState()))
}

// Handle takes one packet.
func (p *Player) Handle(packet []byte, from contract.Addr) {
	parsed := p.receive(packet, from)
	if parsed != nil && parsed.Has&wire.HasLog != 0 && p.source.started {
		p.arbiterClock.noteJumps(parsed.Log.Jumps)
		p.arbiterClock.hear(parsed.Log.Clock, p.clock.Arrival(protocol.Way{}))
		// The arbiter's clock stands still for a player who does not send.
		p.source.acksEveryTick = true
		if p.link.Running() && !p.outbox.open() && p.source.level() {
			p.outbox.resume(&p.source.log.Tip)
		}
	}
	p.players.reportSilence()
	if p.lost {
		p.giveUp()
	}
}

// hear takes one message. Its errors are as for blameIf.
func (p *Player) hear(m session.Message) error {
	switch m.Kind {
	case wire.MsgRequest:
		from, err := wire.ParseRequest(m.Body)
		if err == nil {
			p.link.Request(wire.ForRepair, from)
		}
		return err
	case wire.MsgEvidence:
		f, err := wire.ParseRequest(m.Body)
		if err == nil {
			p.verifier.sendEvidence(f)
		}
		return err
	case wire.MsgCatchUp:
		return p.players.hearCatchUp(m.Body)
	case wire.MsgStart:
		return p.hearStart(m.Body)
	}
	return p.client.hear(m)
}

func (p *Player) hearStart(body []byte) error {
	if err := p.client.hearStart(body); err != nil {
		return err
	}
	p.arbiterClock.restart()
	if !p.source.hasState() || p.source.start.Late && p.phase == session.Starting {
		p.phase.Join()
	}
	p.sendKicks(p.kicks)
	return nil
}

// serveSnapshots moves along the states that the arbiter has asked for.
func (p *Player) serveSnapshots() {
	encoded, err := p.donor.ServeRepair(p.link, p.verifier.doubt())
	// Without one that is saved in place, the arbiter gives the whole log.
	if err != nil && !p.cfg.InPlace {
		p.host.Fail(contract.AboutState, "cannot make a snapshot for %s: %v", p.link, err)
	}
	// Encoding and compressing are slow, so a poll does only one of them.
	if next, ok := p.link.Offered(); ok && (next.Packed || !encoded) {
		p.link.Pump()
	}
}

// Leave starts an orderly exit.
func (p *Player) Leave() {
	if p.phase == session.Ended || p.phase.Departing() {
		return
	}
	if p.phase.Started() && !p.repair.Active() {
		p.last = p.verifier.sums.Last()
	}
	p.exit = session.BeginExit(p.cfg, p.clock, &p.phase)
	// An input that was accepted goes now, without waiting for its time.
	if p.phase.Started() && !p.driver.Finished() && p.driver.Missing() != p.cfg.Local && p.source.hasState() {
		p.submit(p.driver.Head())
	}
	p.update()
}

func (p *Player) continueLeaving() {
	l := p.link
	p.declareLast()
	arbiter := session.Recipient{Link: l, Owed: p.said.owes() || l.Running() && (!l.Delivered() || p.owesWord())}
	done := p.exit.Step([]session.Recipient{arbiter}, func(int) { l.Close(p.clock.Now(), wire.Goodbye{Reason: base.Left}) })
	if done {
		p.End(nil)
	}
}
