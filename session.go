package rollback

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
)

// SessionState is the stage of a session's life.
type SessionState uint8

// The states of a session. Keep calling Tick or AdvanceFrame in all but the last.
const (
	StateSynchronizing SessionState = iota // shaking hands, or joining a running match
	StateRunning                           // playing
	StatePaused                            // paused by a player, or waiting for a peer to reconnect
	StateEnded                             // over; see Err
)

// String returns the state in words.
func (s SessionState) String() string {
	return enumName(s, "synchronizing", "running", "paused", "ended")
}

// Session is what every kind of session can do, so that one game loop serves
// them all. Only this package implements it.
type Session[I, S any] interface {
	// PollRemoteClients receives packets, runs timers and sends what is due. It
	// is harmless at any rate.
	PollRemoteClients()
	// Events returns what has happened since the last call.
	Events() []Event
	// CurrentState returns the stage of the session.
	CurrentState() SessionState
	// CurrentFrame is the frame that the next new AdvanceFrame request advances from.
	CurrentFrame() Frame
	// ConfirmedFrame is the last frame that was handed out with final inputs, so
	// that its result never changes. It is NullFrame before the first, and while
	// a player who is rejoining a mesh catches up.
	ConfirmedFrame() Frame
	// NumPlayers is the number of players in the match.
	NumPlayers() int
	// LocalPlayerHandles lists the players whose input this session takes.
	LocalPlayerHandles() []PlayerHandle
	// AddLocalInput gives a local player's input for the current frame. If it
	// returns nil, the input is played exactly once, unless an arbiter replaces it. If
	// the frame has one already, or the match is not running, it returns a waiting error and takes nothing.
	AddLocalInput(handle PlayerHandle, input I) error
	// AdvanceFrame polls, sends the new input, and returns what the game must do.
	// With an error come no requests, and no correction is lost.
	AdvanceFrame() ([]Request[I, S], error)
	// TickInterval is how long the game should take over this tick.
	TickInterval() time.Duration
	// Err is why the session ended. It is nil while it runs, and after an orderly end.
	Err() error
	// Result is how the match ended. It reports false until the session has.
	Result() (Result, bool)
	// Opening is what the match begins with. It reports false until that has come, so a game that builds its
	// frame 0 from content, or from a save's metadata, polls until then and only then ticks. Progress tells how far it is.
	Opening() (Opening, bool)
	// Save writes the match at its last confirmed frame, with its content, for [SessionBuilder.WithStartFrom]. Call it
	// between ticks, or after the session has ended. It encodes the state, and leaves the rest to a goroutine: a
	// [SavedEvent] follows. The file is replaced whole, or not at all. It fails with ErrNotSynchronized while no state is
	// confirmed, and with ErrSerialization for one that no snapshot can carry.
	Save(file string) error
	// PauseMatch stops everybody at one frame, a round trip and about a sixth of a second from now, where each gets a
	// [MatchPausedEvent]. Keep ticking, or at least polling: messages, joins and saves work meanwhile, and a silent player
	// times out. It does nothing if the match is pausing already. It fails with ErrInvalidRequest if the
	// [PauseRules] do not let this session pause, and with ErrRateLimited if it has no pause left.
	PauseMatch() error
	// ResumeMatch starts everybody again, with a [MatchResumedEvent]. Whoever may pause may end anyone's
	// pause. It does nothing if there is none.
	ResumeMatch() error
	// Close ends the session now, with a best-effort goodbye. The socket stays open. It waits for
	// the saves that are being written, and returns any failure that no event has told.
	Close() error

	// wantedInputs is the handles whose input would be taken now.
	// It reports false for a nil session.
	wantedInputs() (handles base.Set, ok bool)
}

// Tick runs one turn of the game loop: it asks input for each local player,
// advances the session, and carries out its requests on state with step. It
// calls input only when the input will be taken, and returns nil while waiting. An input
// with once fields is read in every tick of play, and a press waits for its frame.
// A session with no local player needs no input function.
func Tick[I, S any](s Session[I, S], state *S, input func(PlayerHandle) I, step func(*S, Request[I, S])) error {
	var wanted base.Set
	ok := s != nil
	if ok {
		wanted, ok = s.wantedInputs()
	}
	if !ok || state == nil || step == nil || input == nil && !wanted.Empty() {
		return fmt.Errorf("%w: Tick needs a session, a state, a step function and, for local players, an input function; one of them is nil", ErrInvalidRequest)
	}
	for seat := range wanted.All() {
		handle := PlayerHandle(seat)
		if err := s.AddLocalInput(handle, input(handle)); err != nil && !IsWaiting(err) {
			return err
		}
	}
	requests, err := s.AdvanceFrame()
	if err != nil && !IsWaiting(err) {
		return err
	}
	Fulfill(requests, state, step)
	return nil
}
