package session

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/feed"
	"github.com/rollback/rollback/internal/peer/pacer"
)

// How a player's tick goes when an arbiter keeps the time.

var (
	errAheadOfClock = fmt.Errorf("%w: one tick, for the arbiter's clock", base.ErrPredictionThreshold)
	errArbiterLate  = fmt.Errorf("%w: for the arbiter's next frame", base.ErrPredictionThreshold)
)

// clocked is what an arbitrated session has besides.
type clocked struct {
	peer.Authority
	metronome *pacer.Metronome
	// led is set once the frames before the first input have been submitted.
	led bool
	// unsaved is the frame before which a spectator's game may have skipped a save, or 0.
	unsaved base.Frame
}

// NewArbitrated is NewPlayer for a topology with an arbiter.
func NewArbitrated[T peer.Authority](cfg contract.Config, host contract.Host, game contract.Game, connect func(peer.Parts) T) *Player {
	var authority peer.Authority
	s := NewPlayer(cfg, host, game, func(parts peer.Parts, _ *feed.Feed) peer.Authority {
		authority = connect(parts)
		return authority
	})
	s.clocked = &clocked{Authority: authority, metronome: pacer.NewMetronome(s.Config)}
	s.held = true
	return s
}

// follow takes the arbiter's cells, and starts a new match when its clock says so.
func (s *Player) follow() {
	c := s.clocked
	s.apply(c.Read())
	due, known := c.Due()
	if *s.Phase != peer.Starting || !known {
		return
	}
	if !c.led {
		c.led = true
		s.fit()
		if last := base.Frame(c.metronome.Delay() - 1); last >= s.Timeline.Head() {
			c.Submit(last, s.Timeline.Place(last))
		}
	}
	if due >= float64(s.Timeline.Head())-0.5 {
		s.start()
	}
}

// fit keeps the delay and the window right for the link.
func (s *Player) fit() {
	c, local := s.clocked, s.Config.Local
	if l := c.Arbiter(); l.Running() {
		c.metronome.Fit(s.Clock.Now(), &l.RTT, c.Tolerance())
	}
	s.Timeline.SetWindow(c.metronome.Window())
	if delay := c.metronome.Delay(); delay != s.Timeline.Delay(local.First()) {
		s.Timeline.SetDelay(local, delay)
		s.Host.Event(contract.Event{Kind: contract.DelayChanged, Handles: local.List(), Count: delay})
	}
}

// prepare makes the requests that come before any frame, and returns nil if one may follow.
func (s *Player) prepare() error {
	switch c := s.clocked; {
	case *s.Phase == peer.Starting || s.Phase.Departing():
		s.held = true
		return holds[*s.Phase]
	case c.Load():
		s.verifier.Restart()
	case c.HasState() && !s.mend():
		s.Timeline.SaveIfWanted()
		return nil
	}
	return errCatchingUp
}

func (s *Player) advanceClocked() error {
	c, t := s.clocked, s.Timeline
	s.pacer.Begin(s.Clock.Now()-s.tickedAt, 0, 0)
	if err := s.prepare(); err != nil {
		return err
	}
	unready := s.checkInput()
	if unready != nil && unready != errCatchingUp && unready != errJustResumed { //nolint:errorlint // They are these very values.
		return unready
	}
	due, known := c.Due()
	if !known {
		s.stride(c.metronome.Share(s.Clock.Now(), int(t.Arrived()+1-t.Current())))
		return errCatchingUp
	}
	s.fit()
	standing := pacer.Standing{Due: due, Current: t.Current(), Head: t.Head(), Arrived: t.Arrived(), Ready: unready == nil && c.Takes()}
	plan := c.metronome.Plan(s.Clock.Now(), standing)
	if plan.Place != base.NullFrame {
		c.Submit(plan.Place, t.Place(plan.Place))
	}
	s.stride(plan.Frames)
	switch {
	case *s.Phase == peer.Joining && plan.Level:
		s.start()
	case plan.Frames > 0:
	case unready != nil:
		return unready
	case plan.Stalled:
		s.Stats.Stalls++
		return errArbiterLate
	default:
		s.Stats.Skips++
		return errAheadOfClock
	}
	return unready
}

// submitHeld sends the input that a leaver has had accepted, without waiting for its time.
func (s *Player) submitHeld() {
	if t := s.Timeline; t.Missing() != s.Config.Local && s.clocked.HasState() {
		head := t.Head()
		s.clocked.Submit(head, t.Place(head))
	}
}

func (s *Player) stride(frames int) {
	if frames <= 0 {
		return
	}
	if depth := s.Timeline.Stride(frames); depth > 0 {
		s.Stats.rolledBack(depth)
	}
}

// hearArbiter routes the messages that only an arbiter sends, and reports whether this was one.
func (s *Player) hearArbiter(l *peer.Link, m peer.Message) (bool, error) {
	state := m.Kind == wire.MsgSnapshot || m.Kind == wire.MsgNoSnapshot
	switch {
	case m.Kind == wire.MsgEvidence:
		f, err := wire.ParseRequest(m.Body)
		if err == nil {
			s.verifier.Testify(l, f)
		}
		return true, err
	case m.Kind == wire.MsgText, state && !s.clocked.HasState():
		s.apply(s.topology.Hear(l, m))
		return true, nil
	}
	return false, nil
}

// Line is how the arbiter says that a player is doing, and whether that player is present.
func (s *Player) Line(handle base.Seat) (line wire.Line, present bool) { return s.clocked.Line(handle) }

// lineStats is the condition of our link, with the figures of one player's.
func (s *Player) lineStats(handle int) (LinkStats, error) {
	if handle < 0 || handle >= s.Config.Players {
		return LinkStats{}, fmt.Errorf("%w: %d is not a player (0 to %d)", base.ErrInvalidPlayerHandle, handle, s.Config.Players-1)
	}
	c, local := s.clocked, s.Config.Local.Has(base.Seat(handle))
	stats, err := s.linkStats(c.Arbiter(), c.metronome.FramesAhead())
	line, present := c.Line(base.Seat(handle))
	switch {
	case err != nil:
		return stats, err
	case !present && !local:
		return LinkStats{}, fmt.Errorf("%w: nobody plays handle %d just now", base.ErrNotSynchronized, handle)
	case !local:
		stats.Ping = line.Ping
	}
	stats.Filled = line.Filled
	stats.RemoteFPS = pacer.FPS(s.Config.FPS, line.Shortfall)
	return stats, nil
}
