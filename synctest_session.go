package rollback

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/core/synctest"
	"github.com/rollback/rollback/internal/session"
)

// SyncTestSession looks for nondeterminism with no network. All players are
// local. Every frame it rolls back by the check distance, simulates again and
// compares. On a difference AdvanceFrame returns a [*MismatchedChecksumError],
// which names the fields, and the session ends. Make one with
// [SessionBuilder.StartSyncTestSession]. [Session] describes the common methods.
type SyncTestSession[I, S any] struct {
	game    *game[I, S]
	test    *synctest.Test
	cfg     contract.Config
	report  reporter
	events  eventQueue
	prelude prelude
	pause   testPause

	distance int
	locals   []PlayerHandle
	err      error
	ended    error

	// final is set once finished, and has its checksum once agreed. again is the first frame that called Finish when it was played again.
	final            result.Final
	finished, agreed bool
	again            base.Frame
}

var _ Session[int, int] = (*SyncTestSession[int, int])(nil)

// StartSyncTestSession starts a session that looks for nondeterminism. All
// players are local, and need not be added.
func (b *SessionBuilder[I, S]) StartSyncTestSession() (*SyncTestSession[I, S], error) {
	var found mistakes
	cfg, g := b.configure(&found)
	added := map[PlayerHandle]bool{}
	for _, p := range b.players {
		if added[p.handle] {
			found.addHandle("handle %d is added twice", p.handle)
		}
		added[p.handle] = true
		if p.kind != localPlayer || !p.handle.IsValidPlayerFor(cfg.Players) {
			found.addHandle("handle %d is added as %v; a sync test has only the local players 0 to %d", p.handle, p.PlayerType, cfg.Players-1)
		}
	}
	if b.saveMode.value == SaveSparse {
		found.add("the save mode is SaveSparse; a sync test needs SaveEveryFrame")
	}
	if b.checkDistance > 0 && b.checkDistance >= cfg.Window {
		found.add("the check distance is %d; it must be below the prediction window, which is %d", b.checkDistance, cfg.Window)
	}
	b.bring(&cfg, g, &found)
	b.record(&cfg, g, &found)
	if err := errors.Join(found...); err != nil {
		return nil, err
	}
	cfg.Local = base.SetBelow(cfg.Players)
	g.reserve(b.checkDistance)
	prelude, err := g.open(cfg.Parcel, &cfg)
	if err != nil {
		return nil, err
	}
	s := newSyncTestSession(g, cfg, b.checkDistance, b.report)
	s.prelude = prelude
	if b.hasPauses && cfg.Pauses.Who != pause.Nobody {
		s.pause.nextAt = firstTestPause
	}
	return s, nil
}

func newSyncTestSession[I, S any](g *game[I, S], cfg contract.Config, distance int, report reporter) *SyncTestSession[I, S] {
	s := &SyncTestSession[I, S]{game: g, cfg: cfg, distance: distance, report: report, again: base.NullFrame}
	g.onFinish = s.finish
	s.test = synctest.New(&s.cfg, distance, g)
	g.vault.BeforeLoad = s.keepLive
	return s
}

// keepLive keeps the result of a frame's first simulation, which the load is
// about to overwrite. Without it a game that behaves differently only the first
// time would pass. A game that saves in its own way cannot be watched like this.
func (s *SyncTestSession[I, S]) keepLive(live *S) {
	newest, cell := s.test.LiveCell()
	if last := s.game.cell(newest); last.Source() == live && !last.HasOwnChecksum() {
		s.game.cell(cell).Save(live)
		s.test.KeptLive()
	}
}

// PollRemoteClients only brings the end of a pause nearer.
func (s *SyncTestSession[I, S]) PollRemoteClients() { s.spendPausedTick() }

// Events tells only of pauses, and of a save that was loaded or written.
func (s *SyncTestSession[I, S]) Events() []Event { return s.events.drain(s.game.writes) }

