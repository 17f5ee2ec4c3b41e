package rollback

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/replay"
)

// Errors about replays match one of these with [errors.Is].
var (
	// ErrReplayDamaged means that the bytes are not those that a recorder wrote.
	ErrReplayDamaged = replay.ErrDamaged
	// ErrReplayTruncated means that the recording was never finished, as after a
	// crash. A session plays all that there is before it ends with this.
	ErrReplayTruncated = replay.ErrTruncated
	// ErrReplayGap means that the recorded session missed some frames, and went on from a
	// snapshot. A session plays all that there is before it ends with this.
	ErrReplayGap = replay.ErrGap
	// ErrIncompatibleReplay means that the replay is of another game version, input
	// type or state type, or of a newer format.
	ErrIncompatibleReplay = replay.ErrIncompatible
)

// ReplayInfo describes a replay.
type ReplayInfo struct {
	// Metadata is the game's own, from [RecorderOptions].
	Metadata []byte
	// These are the settings of the session that was recorded.
	GameVersion      string
	MatchID          uint64
	NumPlayers, FPS  int
	KeyframeInterval int
	// FirstFrame is 0 unless the session joined late, or began from a save. In a save it is EndFrame.
	// EndFrame is the frame after
	// the last: the session's CurrentFrame once it has played all.
	FirstFrame, EndFrame Frame
	// MissingFrames counts those between them that the session was away for, and could not get.
	MissingFrames int
	// Truncated is set if the recording was never finished.
	Truncated bool
	// Damaged is set if the replay ends at damage; see [SessionBuilder.WithDamagedReplays].
	Damaged bool

	_ struct{}
}

// Duration is the time of play from FirstFrame to EndFrame.
func (i ReplayInfo) Duration() time.Duration {
	return time.Duration(i.EndFrame-i.FirstFrame) * time.Second / time.Duration(max(i.FPS, 1))
}

// ReadReplayInfo reads a replay to its end, checks its blocks and describes it. A save is one too.
// It needs none of the game's types, and takes any game version.
func ReadReplayInfo(r io.Reader) (ReplayInfo, error) {
	if isNil(r) {
		return ReplayInfo{}, fmt.Errorf("%w: the replay's reader is nil", ErrInvalidRequest)
	}
	file, err := replay.Scan(r)
	if err != nil {
		return ReplayInfo{}, err
	}
	return replayInfo(file), nil
}

func replayInfo(f *replay.File) ReplayInfo {
	first, end := f.Span()
	return ReplayInfo{
		Metadata: bytes.Clone(f.Metadata), GameVersion: f.GameVersion, MatchID: f.MatchID,
		NumPlayers: f.Players, FPS: f.FPS, KeyframeInterval: f.KeyInterval,
		FirstFrame: Frame(first), EndFrame: Frame(end), MissingFrames: f.Missing(), Truncated: f.Truncated, Damaged: f.Damage != nil,
	}
}

// ReplayMismatchError means that playing a replay did not give the states that
// were recorded. It matches ErrMismatchedChecksum.
type ReplayMismatchError struct {
	// Frame is the first checked frame whose state differs, and LastVerified the
	// one before it that was checked or loaded. The cause lies between them.
	// LastVerified is NullFrame if the game's own first state differs.
	Frame, LastVerified Frame
	// Keyframe is the first keyframe from Frame on, or NullFrame if there is none.
	Keyframe Frame
	// Differences is the fields that differ at Keyframe. Ours is the value that
	// was played, and Theirs the one recorded.
	Differences []Difference

	exemptions string
}

// Error names the frame, and the fields with both values.
func (e *ReplayMismatchError) Error() string {
	text := fmt.Sprintf("%v: the replay first differs from its recording at frame %d, and was right at frame %d",
		ErrMismatchedChecksum, e.Frame, e.LastVerified)
	switch {
	case e.LastVerified.IsNull():
		return fmt.Sprintf("%v: the state that the replay was started with is not the recording's frame 0, "+
			"which has no keyframe; build it as the recorded game did", ErrMismatchedChecksum)
	case e.Keyframe.IsNull():
		return text
	case len(e.Differences) == 0:
		return fmt.Sprintf("%s; no field differs at the keyframe of frame %d", text, e.Keyframe)
	}
	return fmt.Sprintf("%s; at the keyframe of frame %d, played != recorded: %s%s", text, e.Keyframe, listDifferences(e.Differences), e.exemptions)
}

