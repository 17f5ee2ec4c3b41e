// Package star is the topology with an arbiter, as a session sees it: one link, on which
// local input goes up and the log comes down. The arbiter itself is in package server.
//
// A poll is Begin, Handle for each packet, then Poll or Advance.
package star

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
	"github.com/rollback/rollback/internal/tools/lag"
)

// Config is the settings that only a session with an arbiter has.
type Config struct {
	Arbiter contract.Addr
	// Tolerance is what we ask of it, or 0.
	Tolerance time.Duration
	// FixedWindow says that the game chose the prediction window.
	FixedWindow bool
}

var errArbiterLate = fmt.Errorf("%w: for the arbiter's next frame", base.ErrPredictionThreshold)

// client is what a player and a spectator share: the link, the log that comes down it, and
// the comparison of our states with the majority's.
type client struct {
	cfg   *contract.Config
	star  Config
	terms wire.Terms
	host  session.Host

	phase session.Phase
	// err is nil unless the session has Ended, and not in good order.
	err error

	clock  *session.Clock
	driver *driver.Driver
	port   *session.Port
	link   *session.Link
	meter  session.CatchUpMeter
	connection
	silence
	verdict
	said     chatSender
	heard    chatReader
	source   *source
	reader   *reader
	players  *players
	verifier *verifier
	repair   *desync.Repair
	ending   *session.Ending
	pause    *session.Pause
}

// newClient starts shaking hands with the arbiter.
func newClient(cfg *contract.Config, star Config, host contract.Host, game contract.Game) *client {
	cfg.WindowVaries = true
	c := &client{cfg: cfg, star: star, host: session.Host{Host: host}, clock: session.NewClock(cfg.Timeout), driver: driver.New(cfg, game)}
	c.port = session.NewPort(cfg, c.host, c.clock)
	c.port.Local.Links = 1
	settings := &c.port.Local.Settings
	settings.Arbitrated = true
	c.terms = wire.Terms{
		Players: cfg.Players, FPS: cfg.FPS, SumInterval: cfg.SumInterval,
		GameVersion: cfg.GameVersion, InputShape: settings.InputShape, ShapeHash: settings.ShapeHash, Constants: cfg.Constants,
		Zero: string(cfg.Zero), Variable: cfg.Format.Size == inputlog.Variable,
	}
	// To the game the link stands for all the others.
	others := base.SetBelow(cfg.Players).Minus(cfg.Local)
	c.link = new(c.port.NewLink(star.Arbiter, cmp.Or(others, cfg.Local).List()))
	c.link.Name = "the arbiter at " + string(star.Arbiter)

	c.players = newPlayers(cfg, c.host)
	c.source = &source{cfg: cfg, terms: &c.terms, host: c.host, game: game, driver: c.driver, link: c.link}
	c.repair = desync.NewRepair(cfg, c.host, game, c.driver, c.clock, &c.phase)
	c.verifier = newVerifier(cfg, c.players, game, c.driver, c.link, c.repair)
	c.reader = &reader{cfg: cfg, driver: c.driver, source: c.source, players: c.players, verifier: c.verifier, chat: &c.heard}
	c.pause = session.NewPause(cfg, c.driver, c.clock, c.players.tellOfSeat)
	c.ending = session.NewEnding(c.driver, c.clock)
	c.said = chatSender{link: c.link, count: wire.ChatCount{Stream: uint32(session.Derive(&cfg.Secret, "chat"))}}
	c.heard.players = c.players
	c.dial()
	return c
}

// Phase is the session's. Only the session changes it.
func (c *client) Phase() *session.Phase { return &c.phase }

// Driver is the session's frames. Only the session changes them.
func (c *client) Driver() *driver.Driver { return c.driver }

// Err is why the session ended, or nil.
func (c *client) Err() error { return c.err }

// Opening is how the session comes by the match's save or content.
func (c *client) Opening() *session.Opening { return &c.port.Opening }

// Awaited is a player that the next row waits for.
func (c *client) Awaited() base.Handle { return c.driver.Slowest() }

// Sample tells a timeline how our link stands. It has the place after the last player's.
func (c *client) Sample(r *lag.Recorder) {
	if c.link.Running() {
		r.SetLink(c.cfg.Players, c.link.Sample())
	}
}

func (c *client) start() {
	c.phase.Start()
	c.cfg.Lobby.Played(c.cfg.MatchID)
}

// End ends the session at once, with a best-effort goodbye.
func (c *client) End(err error) {
	if c.phase == session.Ended {
		return
	}
	reason := session.GoodbyeReason(c.phase, err)
	c.phase.End()
	c.err = session.Explain(err, c.cfg.Lobby, c.link.SendFailure())
	c.link.End(err, reason)
}

// endIf ends the session if there is an error.
func (c *client) endIf(err error) {
	if err != nil {
		c.End(err)
	}
}

// blameIf is endIf for an error in what the arbiter has sent. Unless that is a state which
// is of no use, the arbiter has broken the protocol.
func (c *client) blameIf(err error) {
	switch {
	case err == nil:
	case errors.Is(err, base.ErrSerialization):
		c.End(err)
	default:
		c.link.Blame(err)
		c.End(fmt.Errorf("%w: %s broke the protocol", base.ErrHostLost, c.link))
	}
}

