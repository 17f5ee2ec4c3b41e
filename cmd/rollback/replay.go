package main

import (
	"context"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/tools/safetext"
)

// These exit as diff and grep do: with 1 for a finding (a replay that was cut
// short, or two that differ), and with 2 for trouble.
var replayCommands = []command{
	{"info", "check a replay and describe it", replayInfo},
	{"dump", "print a replay as JSON Lines", replayDump},
	{"diff", "name the first frame in which two replays differ", replayDiff},
}

var errReplaysDiffer = errors.New("the replays differ")

func runReplay(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	err := dispatch(ctx, "rollback replay", replayCommands, args, stdout, stderr)
	var unreadable unreadableError
	finding := errors.Is(err, replay.ErrTruncated) && !errors.As(err, &unreadable) || errors.Is(err, errReplaysDiffer)
	if err == nil || errors.Is(err, flag.ErrHelp) || errors.Is(err, errUsage) {
		return err
	}
	if finding {
		return errors.New(oneLine(err))
	}
	return fail(stderr, err)
}

// unreadableError is a file that does not open as a replay.
type unreadableError struct{ error }

func (e unreadableError) Unwrap() error { return e.error }

// namedReplay is an open replay, and what the user called it, made fit to print.
type namedReplay struct {
	*replay.File
	name  string
	shape replay.Shape
}

type opener func(io.Reader) (*replay.File, error)

// withReplays parses args, which must name so many files, and runs use on them.
func withReplays(flags *flag.FlagSet, files int, open opener, args []string, stderr io.Writer, use func([]namedReplay) error) error {
	names, err := parseFiles(flags, files, args, stderr)
	if err != nil {
		return err
	}
	var replays []namedReplay
	for _, name := range names {
		source, err := openFile(name)
		if err != nil {
			return err
		}
		defer closeFile(source)
		file, err := open(source)
		if err != nil {
			return unreadableError{fmt.Errorf("%s: %w", name, err)}
		}
		r := namedReplay{File: file, name: safetext.Escape(name)}
		if shape, ok := replay.ParseShape(file.InputShape); ok {
			r.shape = shape
		}
		replays = append(replays, r)
	}
	return use(replays)
}

// whole returns an error if the replay was cut short.
func (r namedReplay) whole() error {
	if _, end := r.Span(); r.Truncated {
		return fmt.Errorf("%s: %w: its last whole block ends at frame %d", r.name, replay.ErrTruncated, end)
	}
	if err := r.Gap(); err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
}

// appendInput appends an input as JSON, or its bytes if the shape is no help.
func (r namedReplay) appendInput(b, input []byte) []byte {
	text, ok := r.shape.AppendJSON(nil, input)
	if !ok {
		return append(hex.AppendEncode(append(b, `{"hex":"`...), input), `"}`...)
	}
	return append(b, safetext.Escape(string(text))...)
}

var absences = [base.NumReasons]string{
	base.Present: "present", base.Vacant: "vacant", base.Restarted: "restarted", base.DroppedUs: "dropped us",
	base.TimedOut: "timed out", base.Left: "left", base.Kicked: "kicked", base.Misbehaved: "protocol violation",
	base.TooFarBehind: "too far behind", base.Incompatible: "incompatible", base.Expired: "reconnect window ran out",
}

func replayInfo(_ context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("rollback replay info", flag.ContinueOnError)
	raw := flags.Bool("metadata", false, "print only the game's metadata: byte for byte, unless to a terminal")
	return withReplays(flags, 1, replay.Open, args, stderr, func(files []namedReplay) error {
		text := files[0].Metadata
		if !*raw {
			text = files[0].describe()
		} else if isTerminal(stdout) {
			text = []byte(safetext.EscapeLines(string(text)))
		}
		if _, err := stdout.Write(text); err != nil {
			return err
		}
		return files[0].whole()
	})
}

func (r namedReplay) describe() (text []byte) {
	line := func(name, format string, args ...any) {
		text = fmt.Appendf(text, "%-13s %s\n", name, fmt.Sprintf(format, args...))
	}
	first, end := r.Span()
	line("format", "version %d, %d bytes", r.Version, r.Size)
	line("game version", "%q", r.GameVersion)
	line("match ID", "%d", r.MatchID)
	line("players", "%d", r.Players)
	line("input", "%q", r.InputShape)
	line("state type", "%016x", r.StateShape)
	length := time.Duration(r.Frames()) * time.Second / time.Duration(r.FPS)
	line("frames", "%d, from %d to %d (%v at %d FPS)", r.Frames(), first, end, length.Round(time.Millisecond), r.FPS)
	if r.SumInterval == 0 {
		line("checksums", "none")
	} else {
		line("checksums", "every %d frames", r.SumInterval)
	}
	switch {
	case r.InputsOnly():
		line("keyframes", "none; it plays from the game's own frame 0")
	case r.HasMarks():
		line("keyframes", "%d, every %d frames; some or all are only checksums, since the state has no encoding", len(r.Segments), r.KeyInterval)
	default:
		line("keyframes", "%d, every %d frames", len(r.Segments), r.KeyInterval)
	}
	for i, s := range r.Segments {
		if i > 0 && s.Origin {
			line("snapshot", "loaded at frame %d, skipping %d frames", s.Start, s.Start-r.Segments[i-1].End)
		}
	}
	if r.First > 0 {
		line("began at", "frame %d", r.First)
	}
	if r.ContentSize() > 0 {
		line("content", "%d bytes", r.ContentSize())
	}
	if utf8.Valid(r.Metadata) && len(r.Metadata) <= 512 {
		line("metadata", "%q", r.Metadata)
	} else {
		line("metadata", "%d bytes; --metadata prints them", len(r.Metadata))
	}
	line("finished", "%v", !r.Truncated)
	return text
}
