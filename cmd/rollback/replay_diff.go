package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/pack"
	"github.com/rollback/rollback/internal/core/replay"
)

// comparison gathers what differs between two replays. Their lengths, metadata
// and keyframe intervals do not count: two peers' recordings of one match vary in those.
type comparison struct {
	a, b  namedReplay
	limit int

	findings                []string
	frames, sums, keyframes int
	agreed                  base.Frame // the last frame whose states were equal
	inputsDiffer, desynced  bool
	keyframesDiffer         bool
}

func replayDiff(_ context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("rollback replay diff", flag.ContinueOnError)
	limit := flags.Int("snapshot-limit", pack.DefaultLimit, "the `bytes` of the largest keyframe to unpack")
	return withReplays(flags, 2, replay.Open, args, stderr, func(files []namedReplay) error {
		c := comparison{a: files[0], b: files[1], limit: *limit, agreed: base.NullFrame}
		if c.settings() {
			if err := c.rows(); err != nil {
				return err
			}
		}
		if _, err := stdout.Write(c.report()); err != nil || len(c.findings) == 0 {
			return err
		}
		return errReplaysDiffer
	})
}

func (c *comparison) found(format string, args ...any) {
	c.findings = append(c.findings, fmt.Sprintf(format, args...))
}

func compareSetting[T comparable](c *comparison, name, verb string, a, b T) (same bool) {
	if a != b {
		c.found("%s: "+verb+" != "+verb, name, a, b)
	}
	return a == b
}

// settings reports whether the rows can be compared.
func (c *comparison) settings() bool {
	compareSetting(c, "game version", "%q", c.a.GameVersion, c.b.GameVersion)
	compareSetting(c, "FPS", "%d", c.a.FPS, c.b.FPS)
	compareSetting(c, "state type", "%016x", c.a.StateShape, c.b.StateShape)
	players := compareSetting(c, "players", "%d", c.a.Players, c.b.Players)
	return compareSetting(c, "input", "%q", c.a.InputShape, c.b.InputShape) && players
}

// rows walks both replays, up to the first difference in the inputs: all that
// follows one is another match.
func (c *comparison) rows() error {
	a, b := c.a.Cursor(), c.b.Cursor()
	for !c.inputsDiffer && a.More() && b.More() {
		var err error
		switch {
		case a.Frame < b.Frame:
			_, err = a.Next()
		case b.Frame < a.Frame:
			_, err = b.Next()
		default:
			err = c.frame(a, b)
		}
		if err != nil {
			return err
		}
	}
	if c.frames == 0 && c.a.Frames()+c.b.Frames() > 0 {
		c.found("no frame is in both")
	}
	return nil
}

func (c *comparison) frame(a, b *replay.Cursor) error {
	f := a.Frame
	rowA, errA := a.Next()
	rowB, errB := b.Next()
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	c.frames++
	checked := c.a.Compared(f) && c.b.Compared(f)
	if checked {
		c.sums++
		if rowA.Sum != rowB.Sum && !c.desynced {
			c.desync(f, fmt.Sprintf("checksum %016x != %016x", rowA.Sum, rowB.Sum))
		}
	}
	if c.a.Segments[a.Segment].Start == f && c.b.Segments[b.Segment].Start == f && !c.keyframesDiffer {
		before := c.keyframes
		if err := c.keyframe(f, a.Segment, b.Segment); err != nil {
			return err
		}
		checked = checked || c.keyframes > before
	}
	if checked && !c.desynced {
		c.agreed = f
	}
	c.inputs(f, rowA, rowB)
	return nil
}

func (c *comparison) desync(f base.Frame, what string) {
	if !c.desynced && c.agreed != base.NullFrame {
		what += fmt.Sprintf("; the inputs are the same, and the states were at frame %d", c.agreed)
	}
	c.desynced = true
	c.found("frame %d: %s", f, what)
}

func (c *comparison) keyframe(f base.Frame, a, b int) error {
	stateA, errA := c.a.Keyframe(a, c.limit)
	stateB, errB := c.b.Keyframe(b, c.limit)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	if !c.a.Comparable(stateA, stateB) {
		return nil
	}
	c.keyframes++
	c.keyframesDiffer = !bytes.Equal(stateA, stateB)
	if c.keyframesDiffer {
		at := 0
		for at < min(len(stateA), len(stateB)) && stateA[at] == stateB[at] {
			at++
		}
		c.desync(f, fmt.Sprintf("keyframes of %d and %d bytes differ from byte %d", len(stateA), len(stateB), at))
	}
	return nil
}

// inputs ignores why a player is absent, which peers may know differently.
func (c *comparison) inputs(f base.Frame, a, b *inputlog.Row) {
	for player := range a.Inputs {
		switch absentA, absentB := a.Absent[player], b.Absent[player]; {
		case (absentA == base.Present) != (absentB == base.Present):
			c.found("frame %d: player %d: %s != %s", f, player, absences[absentA], absences[absentB])
		case !bytes.Equal(a.Inputs[player], b.Inputs[player]):
			c.found("frame %d: player %d's input: %s != %s", f, player, c.a.appendInput(nil, a.Inputs[player]), c.b.appendInput(nil, b.Inputs[player]))
		default:
			continue
		}
		c.inputsDiffer = true
	}
}

func (c *comparison) report() (text []byte) {
	for _, r := range [...]namedReplay{c.a, c.b} {
		first, end := r.Span()
		text = fmt.Appendf(text, "%s: frames %d to %d", r.name, first, end)
		if r.Truncated {
			text = append(text, ", cut short"...)
		}
		text = append(text, '\n')
	}
	for _, finding := range c.findings {
		text = fmt.Appendln(text, finding)
	}
	if len(c.findings) == 0 {
		text = fmt.Appendf(text, "the same in the %d frames, %d checksums and %d keyframes that both hold\n", c.frames, c.sums, c.keyframes)
	}
	return text
}
