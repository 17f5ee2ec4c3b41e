package rollback

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
	"github.com/rollback/rollback/socket"
)

// P2PSession plays a match with a link to every other player, or to an arbiter. Make one with
// [SessionBuilder.StartP2PSession]. [Session] describes the common methods.
type P2PSession[I, S any] struct {
	net    network[I, S]
	player player
	cfg    *contract.Config
	ahead  runahead[I, S]
	thrift thrift
	// presses is by handle, and nil unless the input has once fields.
	presses []presses
	// watchers lists the spectators that we serve.
	watchers func() []int

	// spellings maps each address given to the builder to the socket's own.
	spellings map[socket.Addr]socket.Addr

	locals, remotes, spectators, atAddress []PlayerHandle
}

// player is a topology that plays.
type player interface {
	topology
	AddInput(handle base.Handle, input []byte)
	SetDelay(handle base.Handle, frames int)
	// AddDelay asks for more input delay that shortens our own rollbacks. AddedDelay is what is in effect.
	AddDelay(frames int)
	AddedDelay() int
	Send(text string) error
	Kick(handle int) error
	Resync() error
	Pause() error
	Resume() error
	Leave()

	Verified() base.Frame
	Health(handle int) (desync.Health, error)
	FramesAhead() int
	Stats() *session.Stats
	Drops() session.Drops
	LinkStats(handle int) (session.LinkStats, error)
	HandlesAt(addr contract.Addr) []int
}

var _ Session[int, int] = (*P2PSession[int, int])(nil)

// PollRemoteClients receives packets, runs timers and sends what is due.
func (s *P2PSession[I, S]) PollRemoteClients() { s.net.poll() }

// Events returns what has happened since the last call.
func (s *P2PSession[I, S]) Events() []Event { return s.net.events.drain(s.net.game.writes) }

// CurrentState returns the stage of the session.
func (s *P2PSession[I, S]) CurrentState() SessionState { return s.net.state() }

// CurrentFrame is the frame that the next new AdvanceFrame request advances from.
func (s *P2PSession[I, S]) CurrentFrame() Frame { return s.net.game.shown(s.net.driver.Current()) }

// ConfirmedFrame is the last frame that was handed out with final inputs.
func (s *P2PSession[I, S]) ConfirmedFrame() Frame { return s.net.game.shown(s.net.driver.Confirmed()) }

// NumPlayers is the number of players in the match, connected or not.
func (s *P2PSession[I, S]) NumPlayers() int { return s.cfg.Players }

// LocalPlayerHandles lists the players at this peer.
func (s *P2PSession[I, S]) LocalPlayerHandles() []PlayerHandle {
	s.locals = appendHandleSet(s.locals[:0], s.cfg.Local)
	return s.locals
}

// AddLocalInput gives a local player's input for the current frame. If it has one already, an
// input with a once field set waits for a later frame, behind at most 63 others.
func (s *P2PSession[I, S]) AddLocalInput(handle PlayerHandle, input I) error {
	if s.net.ended() {
		return s.net.endedError()
	}
	local, err := session.CheckLocal(s.cfg, int(handle))
	if err != nil {
		return err
	}
	if err := s.refusesInput(local); err != nil {
		return err
	}
	g := s.net.game
	encoded, err := g.encodeInput(handle, input)
	switch {
	case err != nil:
		return err
	case s.presses != nil:
		return s.addWithPresses(local, encoded, g.codec.IsPress(&g.input))
	}
	s.player.AddInput(local, encoded)
	return nil
}

func (s *P2PSession[I, S]) wantedInputs() (base.Set, bool) {
	if s == nil {
		return base.Set{}, false
	}
	s.thrift.inTick = true
	// While play runs, the poll in AdvanceFrame is enough.
	if *s.net.phase != session.Playing && s.player.State() != session.StateRunning {
		s.net.poll()
	}
	var wanted base.Set
	for handle := range s.cfg.Local.All() {
		if s.refusesInput(handle) == nil {
			wanted = wanted.With(handle)
		}
	}
	return wanted, true
}

// AdvanceFrame polls, sends the new input, and returns what the game must do.
func (s *P2PSession[I, S]) AdvanceFrame() (requests []Request[I, S], err error) {
	var before tickCounts
	timed := s.net.game.timeline != nil
	if timed {
		before = s.tickCounts()
	}
	if s.thrift.inTick || s.thrift.cfg.Limit > 0 {
		requests, err = s.advanceSparing()
	} else {
		requests, err = s.net.advance()
	}
	if timed {
		s.noteTick(before)
	}
	if s.ahead.frames > 0 && len(requests) > 0 && !s.net.driver.Finished() && s.net.opener == nil {
		s.ahead.wrap(s.net.game, s.net.driver.Current(), s.net.driver.Ahead())
		requests = s.net.game.requests
	}
	return requests, err
}

// TickInterval is the length of a frame, which PaceByInterval adjusts.
func (s *P2PSession[I, S]) TickInterval() time.Duration { return s.player.TickInterval() }

// Err is why the session ended; nil while it runs and after Leave or Close.
func (s *P2PSession[I, S]) Err() error { return s.player.Err() }

// Result is how the match ended, once the session has.
func (s *P2PSession[I, S]) Result() (Result, bool) { return s.net.result() }

// Opening is what the match begins with, once that has come.
func (s *P2PSession[I, S]) Opening() (Opening, bool) { return s.net.opening() }

// Save writes the match at its last confirmed frame.
func (s *P2PSession[I, S]) Save(file string) error { return s.net.save(file, s.ConfirmedFrame()) }

// Close ends the session now, with a best-effort goodbye. The socket stays open.
func (s *P2PSession[I, S]) Close() error { return s.net.close() }

