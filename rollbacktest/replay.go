package rollbacktest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/tools/report"
)

// Replay takes the players, the first state and the inputs from a file that a
// [rollback.Recorder] wrote, of any game version. The game must also reproduce the
// recorded checksums. A replay that was cut short is used as far as it goes, and one
// of a peer that later loaded a snapshot, up to that snapshot. A desync report will do too.
func Replay(path string) Option { return func(s *settings) { s.replayFile = path } }

// loadReplay makes the rig start and play as the replay does. If the game does not
// reproduce it, the frames so far are kept, and unfaithful says why.
func (r *rig[I, S]) loadReplay() error {
	file, err := os.Open(r.replayFile)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	source, err := replayIn(file)
	if err != nil {
		return fmt.Errorf("%s: %w", r.replayFile, err)
	}
	session, err := r.openReplay(source)
	if err != nil {
		return fmt.Errorf("%s: %w", r.replayFile, err)
	}
	r.Players, r.first = session.NumPlayers(), session.Info().FirstFrame

	var first []byte // the keyframe, unless the replay starts from the game's own frame 0
	if c := guard(func() { r.unfaithful = r.readReplay(session, &first) }); c != nil {
		r.unfaithful = fmt.Errorf("the game panicked: %v", c)
	}
	if r.unfaithful != nil {
		r.unfaithful = fmt.Errorf("playing %s: %w", r.replayFile, r.unfaithful)
	}
	r.frames = len(r.recorded)
	if r.frames == 0 {
		return errors.Join(fmt.Errorf("%s has no frame to play", r.replayFile), r.unfaithful)
	}
	fresh, step := r.New, r.Step
	r.New = func() *S {
		state := fresh()
		if first == nil {
			return state
		}
		// A load reuses what the last one allocated, so each state needs its own keeper.
		// All of this has worked once, in the session.
		k, _ := r.newKeeper()
		keyframe, _ := k.Decode(first)
		_ = k.load(keyframe, state, r.first, true)
		r.Attach(state)
		return state
	}
	r.Step = func(state *S, request rollback.Request[I, S]) {
		request.Frame += r.first
		step(state, request)
	}
	return nil
}

// replayIn returns the replay that a desync report holds, or any other file as it is.
func replayIn(file *os.File) (io.ReadSeeker, error) {
	desync, err := report.Read(file)
	switch {
	case errors.Is(err, report.ErrForeign):
		_, err = file.Seek(0, io.SeekStart)
		return file, err
	case err != nil:
		return nil, err
	case desync.Replay == nil:
		return nil, errors.New("the report holds no inputs")
	}
	return bytes.NewReader(desync.Replay), nil
}

func (r *rig[I, S]) openReplay(file io.ReadSeeker) (*rollback.ReplaySession[I, S], error) {
	info, err := rollback.ReadReplayInfo(file)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, err
	}
	return r.nextBuilder().WithGameVersion(info.GameVersion).StartReplaySession(file)
}

// readReplay plays the session, and keeps its first state and its inputs.
func (r *rig[I, S]) readReplay(session *rollback.ReplaySession[I, S], first *[]byte) error {
	state, err := r.start()
	step := func(state *S, request rollback.Request[I, S]) {
		if len(r.recorded) < r.frames {
			r.recorded = append(r.recorded, r.appendRow(nil, request))
		}
		r.Step(state, request)
	}
	for err == nil && session.CurrentState() != rollback.StateEnded && len(r.recorded) < r.frames {
		var requests []rollback.Request[I, S]
		requests, err = r.tick(session, state, nil, step)
		if len(requests) == 0 || !requests[0].FromSnapshot {
			continue
		}
		if len(r.recorded) > 0 {
			return session.Close()
		}
		*first, err = (*vault.Cell[S])(requests[0].Cell).Encode(nil, walk.Whole)
		r.Attach(state)
	}
	switch {
	case errors.Is(err, rollback.ErrReplayTruncated):
		return nil
	case session.Err() != nil:
		return session.Err()
	case err != nil:
		return err
	}
	return session.Close()
}

// newFaithfulRig is newRig for a check that has nothing to add if the game does
// not reproduce its replay.
func newFaithfulRig[I, S any](t testing.TB, game Game[I, S], options []Option) *rig[I, S] {
	t.Helper()
	r := newRig(t, game, options)
	if r.unfaithful != nil {
		t.Fatalf("rollbacktest: %v", r.unfaithful)
	}
	return r
}