// CurrentState is StateRunning until the session ends, but for its pauses.
func (s *SyncTestSession[I, S]) CurrentState() SessionState {
	if s.ended != nil {
		return StateEnded
	}
	if s.paused() {
		return StatePaused
	}
	return StateRunning
}

// CurrentFrame is the frame that the next new AdvanceFrame request advances from.
func (s *SyncTestSession[I, S]) CurrentFrame() Frame { return s.game.shown(s.test.Current()) }

// ConfirmedFrame is the last frame that was handed out.
func (s *SyncTestSession[I, S]) ConfirmedFrame() Frame { return s.game.shown(s.test.Current() - 1) }

// NumPlayers is the number of players.
func (s *SyncTestSession[I, S]) NumPlayers() int { return s.cfg.Players }

// LocalPlayerHandles lists every player.
func (s *SyncTestSession[I, S]) LocalPlayerHandles() []PlayerHandle {
	s.locals = appendHandleSet(s.locals[:0], s.cfg.Local)
	return s.locals
}

// AddLocalInput gives a player's input for the current frame.
func (s *SyncTestSession[I, S]) AddLocalInput(handle PlayerHandle, input I) error {
	switch {
	case s.ended != nil:
		return s.ended
	case s.finished:
		return session.ErrFinishing
	case s.prelude.save != nil:
		return session.ErrCatchingUp
	case s.paused():
		return session.ErrMatchPaused
	case !handle.IsValidPlayerFor(s.cfg.Players):
		return fmt.Errorf("%w: %d is not a player; those are 0 to %d", ErrInvalidPlayerHandle, handle, s.cfg.Players-1)
	case !s.test.Missing().Has(base.Handle(handle)):
		return fmt.Errorf("%w: player %d already has an input for this frame", ErrPredictionThreshold, handle)
	}
	encoded, err := s.game.encodeInput(handle, input)
	if err == nil {
		s.test.Add(int(handle), encoded)
	}
	return err
}

func (s *SyncTestSession[I, S]) wantedInputs() (base.Set, bool) {
	if s == nil || s.ended != nil || s.finished || s.prelude.save != nil || s.paused() {
		return base.Set{}, s != nil
	}
	return s.test.Missing(), true
}

// AdvanceFrame compares the states of the last call, and returns the rollback
// and the new frame.
func (s *SyncTestSession[I, S]) AdvanceFrame() ([]Request[I, S], error) {
	if s.game.vault.Carrying() {
		s.game.vault.CheckCarried()
	}
	if s.ended == nil && s.game.vault.Err() != nil {
		s.end(stateError(s.game.vault.Err()))
	}
	if s.ended != nil {
		return nil, s.ended
	}
	if err := s.game.closeRequests(); err != nil {
		return nil, err
	}
	if s.prelude.save != nil {
		return s.loadSave()
	}
	if err := s.compare(); err != nil {
		s.end(err)
		return nil, err
	}
	if s.finished || s.again != base.NullFrame {
		return s.conclude()
	}
	if s.spendPausedTick() {
		return nil, session.ErrMatchPaused
	}
	if missing := s.test.Missing(); !missing.Empty() {
		return nil, fmt.Errorf("%w: call AddLocalInput for players %v before advancing frame %d", ErrMissingInput, appendHandleSet(nil, missing), s.CurrentFrame())
	}
	if s.pauseIfDue() {
		return nil, session.ErrMatchPaused
	}
	s.game.begin()
	s.test.Advance()
	return s.game.requests, nil
}

func (s *SyncTestSession[I, S]) loadSave() ([]Request[I, S], error) {
	s.game.begin()
	loaded, err := s.game.play(&s.prelude)
	if err != nil {
		s.end(err)
		return nil, err
	}
	if loaded != nil {
		s.events.Push(*loaded)
	}
	return s.game.requests, nil
}