// Leave quits the match in good order; [Request.Finish] is for one that is over. Keep
// polling until StateEnded. By then every peer has our inputs and checksums and
// knows that we left, or 5 s have passed. No further frame is played.
func (s *P2PSession[I, S]) Leave() {
	if !s.net.ended() {
		s.player.Begin(s.net.readClock())
		s.player.Leave()
	}
}

// LastVerifiedFrame is the last frame whose checksum matched with every peer, or NullFrame. It stops
// before a difference until that is repaired, and while we may be the ones who were cut off.
// Otherwise, with detection off or no peer left, it is ConfirmedFrame.
func (s *P2PSession[I, S]) LastVerifiedFrame() Frame { return s.net.game.shown(s.player.Verified()) }

// SyncHealth returns the outcome of comparing checksums with a remote player.
func (s *P2PSession[I, S]) SyncHealth(handle PlayerHandle) (SyncHealth, error) {
	h, err := s.player.Health(int(handle))
	return publicHealth(h, s.cfg.First), err
}

// RequestResync replaces our state with that of the longest-standing other
// player who has not lost a vote. A SnapshotLoadedEvent says when it has come, and a violation if it
// could not be made or used, or if nobody is left to give it.
func (s *P2PSession[I, S]) RequestResync() error {
	if s.net.ended() {
		return s.net.endedError()
	}
	return s.player.Resync()
}

// Progress is for a progress bar during a join, a repair, or the wait for a save or content. It returns the share that
// has arrived of those or, at the player who brings them, has gone to the slowest peer, and the share that has been played of the frames after it,
// each from 0 to 1. Both are 0 in the handshake and 1 in normal play.
func (s *P2PSession[I, S]) Progress() (received, played float64) { return s.net.progress() }

// FramesAhead is how far we run ahead of the slowest peer; negative if behind all.
func (s *P2PSession[I, S]) FramesAhead() int { return s.player.FramesAhead() }

// Stats returns the counters of the whole session.
func (s *P2PSession[I, S]) Stats() Stats {
	return publicStats(s.player.Stats(), s.player.Drops(), s.net.socketErrors)
}

// NetworkStats returns the condition of the link to a player or spectator. It
// fails with ErrNotSynchronized while there is no link, and with
// ErrNotEnoughData in the link's first second.
func (s *P2PSession[I, S]) NetworkStats(handle PlayerHandle) (NetworkStats, error) {
	stats, err := s.player.LinkStats(int(handle))
	return publicNetworkStats(stats), err
}

// InputDelay returns a local player's input delay, in frames. While a lower one
// takes effect, it is the one that the player has just now.
func (s *P2PSession[I, S]) InputDelay(handle PlayerHandle) (int, error) {
	local, err := session.CheckLocal(s.cfg, int(handle))
	if err != nil {
		return 0, err
	}
	return s.net.driver.Delay(local), nil
}

// SetInputDelay changes a local player's input delay, and turns automatic delay
// off, also that of a frame budget. Raising it fills in with the predictor's guess. Lowering it takes up to
// 2 s: it leaves out inputs that equal that guess, or else takes no input in a tick
// now and then. So with [PredictDefault] no one-shot command is doubled or lost.
func (s *P2PSession[I, S]) SetInputDelay(handle PlayerHandle, frames int) error {
	if s.net.ended() {
		return s.net.endedError()
	}
	local, err := session.CheckLocal(s.cfg, int(handle))
	if err != nil {
		return err
	}
	if most := mostDelay(s.cfg.Window, s.cfg.QueueLength); frames < 0 || frames > most {
		return fmt.Errorf("%w: input delay %d for player %d; with this window and input queue length it must be 0 to %d", ErrInvalidRequest, frames, handle, most)
	}
	if b := s.net.game.budget; b != nil {
		b.FixDelay()
	}
	s.player.SetDelay(local, frames)
	return nil
}

// DisconnectPlayer removes a remote player, with all who share the address, or
// a spectator. Every peer follows, and the seat cannot be taken again. For a
// player whom the session has dropped because it left a relay room, it does nothing.
func (s *P2PSession[I, S]) DisconnectPlayer(handle PlayerHandle) error {
	if s.net.ended() {
		return s.net.endedError()
	}
	return s.player.Kick(int(handle))
}

// RemotePlayerHandles lists the players at other peers, connected or not.
func (s *P2PSession[I, S]) RemotePlayerHandles() []PlayerHandle {
	s.remotes = appendHandleSet(s.remotes[:0], base.SetBelow(s.cfg.Players).Minus(s.cfg.Local))
	return s.remotes
}

// SpectatorHandles lists the spectators that are connected or still expected.
func (s *P2PSession[I, S]) SpectatorHandles() []PlayerHandle {
	s.spectators = appendHandles(s.spectators[:0], s.watchers())
	return s.spectators
}

// NumSpectators is the length of SpectatorHandles.
func (s *P2PSession[I, S]) NumSpectators() int { return len(s.watchers()) }

// HandlesByAddress lists the players or spectators at an address, spelt as it
// was given to the builder or as an event reports it.
func (s *P2PSession[I, S]) HandlesByAddress(addr socket.Addr) []PlayerHandle {
	if resolved, ok := s.spellings[addr]; ok {
		addr = resolved
	}
	s.atAddress = appendHandles(s.atAddress[:0], s.player.HandlesAt(contract.Addr(addr)))
	return s.atAddress
}

// MaxPrediction is the prediction window; 0 in lockstep. With an arbiter it may change.
func (s *P2PSession[I, S]) MaxPrediction() int { return s.net.driver.Window() }

// DesyncDetection is the number of frames between checksums; 0 if it is off.
func (s *P2PSession[I, S]) DesyncDetection() int { return s.cfg.SumInterval }
