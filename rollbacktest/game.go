// Package rollbacktest finds nondeterminism in a game from an ordinary Go test.
//
//	var game = rollbacktest.Game[Input, World]{New: NewWorld, Step: (*World).Step}
//
//	func TestDeterminism(t *testing.T) { rollbacktest.Check(t, game) }
//
// [Check] is [SyncTest], [Match] and [Golden] in one call. All are seeded, run on
// virtual time, and stop the test with the frame, the fields and the likely cause.
//
// Two settings come from outside the test. Each is a flag, and a variable for
// runs that include packages which do not know the flag:
//
//	-rollbacktest.update  ROLLBACKTEST_UPDATE=1  write the golden files
//	-rollbacktest.seed=N  ROLLBACKTEST_SEED=N    the seed of SyncTest and Match, or "random"
package rollbacktest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walk"
)

// Game describes the game under test. Only Step is required.
type Game[I, S any] struct {
	// Players is the number of players. 0 means 2.
	Players int
	// New returns the state of frame 0. It is called many times, and the states
	// are stepped side by side. Nil means the zero state.
	New func() *S
	// Step is the function that the game hands to [rollback.Tick].
	Step func(*S, rollback.Request[I, S])
	// Input chooses a player's input. Nil draws inputs from the type I: any
	// integers, small ones most often, floats from -1 to 1, and short strings and
	// slices, each input held for a few frames. Write one if few such inputs are
	// legal, or if it takes skill to reach the later parts of the game.
	Input func(Turn[I, S]) I
	// Attach sets the `rollback:"shared"` fields of a state that was decoded from
	// a snapshot or a replay.
	Attach func(*S)
	// Configure sets the game's own options on the sessions of a [Match] or a [Replay].
	// If it calls WithSaveInPlace(true), every check saves in place. Players arrive with the profiles that
	// it gives and, if it calls WithOpenWorld, come and go in every check.
	Configure func(*rollback.SessionBuilder[I, S])
	// Save and Load carry out those requests, for a game whose loop does more than
	// call the cell's Save and Load: one that uses SaveFunc, Data or SetChecksum.
	// States are then compared as Save saves them, by the game's checksum if it gives one.
	Save, Load func(*S, rollback.Request[I, S])
}

// Turn is what [Game.Input] may base an input on.
type Turn[I, S any] struct {
	// Rand is this player's seeded generator.
	Rand   *det.Rand
	Frame  rollback.Frame
	Player rollback.PlayerHandle
	// Last is this player's previous input.
	Last I
	// State is the state of Frame. It must not be changed.
	State *S
}

// Check runs [SyncTest], [Match] and [Golden], and stops at the first that fails.
func Check[I, S any](t testing.TB, game Game[I, S], options ...Option) {
	t.Helper()
	SyncTest(t, game, options...)
	Match(t, game, options...)
	Golden(t, game, options...)
}

// rig is a checked game and its settings.
type rig[I, S any] struct {
	Game[I, S]
	settings
	codec  *walk.InputCodec[I]
	how    vault.Choice
	guests cast.Given
	keeper keeper[I, S]
	// observed are the cells of the two states that are being compared.
	observed [2]*vault.Cell[S]
	// configured is a builder that Configure has seen, and that no session has used.
	configured *rollback.SessionBuilder[I, S]

	zero  []byte
	steps int // counts the frames that probes have compared
	// sums is the first two different checksums that have been observed.
	sums []uint64
	// byLog is why a state that is saved in place could not travel, the first time.
	byLog error

	// With the Replay option: its inputs, the frame that they start at, and why
	// the game did not reproduce it.
	recorded   script
	first      rollback.Frame
	unfaithful error
}

func newRig[I, S any](t testing.TB, game Game[I, S], options []Option) *rig[I, S] {
	t.Helper()
	r := &rig[I, S]{Game: game}
	if err := r.prepare(options); err != nil {
		t.Fatalf("rollbacktest: %v", err)
	}
	return r
}

func (r *rig[I, S]) prepare(options []Option) (err error) {
	r.settings, err = newSettings(options)
	if err != nil {
		return err
	}
	if r.Players == 0 {
		r.Players = 2
	}
	if r.New == nil {
		r.New = func() *S { return new(S) }
	}
	if r.Attach == nil {
		r.Attach = func(*S) {}
	}
	switch {
	case r.Step == nil:
		return errors.New("Game.Step is nil")
	case r.Players < 1 || r.Players > base.MaxPlayers:
		return fmt.Errorf("Game.Players is %d; it must be 1 to %d", r.Players, base.MaxPlayers)
	}
	r.codec, err = walk.NewInputCodec[I]()
	if err != nil {
		return fmt.Errorf("the input type cannot be sent: %w", err)
	}
	r.configured = r.nextBuilder()
	r.how = vault.ChoiceOf(r.configured)
	r.guests = *cast.OptionsOf(r.configured)
	r.keeper, err = r.newKeeper()
	if err != nil {
		return err
	}
	r.observed = [2]*vault.Cell[S]{r.keeper.NewCell(), r.keeper.NewCell()}
	r.zero = r.codec.Append(nil, new(I))
	if r.replayFile != "" {
		return r.loadReplay()
	}
	return nil
}

func (r *rig[I, S]) nextBuilder() *rollback.SessionBuilder[I, S] {
	builder := r.configured
	r.configured = nil
	if builder == nil {
		builder = rollback.NewSessionBuilder[I, S]()
		if r.Configure != nil {
			r.Configure(builder)
		}
	}
	return builder.WithNumPlayers(r.Players)
}

// start returns the state of frame 0.
func (r *rig[I, S]) start() (*S, error) {
	if state := r.New(); state != nil {
		return state, nil
	}
	return nil, errors.New("Game.New returned nil")
}

// request returns the advance that a peer with all of a frame's inputs would get.
func (r *rig[I, S]) request(f int, inputs row) rollback.Request[I, S] {
	request := rollback.Request[I, S]{Kind: rollback.AdvanceFrame, Frame: rollback.Frame(f)}
	request.Inputs = make([]rollback.PlayerInput[I], len(inputs))
	r.fill(request.Inputs, inputs)
	addTurns(&request, inputs)
	return request
}

func (r *rig[I, S]) fill(dst []rollback.PlayerInput[I], inputs row) {
	for player, in := range inputs {
		dst[player] = rollback.PlayerInput[I]{Input: r.decode(in.data)}
		if in.absent {
			dst[player].Status = rollback.InputDisconnected
		}
	}
}

// appendRow is the reverse of fill.
func (r *rig[I, S]) appendRow(dst row, request rollback.Request[I, S]) row {
	for i := range request.Inputs {
		in := &request.Inputs[i]
		dst = append(dst, entry{data: string(r.codec.Append(nil, &in.Input)), absent: in.Status == rollback.InputDisconnected})
	}
	takeTurns(dst[len(dst)-len(request.Inputs):], &request)
	return dst
}

func (r *rig[I, S]) decode(data string) (input I) {
	_ = r.codec.Decode([]byte(data), &input) // a script holds only what the codec made
	return input
}