// receive takes one packet, and returns it if it is the arbiter's and no hello.
func (c *client) receive(packet []byte, from contract.Addr) *wire.Packet {
	switch {
	case from != c.link.Addr:
		c.port.Drops.UnknownSender++
		return nil
	case wire.IsHello(packet):
		c.handleHello(packet)
		return nil
	}
	p, err := c.link.HandlePacket(packet, protocol.Way{})
	if p == nil {
		c.blameIf(err)
		return nil
	}
	if p.Has&wire.HasLog != 0 && c.source.started {
		c.endIf(c.port.Opening.Followed(c.link))
		c.blameIf(c.source.store(&p.Log))
	}
	if p.Has&wire.HasParity != 0 && c.source.started {
		c.source.pieces.AddParity(&p.Parity)
	}
	if p.Has&wire.HasLines != 0 {
		c.blameIf(p.Lines.Update(c.players.lines))
	}
	if news, ok := c.link.TakeNews(); ok && len(news) > 0 {
		c.blameIf(c.players.update(news))
	}
	if p.Has&wire.HasGoodbye != 0 {
		c.hearGoodbye(p.Goodbye)
	}
	return p
}

// listen gives hear each message that has come. Its errors are as for blameIf.
func (c *client) listen(hear func(session.Message) error) {
	if !c.link.Talking() {
		return
	}
	for m, err := range c.link.Messages(true) {
		if err == nil {
			err = hear(m)
		}
		c.blameIf(err)
	}
	if !c.heard.unsure.Empty() && c.source.level() {
		c.heard.giveUpOnAbsent(&c.source.log.Tip)
	}
	c.endIf(c.port.Opening.Work())
	if c.link.Running() {
		c.endIf(c.port.Opening.Talk(c.link, session.Arbiter))
	}
}

// hear takes a message that a player and a spectator treat alike.
func (c *client) hear(m session.Message) error {
	switch m.Kind {
	case wire.MsgRefusal:
		return c.hearRefusal(m.Body)
	case wire.MsgLedger:
		return c.source.hearLedger(m.Body)
	case wire.MsgStart:
		return c.hearStart(m.Body)
	case wire.MsgPause:
		return c.hearPause(m.Body)
	case wire.MsgTold:
		return c.hearTold(m.Body)
	case wire.MsgChat:
		return c.heard.hear(m.Body)
	case wire.MsgChatTaken:
		return c.said.hearTaken(m.Body)
	case wire.MsgChatFrom:
		return c.hearChatFrom(m.Body)
	case wire.MsgBuild:
		c.verifier.diagnosis.Build = wire.ParseBuild(m.Body)
	case wire.MsgSnapshot:
		if !c.source.hasState() {
			return c.source.takeSnapshot(&m.Snapshot)
		}
		c.verifier.takeSnapshot(&m.Snapshot)
	case wire.MsgNoSnapshot:
		if !c.source.hasState() {
			return c.source.rejectSnapshot(m.Cause)
		}
		c.repair.Miss(c.link, m.Cause)
	case wire.MsgOffer, wire.MsgFetch, wire.MsgPiece, wire.MsgProgress:
		return c.port.Opening.Hear(c.link, &m)
	case wire.MsgHandOver:
		return c.source.handOver(m.Body)
	}
	return nil
}

func (c *client) hearStart(body []byte) error {
	if err := c.source.hearStart(body, c.phase == session.Starting); err != nil {
		return err
	}
	start := &c.source.start
	if start.Late {
		c.endIf(c.port.Opening.Followed(c.link))
	}
	c.cfg.Timeout = start.Timeout
	c.cfg.Notify = start.Notify
	c.cfg.ReconnectWindow = start.ReconnectWindow
	c.verifier.attach(protocol.SumIndex(start.Votes))
	return nil
}

// hearChatFrom takes the first message of an arbiter that has admitted us, or its word that some texts are lost.
func (c *client) hearChatFrom(body []byte) error {
	epoch := c.port.Local.Settings.Epoch
	if !c.said.open {
		c.said.resume(c.cfg.Local, epoch)
	}
	return c.heard.hearFrom(body, epoch)
}

// prepare makes the requests that come before any frame, and returns nil if one may follow.
func (c *client) prepare() error {
	switch {
	case c.phase == session.Starting || c.phase.Departing():
		return c.phase.Wait()
	case c.source.load():
		c.verifier.restart()
	case !c.source.hasState():
	case c.driver.Mode() == driver.Replaying:
		c.driver.Replay()
	case c.repair.Load():
		c.verifier.mend()
	default:
		c.driver.SaveIfWanted()
		return nil
	}
	return session.ErrCatchingUp
}

// progress is the share that has come of the state which we wait for, and the share that
// has been played of the frames after it, for a session that is not catching up.
func (c *client) progress() (received, played float64) {
	if !c.phase.Started() {
		received, _ = c.link.Downloaded()
		return received, 0
	}
	return c.repair.Progress()
}

func (c *client) flush(tick bool) {
	if c.phase == session.Ended {
		c.link.Linger(tick)
	} else {
		c.link.Flush(c.clock.Now(), tick)
	}
}
