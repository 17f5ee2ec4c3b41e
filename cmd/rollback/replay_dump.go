package main

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/tools/safetext"
)

func replayDump(_ context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("rollback replay dump", flag.ContinueOnError)
	from := flags.Uint64("from", 0, "the first `frame` to print")
	to := flags.Uint64("to", math.MaxInt32, "the last `frame` to print")
	return withReplays(flags, 1, replay.Salvage, args, stderr, func(files []namedReplay) error {
		if *from > *to {
			return fmt.Errorf("--from is %d, which is after --to, %d", *from, *to)
		}
		r, out := files[0], bufio.NewWriter(stdout)
		// The writer keeps its first error, for Flush.
		header, _ := json.Marshal(r.headerLine()) // it has only numbers and texts
		fmt.Fprintln(out, safetext.Escape(string(header)))
		err := r.dumpFrames(out, base.Frame(min(*from, math.MaxInt32)), base.Frame(min(*to, math.MaxInt32)))
		switch _, end := r.Span(); {
		case err != nil:
		case r.Damage != nil && *to < uint64(end):
			fmt.Fprintf(stderr, "rollback: %s is damaged after these frames, at frame %d\n", r.name, end)
		case r.Damage != nil:
			err = fmt.Errorf("%s: %w", r.name, r.Damage)
		default:
			fmt.Fprintf(out, `{"type":"end","frame":%d,"truncated":%v}`+"\n", end, r.Truncated)
			err = r.whole()
		}
		if failed := out.Flush(); failed != nil {
			return failed
		}
		return err
	})
}

// headerLine has its 64-bit numbers as strings, which JSON readers do not round.
type headerLine struct {
	Type             string `json:"type"`
	Format           int    `json:"format"`
	GameVersion      string `json:"game_version"`
	MatchID          uint64 `json:"match_id,string"`
	Players          int    `json:"players"`
	FPS              int    `json:"fps"`
	ChecksumInterval int    `json:"checksum_interval"`
	KeyframeInterval int    `json:"keyframe_interval"`
	InputShape       string `json:"input_shape"`
	StateShape       string `json:"state_shape"`
	Metadata         string `json:"metadata,omitempty"`
	MetadataBase64   []byte `json:"metadata_base64,omitempty"`
}

func (r namedReplay) headerLine() headerLine {
	h := headerLine{
		Type: "header", Format: r.Version, GameVersion: r.GameVersion, MatchID: r.MatchID, Players: r.Players, FPS: r.FPS,
		ChecksumInterval: r.SumInterval, KeyframeInterval: r.KeyInterval,
		InputShape: r.InputShape, StateShape: fmt.Sprintf("%016x", r.StateShape),
	}
	if utf8.Valid(r.Metadata) {
		h.Metadata = string(r.Metadata)
	} else {
		h.MetadataBase64 = r.Metadata
	}
	return h
}

func (r namedReplay) dumpFrames(out io.Writer, from, to base.Frame) error {
	c := r.Cursor()
	if segment := r.Find(from); segment > 0 {
		c.Enter(segment)
	}
	var line []byte
	for c.More() && c.Frame <= to {
		f := c.Frame
		row, err := c.Next()
		if err != nil {
			return err
		}
		if f < from {
			continue
		}
		line = line[:0]
		if s := r.Segments[c.Segment]; f == s.Start {
			line = fmt.Appendf(line, `{"type":"keyframe","frame":%d,"origin":%v,"bytes":%d}`+"\n", f, s.Origin, s.StateSize)
		}
		line = r.appendFrame(line, f, row)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func (r namedReplay) appendFrame(b []byte, f base.Frame, row *inputlog.Row) []byte {
	b = fmt.Appendf(b, `{"type":"frame","frame":%d,"inputs":[`, f)
	for _, input := range row.Inputs {
		b = append(r.appendInput(b, input), ',')
	}
	b[len(b)-1] = ']'
	if slices.Max(row.Absent) != base.Present {
		b = append(b, `,"status":[`...)
		for _, reason := range row.Absent {
			b = append(strconv.AppendQuote(b, absences[reason]), ',')
		}
		b[len(b)-1] = ']'
	}
	b = appendTurnover(b, row)
	if r.Compared(f) {
		b = fmt.Appendf(b, `,"checksum":"%016x"`, row.Sum)
	}
	return append(b, "}\n"...)
}

func appendTurnover(b []byte, row *inputlog.Row) []byte {
	if len(row.Arrivals) > 0 {
		b = append(b, `,"arrivals":[`...)
		for _, a := range row.Arrivals {
			name, _ := json.Marshal(a.Name) // every string has an encoding
			b = fmt.Appendf(b, `{"player":%d,"name":%s,"data":"%x"},`, a.Handle, name, a.Data)
		}
		b[len(b)-1] = ']'
	}
	if !row.Departures.Empty() {
		handles, _ := json.Marshal(row.Departures.List())
		b = fmt.Appendf(b, `,"departures":%s`, handles)
	}
	return b
}