// finish voids no request: a new frame is the last of its call, and one that is played again must run its course.
func (s *SyncTestSession[I, S]) finish(f base.Frame, _ base.Set) bool {
	newest := s.game.requests[len(s.game.requests)-1]
	switch {
	case newest.Kind == AdvanceFrame && newest.Frame == s.game.shown(f):
		s.final.Frame = f
		s.final.First = s.cfg.First
		s.finished = true
	case s.again == base.NullFrame:
		s.again = f
	}
	return false
}

// conclude plays the last frames again, and ends in the next call if they finished as before.
func (s *SyncTestSession[I, S]) conclude() ([]Request[I, S], error) {
	s.game.begin()
	if s.again == base.NullFrame && s.test.Conclude() {
		return s.game.requests, nil
	}
	var err error
	switch {
	case s.again != base.NullFrame && (!s.finished || s.again != s.final.Frame):
		err = fmt.Errorf("%w: frame %d called Finish when it was played again, but not the first time", ErrMismatchedChecksum, s.game.shown(s.again))
	case s.again == base.NullFrame && s.distance > 0 && int(s.final.Frame) >= s.distance-1:
		err = fmt.Errorf("%w: frame %d called Finish the first time, but not when it was played again", ErrMismatchedChecksum, s.final.Shown())
	default:
		s.final.Sum, err = s.test.FinalSum()
	}
	s.end(err)
	s.agreed = err == nil
	return nil, err
}

// Result is where the game finished, once the session has ended. With every player local, that is Agreed.
func (s *SyncTestSession[I, S]) Result() (Result, bool) {
	return localResult(Agreed, s.final, s.agreed), s.ended != nil
}

func (s *SyncTestSession[I, S]) compare() error {
	mismatches, err := s.test.Compare()
	if err != nil || len(mismatches) == 0 {
		return err
	}
	found, err := diff(s.game.cell(mismatches[0].First), s.game.cell(mismatches[0].Again))
	if err != nil {
		return stateError(err)
	}
	mismatch := &MismatchedChecksumError{CurrentFrame: s.CurrentFrame(), Differences: publicDifferences(found), exemptions: exemptions(found)}
	for _, m := range mismatches {
		mismatch.MismatchedFrames = append(mismatch.MismatchedFrames, s.game.shown(m.Frame))
	}
	s.report.here(SeverityError, ViolationChecksumMismatch, mismatch.MismatchedFrames[0], mismatch.Error())
	return mismatch
}

func (s *SyncTestSession[I, S]) end(cause error) {
	if s.ended == nil {
		s.err, s.ended = cause, endedError(cause)
	}
}

// TickInterval is the length of a frame.
func (s *SyncTestSession[I, S]) TickInterval() time.Duration { return s.cfg.Tick() }

// Err is why the session ended; nil while it runs and after Close.
func (s *SyncTestSession[I, S]) Err() error { return s.err }

// Close ends the session. It first compares the states of the last
// AdvanceFrame, and returns any mismatch among them.
func (s *SyncTestSession[I, S]) Close() error {
	var err error
	if s.ended == nil && s.game.Fulfilled() {
		err = s.compare()
	}
	s.end(err)
	return cmp.Or(err, s.game.writes.Wait())
}

// Opening is what the match begins with.
func (s *SyncTestSession[I, S]) Opening() (Opening, bool) { return s.game.publicOpening() }

// Save writes the match at its last confirmed frame.
func (s *SyncTestSession[I, S]) Save(file string) error {
	f, cell := s.test.Newest()
	return s.game.save(file, s.ConfirmedFrame(), f, cell)
}

// CheckDistance is the number of frames that are simulated again every frame.
func (s *SyncTestSession[I, S]) CheckDistance() int { return s.distance }

// MaxPrediction is the prediction window that the session was built with.
func (s *SyncTestSession[I, S]) MaxPrediction() int { return s.cfg.Window }