// Unwrap returns ErrMismatchedChecksum.
func (*ReplayMismatchError) Unwrap() error { return ErrMismatchedChecksum }

// WithDamagedReplays makes a replay session play a damaged file up to the damage,
// and then end with ErrReplayDamaged. By default it refuses the file at the start.
func (b *SessionBuilder[I, S]) WithDamagedReplays(play bool) *SessionBuilder[I, S] {
	b.playDamaged = play
	return b
}

// StartReplaySession starts a session that plays the replay in r. It first reads
// all of r, and refuses a replay that is damaged or of another game. If r can
// seek, as a file can, the session reads from it as it plays, so keep it open and
// leave it alone. If not, the session keeps the replay in memory.
//
// The number of players and the FPS are the replay's. Of the builder's settings,
// the game version, the snapshot limit, the way of saving, WithDamagedReplays, the observer and the logger apply. So does
// a recorder, which copies what is played, with the replay's own keyframes.
func (b *SessionBuilder[I, S]) StartReplaySession(r io.Reader) (*ReplaySession[I, S], error) {
	var found mistakes
	cfg, g := b.configure(&found)
	if isNil(r) {
		found.add("the replay's reader is nil")
	}
	if err := errors.Join(found...); err != nil {
		return nil, err
	}
	file, err := b.openReplay(r, &cfg, g)
	if err != nil {
		return nil, err
	}
	opening, err := file.Opening()
	if err != nil {
		return nil, err
	}
	for _, segment := range file.Segments {
		if segment.StateSize > cfg.SnapshotLimit {
			return nil, fmt.Errorf("%w the keyframe of frame %d: it takes %d bytes, and WithSnapshotLimit allows %d",
				ErrSerialization, segment.Start, segment.StateSize, cfg.SnapshotLimit)
		}
	}
	g.vault.AllowBlind = true
	cfg.Players, cfg.FPS, cfg.MatchID = file.Players, file.FPS, file.MatchID
	cfg.SumInterval, cfg.KeyInterval = file.SumInterval, file.KeyInterval
	if file.HasMarks() && !g.vault.InPlace() {
		return nil, fmt.Errorf("%w: its state was saved in place, and has no keyframes; build this session WithSaveInPlace(true) too", ErrIncompatibleReplay)
	}
	b.record(&cfg, g, &found)
	if len(found) > 0 {
		return nil, errors.Join(found...)
	}
	g.players = file.Players
	g.header.Players, g.header.FPS, g.header.MatchID, g.header.Metadata = file.Players, file.FPS, file.MatchID, file.Metadata
	g.begins(&opening, nil)
	g.reserve(replay.MaxAdvances)
	s := &ReplaySession[I, S]{game: g, file: file, report: b.report}
	s.player = replay.NewPlayer(file, g, cfg.SnapshotLimit, s.event)
	s.player.Recorder = cfg.Recorder
	g.onFinish = s.finish
	return s, nil
}

// openReplay refuses a file that is damaged, or of another game.
func (b *SessionBuilder[I, S]) openReplay(r io.Reader, cfg *contract.Config, g *game[I, S]) (*replay.File, error) {
	open := replay.Open
	if b.playDamaged {
		open = replay.Salvage
	}
	file, err := open(r)
	if err != nil {
		return nil, err
	}
	return file, g.checkHeader(&file.Header, cfg, !file.InputsOnly())
}

func (g *game[I, S]) checkHeader(h *replay.Header, cfg *contract.Config, hasState bool) error {
	switch {
	case h.GameVersion != cfg.GameVersion:
		return fmt.Errorf("%w: it is of game version %q, and this is %q", ErrIncompatibleReplay, h.GameVersion, cfg.GameVersion)
	case h.InputShape != cfg.InputShape:
		return fmt.Errorf("%w: its input type is %s, and this game's is %s", ErrIncompatibleReplay, h.InputShape, cfg.InputShape)
	case hasState && h.StateShape != g.vault.Shape():
		return fmt.Errorf("%w: its state type is not laid out as this game's %v is", ErrIncompatibleReplay, reflect.TypeFor[S]())
	}
	return nil
}
