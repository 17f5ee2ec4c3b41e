package client

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/direct"
	"github.com/rollback/rollback/socket"
)

const (
	checksumInterval = 30
	maxLockstepDelay = 20
)

func (c *Client) startSession() error {
	builder, err := relay.NewSessionBuilder[rules.Input, rules.World](c.link)
	if room, _ := c.link.Room(); room.MatchID != c.room.MatchID {
		return nil // the room has moved on since its last events
	} else if err != nil {
		return err
	}
	t, err := termsOf(c.room.Settings)
	if err != nil {
		return err
	}
	c.bout, c.cues = bout{terms: t, id: c.room.MatchID}, effects.Queue[rules.Cue]{Same: rules.SameCue}
	c.motion = motion{off: c.motion.off}
	c.bout.meet(c.room)
	c.hud.stats, c.hud.left = rollback.Stats{}, ""
	c.hud.lines, c.hud.late = [rules.MaxPlayers]lateness{}, ""
	builder.WithFPS(rules.FPS).WithDesyncDetection(checksumInterval).WithDesyncDiagnosis(true)
	builder.WithRecorder(c.startRecording())

	if err := c.openSocket(); err != nil {
		return err
	}
	c.world = rules.New(c.room.Players, c.room.Seed, t.length)
	c.world.Cues = &c.cues

	if c.room.Self.IsSpectator() {
		c.following = c.room.Host
		c.watcher, err = builder.StartSpectatorSession(c.following.Addr(), c.impaired)
		if err == nil {
			c.session = c.watcher
		}
		return err
	}
	if c.room.Netcode == relay.Lockstep {
		// Lockstep runs at full speed only with a delay that covers the trip.
		builder.WithInputDelay(3).WithAutoInputDelay(2, maxLockstepDelay, 0)
	}
	c.player, err = builder.StartP2PSession(c.impaired)
	if err == nil {
		c.session = c.player
	}
	return err
}

// openSocket stacks the session's socket. The lag goes round the relay client,
// not under it, so it works on any transport.
func (c *Client) openSocket() (err error) {
	if c.impaired != nil {
		return nil // it serves every match
	}
	var sock socket.NonBlockingSocket = c.link
	if c.cfg.Direct != nil && !c.room.Self.IsSpectator() {
		c.direct, err = direct.Wrap(c.link, *c.cfg.Direct)
		if err != nil {
			return err
		}
		sock = c.direct
	}
	conditions, _ := c.cfg.Lag.conditions()
	c.impaired, err = socket.Impair(line{sock, c, c.now()}, conditions, c.room.Seed+uint64(c.room.Self))
	return err
}

// dropSession ends the session. If its match goes on, the next tick starts another:
// a spectator's with whoever is the host by then, and a player's as a rejoin.
func (c *Client) dropSession() {
	c.mishap(c.session.Close())
	c.closeRecording()
	c.session, c.player, c.watcher, c.resumed, c.hud.awaited = nil, nil, nil, true, nil
}

func (c *Client) tickMatch() {
	err := rollback.Tick(c.session, &c.world, c.input, c.step)
	c.changes = c.cues.Update(c.session)
	c.motion.commit()
	dropped := false
	for _, event := range c.session.Events() {
		c.onSessionEvent(event)
		dropped = dropped || c.wasDropped(event)
	}
	c.measure()
	switch {
	case c.done:
	case dropped:
		c.note("the others went on without you, so you are rejoining")
		c.dropSession()
	case c.session.CurrentState() == rollback.StateEnded:
		c.sessionEnded()
	case err != nil:
		c.finish(err)
	case c.bout.decided != 0 && c.checkedFrame() >= c.bout.decided+applause:
		c.endMatch()
	case c.leaving || c.target == 0 || c.checkedFrame() < c.target:
	case c.result.Frame == c.target:
		c.verified = true
		c.Quit()
	case c.world.Frame > c.target:
		c.finish(fmt.Errorf("frame %d was not played here: the match had passed it", c.target))
	}
}

// wasDropped reports whether we must rejoin, as after a long time in a hidden tab.
func (c *Client) wasDropped(event rollback.Event) bool {
	e, ok := event.(rollback.DisconnectedEvent)
	return ok && e.Reason == rollback.DisconnectDroppedUs && c.player != nil && !c.leaving && !c.bout.over
}

func (c *Client) input(handle rollback.PlayerHandle) rules.Input {
	return c.cfg.Pilot(&c.world, int(handle))
}

// step notes the target's checksum each time that it is simulated. The last
// time is with the final inputs.
func (c *Client) step(w *rules.World, r rollback.Request[rules.Input, rules.World]) {
	w.Step(r)
	c.motion.step(w, r.Frame)
	c.bout.watchRounds(w)
	if w.Frame == c.target {
		c.takeResult()
	}
}

func (c *Client) takeResult() {
	sum, err := rollback.Checksum(&c.world)
	c.mishap(err)
	c.result = Result{c.world.Frame, sum}
}

