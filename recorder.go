package rollback

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/replay"
)

// ErrRecordingStopped means that a [Recorder] gave up, because its writer failed
// or was too slow. The error also matches the writer's own.
var ErrRecordingStopped = replay.ErrStopped

// RecorderOptions adjusts a [Recorder]. The zero value is a good one.
type RecorderOptions struct {
	// Metadata is the game's own, up to 1 MiB: the map, the players' names.
	Metadata []byte
	// KeyframeInterval is the number of frames between stored states, and so the
	// most that a seek replays. The default is ten seconds' worth.
	KeyframeInterval int
	// QueueLimit is how many bytes may wait for the writer before the recording
	// stops. One keyframe may exceed it. The default is 64 MiB.
	QueueLimit int

	_ struct{}
}

// Recorder writes one session's confirmed log as a replay. Make it with
// [NewRecorder], hand it to [SessionBuilder.WithRecorder], and close it after the
// session. It compresses and writes on a goroutine of its own, so no frame waits
// on the disk. If the writer fails or falls behind, the session reports a
// violation and plays on. Any goroutine may call its methods.
type Recorder struct {
	options RecorderOptions
	writer  *replay.Writer
	mistake error
	// unknown is about the first recorded type that a fresh process could not decode.
	unknown atomic.Pointer[error]
}

// NewRecorder returns a recorder that writes to w about every three seconds of
// play. It calls w's Flush method, if it has one, and never closes w. A mistake
// in the arguments is reported by Err, and by the builder's Start method.
func NewRecorder(w io.Writer, options RecorderOptions) *Recorder {
	var found mistakes
	if isNil(w) {
		found.add("the recorder's writer is nil")
	}
	within(&found, "the size of the replay's metadata", len(options.Metadata), 0, replay.MaxMetadata)
	within(&found, "the keyframe interval", options.KeyframeInterval, 0, replay.MaxKeyInterval)
	within(&found, "the recorder's queue limit", options.QueueLimit, 0, math.MaxInt32)
	if len(found) > 0 {
		return &Recorder{mistake: errors.Join(found...)}
	}
	options.Metadata = bytes.Clone(options.Metadata)
	if options.QueueLimit == 0 {
		options.QueueLimit = 64 << 20
	}
	return &Recorder{options: options, writer: replay.NewWriter(w, options.QueueLimit)}
}

// Err is why the recording stopped, or nil. It is also an ErrSerialization, while
// the recording goes on, once the state holds a type that would have to be
// registered for the replay to be played; see [RegisterType].
func (r *Recorder) Err() error {
	switch {
	case r != nil && r.writer != nil:
		if unknown := r.unknown.Load(); unknown != nil && r.writer.Err() == nil {
			return *unknown
		}
		return r.writer.Err()
	case r != nil && r.mistake != nil:
		return r.mistake
	}
	return fmt.Errorf("%w: the recorder was not made by NewRecorder", ErrInvalidRequest)
}

// Close ends the replay, waits until the writer has taken all of it, and returns
// Err. Close the session first, so that its last frames are in. Closed earlier,
// the replay ends there and the session plays on.
func (r *Recorder) Close() error {
	if r != nil && r.writer != nil {
		_ = r.writer.Close() // it returns its Err
	}
	return r.Err()
}

// WithRecorder records the session's confirmed frames as a replay. A recorder
// serves one session. With nil, the default, nothing is recorded.
func (b *SessionBuilder[I, S]) WithRecorder(recorder *Recorder) *SessionBuilder[I, S] {
	b.recorder = recorder
	return b
}

// record gives the recorder to a session. It comes last among the checks, since
// a session that does not start must leave the recorder unused.
func (b *SessionBuilder[I, S]) record(cfg *contract.Config, g *game[I, S], found *mistakes) {
	r := b.recorder
	if len(*found) > 0 {
		return
	}
	b.watchTypes(cfg, g)
	if r == nil {
		return
	}
	cfg.KeyInterval = cmp.Or(cfg.KeyInterval, r.options.KeyframeInterval, 10*cfg.FPS)
	header := replay.Header{
		Players: cfg.Players, FPS: cfg.FPS, SumInterval: cfg.SumInterval, KeyInterval: cfg.KeyInterval,
		Format: cfg.Format, MatchID: cfg.MatchID, StateShape: g.vault.Shape(),
		GameVersion: cfg.GameVersion, InputShape: cfg.InputShape, Metadata: r.options.Metadata,
	}
	if err := r.writer.Begin(&header); err != nil {
		found.add("%w", err)
	}
	g.recording = &recording{writer: r.writer, report: b.report, header: header}
	cfg.Recorder = g.recording
}

// watchTypes has a session whose state may be sent or recorded report each type
// that the other end would not know. Play goes on: that end may register it.
func (b *SessionBuilder[I, S]) watchTypes(cfg *contract.Config, g *game[I, S]) {
	reserved := slices.ContainsFunc(cfg.Remotes, func(seat contract.SeatConfig) bool { return seat.Addr == "" })
	recorder, report := b.recorder, b.report
	if recorder == nil && !b.arbiter.set && !reserved && cfg.Token == nil && cfg.LateSpectators == 0 && cfg.ReconnectWindow == 0 {
		return
	}
	g.vault.OnUnknown = func(cause error) {
		err := stateError(cause)
		report.here(SeverityError, ViolationStateManagement, g.savingFrame(), err.Error())
		if recorder != nil {
			recorder.unknown.CompareAndSwap(nil, &err)
		}
	}
}

// recording is the session's end of a recorder. It implements contract.Recorder.
type recording struct {
	writer  *replay.Writer
	report  reporter
	header  replay.Header
	stopped bool
	// first is the game's number for the session's frame 0. save is what that came from, until the first keyframe.
	first base.Frame
	save  *replay.Save
}

func (r *recording) open(opening *replay.Opening, first base.Frame, save *replay.Save) {
	if !opening.Blank() {
		r.writer.Open(opening)
	}
	r.first = first
	r.save = save
}

func (r *recording) Keyframe(f base.Frame, state []byte, origin bool) {
	save := r.save
	r.save = nil
	// No game could build that state by itself.
	if _, isMark := replay.ParseMark(state); isMark && f == 0 && save != nil && save.Lead(r.writer, &r.header, state) {
		return
	}
	r.notice(f, r.writer.Keyframe(r.first+f, state, origin))
}

func (r *recording) Row(f base.Frame, row []byte) { r.notice(f, r.writer.Row(r.first+f, row)) }

func (r *recording) notice(f base.Frame, err error) {
	if err != nil && !r.stopped {
		r.stopped = true
		r.report.here(SeverityError, ViolationStateManagement, Frame(r.first+f), err.Error())
	}
}
