// Package session runs one peer's side of a match, as a player or a spectator. It
// owns the phase and the links, and calls the other machines in one visible order.
// The public sessions are thin over it.
//
// A poll is Begin, Handle for each packet, then Poll or Advance.
package session

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/pacer"
)

// State is the stage of a session as the game sees it, in the order of the public ones.
type State uint8

// The states.
const (
	StateSynchronizing State = iota
	StateRunning
	StatePaused
	StateEnded
)

// The errors that mean "not yet" are made once, since they come every frame.
var (
	errShakingHands = fmt.Errorf("%w: the handshake with the other players is not finished", base.ErrNotSynchronized)
	errCatchingUp   = fmt.Errorf("%w: catching up with the match", base.ErrNotSynchronized)
	errJustResumed  = fmt.Errorf("%w: play starts with the next tick's input", base.ErrPredictionThreshold)
	errPaused       = fmt.Errorf("%w: the match is paused until a peer returns", base.ErrPredictionThreshold)
	errLeaving      = fmt.Errorf("%w: leaving; keep polling until the session has ended", base.ErrPredictionThreshold)
	errPacing       = fmt.Errorf("%w: one tick, to let a slower peer catch up", base.ErrPredictionThreshold)
	errLengthening  = fmt.Errorf("%w: one tick, to raise the input delay", base.ErrPredictionThreshold)
	errHostLate     = fmt.Errorf("%w: for the host's next frame", base.ErrPredictionThreshold)

	errLate     = perPlayer("%w: for the input of player %d")
	errHasInput = perPlayer("%w: player %d already has an input for this frame")
)

func perPlayer(format string) (errs [base.MaxPlayers]error) {
	for handle := range errs {
		errs[handle] = fmt.Errorf(format, base.ErrPredictionThreshold, handle)
	}
	return errs
}

// common is what players and spectators share.
type common struct {
	peer.Parts
	// err is nil unless the session has Ended, and not in good order.
	err error
}

// Begin starts a poll. The time never decreases.
func (c *common) Begin(now time.Duration) { c.Clock.Begin(now) }

// Current is the frame that the next new advance starts from.
func (c *common) Current() base.Frame { return c.Timeline.Current() }

// Confirmed is the last frame whose result never changes.
func (c *common) Confirmed() base.Frame { return c.Timeline.Confirmed() }

// Ended reports whether the session is over.
func (c *common) Ended() bool { return *c.Phase == peer.Ended }

// Err is why the session ended, or nil.
func (c *common) Err() error { return c.err }

// end closes the links with a farewell that gives reason.
func (c *common) end(err error, reason base.Reason) {
	if c.Ended() {
		return
	}
	c.Phase.End()
	c.err = c.explain(err)
	c.Links.Close(err, reason)
}

// explain adds to an error that blames a silent peer what is wrong at our own end.
func (c *common) explain(err error) error {
	for _, silence := range [...]error{base.ErrSyncTimeout, base.ErrReconnectTimeout, base.ErrHostLost, base.ErrMatchGone} {
		if !errors.Is(err, silence) {
			continue
		}
		if cause := cmp.Or(c.Config.Lobby.Outage(), c.Links.SendFailure()); cause != nil {
			return fmt.Errorf("%w; %w", err, cause)
		}
	}
	return err
}

// sender returns the link that a packet is from, or nil.
func (c *common) sender(packet []byte, from contract.Addr) *peer.Link {
	l := c.Links.From(from)
	if l != nil && (!l.Closed() || l.Recognizes(packet)) || wire.IsHello(packet) {
		return l
	}
	return cmp.Or(c.Links.Follow(packet, from), l)
}

func (c *common) flush(tick bool) {
	if c.Ended() {
		c.Links.Linger(tick)
	} else {
		c.Links.Flush(tick)
	}
}

// received is the share that has come of the snapshot on its way, or otherwise if there is none.
func (c *common) received(otherwise float64) float64 {
	for _, l := range c.Links.All() {
		if have, size := l.Restored(); size > 0 && l.Running() {
			return float64(have) / float64(size)
		}
	}
	return otherwise
}

// skipSaves notes, in *unsaved, that a spectator's game left out a save of the last call.
func (c *common) skipSaves(unsaved *base.Frame) {
	if *unsaved == 0 {
		c.Warn(contract.AboutState, "the spectator skips SaveGameState requests, so its checksums are not compared with the host's")
	}
	*unsaved = c.Current()
}

// LinkStats is the condition of one link.
type LinkStats struct {
	protocol.Rates
	Ping, Jitter time.Duration
	SendQueue    int
	// Ahead is how many frames we run ahead of the peer.
	Ahead int
	// These are the frames a second that our game loop, and the peer's, could play.
	LocalFPS, RemoteFPS float64
	// Filled counts the peer's cells that an arbiter has filled.
	Filled int
}

func (c *common) linkStats(l *peer.Link, ahead int) (LinkStats, error) {
	switch now := c.Clock.Now(); {
	case l.State() < protocol.Running:
		return LinkStats{}, fmt.Errorf("%w: the handshake with %s is not finished", base.ErrNotSynchronized, l)
	case l.Closed():
		return LinkStats{}, fmt.Errorf("%w: %s is disconnected", base.ErrNotSynchronized, l)
	case l.Age(now) < time.Second:
		return LinkStats{}, fmt.Errorf("%w: the link to %s is less than a second old", base.ErrNotEnoughData, l)
	}
	s := LinkStats{Rates: l.Rates(c.Clock.Now()), Ping: l.RTT.Mean, Jitter: l.RTT.Jitter, SendQueue: l.Own().Unacked(), Ahead: ahead}
	s.LocalFPS = pacer.FPS(c.Config.FPS, c.Links.Local.Report.Shortfall)
	s.RemoteFPS = pacer.FPS(c.Config.FPS, l.PeerReport.Shortfall)
	if feed := l.Stream(wire.SourceFeed); feed != nil {
		s.SendQueue += feed.Unacked()
		s.Ahead = feed.Unacked()
	}
	return s, nil
}