// checkedFrame is the last frame whose state is known to be the others' too.
func (c *Client) checkedFrame() rollback.Frame {
	switch {
	case c.player != nil:
		// With no peer every confirmed frame counts, but a spectator needs a compared one.
		verified := c.player.LastVerifiedFrame()
		return verified - verified%checksumInterval
	case c.watcher == nil:
		// A replay reports only mismatches, so allow time for one.
		return c.session.ConfirmedFrame() - 4*checksumInterval
	case c.watcher.SyncHealth().Status == rollback.SyncInSync:
		return c.watcher.SyncHealth().Frame
	}
	return rollback.NullFrame
}

func (c *Client) sessionEnded() {
	err := c.session.Err()
	if errors.Is(err, rollback.ErrSocket) && c.link.Err() != nil {
		err = c.link.Err() // the cause, whatever the sockets in between have made of it
	}
	switch {
	case c.player != nil && c.verified:
		c.finish(nil) // whatever came after that does not matter
	case c.bout.over:
		c.returnToLobby()
	case c.player != nil && errors.Is(err, rollback.ErrMatchGone):
		c.note("nobody was left to go on with the match")
		c.bout.over, c.hud.outcome = true, ""
		c.returnToLobby()
	case c.watcher != nil && c.bout.decided != 0:
		c.endMatch()
	case c.player == nil && c.link != nil && errors.Is(err, rollback.ErrHostLost):
		c.dropSession() // our host is lost, and the match may go on
	case c.player != nil || err != nil:
		c.finish(err)
	case c.watcher != nil && c.watcher.SyncHealth().Status == rollback.SyncDesynced:
		c.finish(fmt.Errorf("%w: our state is not the host's", rollback.ErrMismatchedChecksum))
	case c.target > 0 && c.result.Frame == c.target && (c.watcher == nil || c.checkedFrame() >= c.target):
		c.verified = true
		c.finish(nil)
	case c.link != nil:
		c.dropSession()
	case c.target == 0:
		c.takeResult()
		c.verified = true
		c.finish(nil)
	default:
		c.finish(c.shortfall())
	}
}

// shortfall is the error, if any, of a match that ended before the target.
func (c *Client) shortfall() error {
	if c.cfg.Frames == 0 {
		return nil
	}
	return fmt.Errorf("frame %d was not verified here: the match ended at frame %d", c.target, c.world.Frame)
}

func (c *Client) onSessionEvent(event rollback.Event) {
	switch e := event.(type) {
	case rollback.PausedEvent:
		if len(c.hud.awaited) == 0 {
			c.note("paused: waiting for %s", c.names(e.Handles))
		}
		c.hud.await(e.Handles, c.now().Add(e.Remaining))
	case rollback.ResumedEvent:
		c.hud.awaited = nil
		c.note("resumed")
	case rollback.StalledEvent:
		c.bout.noteStall(e.Handles, c.names(e.Handles)+" is holding the match up")
	case rollback.StallEndedEvent:
		c.bout.noteStall(e.Handles, "")
	case rollback.JoinedEvent:
		c.joined(e)
	case rollback.DisconnectedEvent:
		if len(e.Handles) > 0 && e.Handles[0].IsValidPlayerFor(c.session.NumPlayers()) && !c.world.Over() {
			c.lost(e)
		}
	case rollback.SnapshotLoadedEvent:
		if err := c.world.Check(c.session.NumPlayers()); err != nil {
			c.finish(errors.Join(rollback.ErrSerialization, err))
			c.world = rules.New(c.session.NumPlayers(), 0, 0)
		}
		c.result = Result{}
		c.motion = motion{off: c.motion.off}
	case rollback.DesyncDetectedEvent:
		c.show("the games disagree, and are being put right")
		c.log(e.String())
	case rollback.DesyncDiagnosedEvent, rollback.DesyncResolvedEvent:
		c.log(e.String())
	}
}

func (c *Client) joined(e rollback.JoinedEvent) {
	for _, handle := range e.Handles {
		verb := "joins"
		if slices.ContainsFunc(c.room.Lineup, func(m relay.Member) bool { return int(m.Seat) == int(handle) }) || c.bout.gone[handle] != "" {
			verb = "is back"
		}
		c.bout.gone[handle], c.hud.lines[handle] = "", lateness{}
		c.show(c.nameAt(int(handle)) + " " + verb)
		c.log(fmt.Sprintf("%s %s at frame %d", c.nameAt(int(handle)), verb, e.Frame))
	}
}

func (c *Client) lost(e rollback.DisconnectedEvent) {
	if c.bout.over || c.bout.decided != 0 {
		return // all are leaving
	}
	for _, handle := range e.Handles {
		_, inRoom := c.room.Member(relay.Seat(handle))
		c.bout.gone[handle] = farewell(c.nameAt(int(handle)), e.Reason, inRoom)
		c.note("%s", c.bout.gone[handle])
	}
}

func (c *Client) startRecording() *rollback.Recorder {
	if c.cfg.Record == nil {
		return nil
	}
	w, err := c.cfg.Record(c.resumed)
	if err != nil {
		c.mishap(fmt.Errorf("not recording: %w", err))
		return nil
	}
	c.recorder, c.recording = rollback.NewRecorder(w, rollback.RecorderOptions{}), w
	return c.recorder
}

func (c *Client) closeRecording() {
	if c.recorder != nil {
		c.mishap(errors.Join(c.recorder.Close(), c.recording.Close()))
		c.recorder = nil
	}
}
