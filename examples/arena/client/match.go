package client

import (
	"errors"
	"fmt"

	"github.com/rollback/rollback"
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
	c.room, _ = c.link.Room()
	builder, err := relay.NewSessionBuilder[rules.Input, rules.World](c.link)
	if err != nil {
		return err
	}
	builder.WithFPS(rules.FPS).WithDesyncDetection(checksumInterval).WithDesyncDiagnosis(true)
	builder.WithRecorder(c.startRecording())

	if err := c.openSocket(); err != nil {
		return err
	}
	length, _ := matchLength(c.room.Settings) // entered has checked it
	c.world = rules.New(c.room.Players, c.room.Seed, length)
	c.world.Cues = &c.cues

	if c.room.Self.IsSpectator() {
		c.following = c.room.Host
		if c.watcher, err = builder.StartSpectatorSession(c.following.Addr(), c.impaired); err == nil {
			c.session = c.watcher
		}
		return err
	}
	if c.room.Netcode == relay.Lockstep {
		// Lockstep runs at full speed only with a delay that covers the trip.
		builder.WithInputDelay(3).WithAutoInputDelay(2, maxLockstepDelay, 0)
	}
	if c.player, err = builder.StartP2PSession(c.impaired); err == nil {
		c.session = c.player
	}
	return err
}

// openSocket stacks the session's socket. The lag goes round the relay client,
// not under it, so it works on any transport.
func (c *Client) openSocket() (err error) {
	var sock socket.NonBlockingSocket = c.link
	if c.cfg.Direct != nil && !c.room.Self.IsSpectator() {
		if c.direct, err = direct.Wrap(c.link, *c.cfg.Direct); err != nil {
			return err
		}
		sock = c.direct
	}
	conditions, _ := c.cfg.Lag.conditions()
	c.impaired, err = socket.Impair(sock, conditions, c.room.Seed+uint64(c.room.Self))
	return err
}

// dropSession ends a spectator's session. The next tick starts another, with
// whoever is the host by then.
func (c *Client) dropSession() {
	c.mishap(c.session.Close())
	c.closeRecording()
	c.session, c.watcher, c.resumed, c.hud.awaited = nil, nil, true, nil
}

func (c *Client) tickMatch() {
	err := rollback.Tick(c.session, &c.world, c.input, c.step)
	c.changes = c.cues.Update(c.session)
	for _, event := range c.session.Events() {
		c.onSessionEvent(event)
	}
	c.measure()
	switch {
	case c.done:
	case c.session.CurrentState() == rollback.StateEnded:
		c.sessionEnded()
	case err != nil:
		c.finish(err)
	case c.leaving || c.target == 0 || c.checkedFrame() < c.target:
	case c.result.Frame == c.target:
		c.verified = true
		c.Quit()
	case c.world.Frame > c.target:
		c.finish(fmt.Errorf("frame %d was not played here: the match had passed it", c.target))
	}
}

func (c *Client) input(handle rollback.PlayerHandle) rules.Input {
	return c.cfg.Pilot(&c.world, int(handle))
}

// step notes the target's checksum each time that it is simulated. The last
// time is with the final inputs.
func (c *Client) step(w *rules.World, r rollback.Request[rules.Input, rules.World]) {
	if w.Step(r); w.Frame == c.target {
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
	case rollback.JoinedEvent:
		c.note("%s is back at frame %d", c.names(e.Handles), e.Frame)
	case rollback.DisconnectedEvent:
		if len(e.Handles) > 0 && e.Handles[0].IsValidPlayerFor(c.session.NumPlayers()) && !c.world.Over() {
			c.note("%s disconnected (%v)", c.names(e.Handles), e.Reason)
		}
	case rollback.SnapshotLoadedEvent:
		if err := c.world.Check(c.session.NumPlayers()); err != nil {
			c.finish(errors.Join(rollback.ErrSerialization, err))
			c.world = rules.New(c.session.NumPlayers(), 0, 0)
		}
		c.result = Result{}
	case rollback.DesyncDetectedEvent, rollback.DesyncDiagnosedEvent, rollback.DesyncResolvedEvent:
		c.note("%v", e)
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
