package arbiter

import (
	"fmt"
	"io"

	"github.com/rollback/rollback"
)

// Result returns the match's result, once the players' ballots have decided it. If no final state had a
// majority it is [rollback.Disputed], and its Frame is [rollback.NullFrame].
//
// It is the players' word. [Arbiter.WriteReplay] gives a backend the means to check it.
func (a *Arbiter) Result() (rollback.Result, bool) {
	match, ok := a.server.Result()
	if !ok {
		return rollback.Result{Frame: rollback.NullFrame}, false
	}
	public := rollback.Result{Outcome: match.Outcome, Frame: rollback.Frame(match.Shown()), Checksum: match.Sum}
	for handle := range match.Absent.All() {
		public.Absent = append(public.Absent, rollback.PlayerHandle(handle))
	}
	return public, true
}

// WriteReplay writes the match's inputs as a replay. It holds no checksum, and no state but that of a save
// which the match began from, so
// [rollback.SessionBuilder.StartReplaySession] plays it from the game's own frame 0, to a result
// that no majority of players can change. It waits for w, so call it when the arbiter is Done.
//
// If the match is not over, or the log lacks its start, as beyond 256 MiB, with Config.NoReplay and after most restarts, the error matches
// [rollback.ErrReplayTruncated], and so does that of a session which plays the file.
func (a *Arbiter) WriteReplay(w io.Writer) error {
	replay := a.server.Replay()
	switch {
	case w == nil:
		return fmt.Errorf("%w: the replay's writer is nil", rollback.ErrInvalidRequest)
	case replay == nil:
		return fmt.Errorf("%w: the match has not begun, so there is no replay", rollback.ErrInvalidRequest)
	}
	if err := replay.Write(w); err != nil || replay.Whole {
		return err
	}
	return fmt.Errorf("%w: the match is not over, or the start of its log is not kept", rollback.ErrReplayTruncated)
}
